/**
 * A company's own GitHub, with OAuth's device flow, behind a proxy on loopback. OpenCode takes only an https address for
 * it, so it has a certificate of its own. The proxy refuses every other host.
 */
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'

export const DOMAIN = 'sign-in.test'

/** It is configured by the variables that it adds to the stage's. Requests for a model go to the scripted one. */
export async function signInServer({ root, env, model }) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(root, name))
  const subject = ['-subj', `/CN=${DOMAIN}`, '-addext', `subjectAltName=DNS:${DOMAIN},DNS:*.${DOMAIN}`]
  const curve = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1']
  execFileSync('openssl', ['req', '-x509', '-nodes', ...curve, '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  })

  const state = { answer: { error: 'authorization_pending' } as object, polls: 0 }
  const device = {
    device_code: 'device',
    user_code: 'WXYZ-1234',
    verification_uri: `https://${DOMAIN}/device`,
    interval: 1,
  }
  const site = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (asked, response) => {
    const reply = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    if (asked.url === '/login/device/code') return reply(200, device)
    if (asked.url === '/login/oauth/access_token') return (state.polls++, reply(200, state.answer))
    if (asked.url !== '/chat/completions') return reply(404, {})
    const options = { method: 'POST', headers: asked.headers }
    asked.pipe(
      request(`${model.url}/v1/chat/completions`, options, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    )
  })
  const sockets = []
  const proxy = createServer((_, response) => response.writeHead(403).end()).on('connect', ({ url }, socket) => {
    sockets.push(socket.on('error', () => {}))
    if (!url.endsWith(`${DOMAIN}:443`)) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    site.emit('connection', socket)
  })
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
    proxy.close()
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  Object.assign(env, {
    HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as any).port}`,
    NO_PROXY: '127.0.0.1',
    NODE_EXTRA_CA_CERTS: cert,
  })
  return state
}
