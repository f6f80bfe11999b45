/**
 * A DSH of 0.2, as far as one can be built here. Cordis, its loader, the `llm` service and the Plugins page are the newest
 * real ones. Settings, credentials and the login stand in for theirs, after DSH's source. It is served under a prefix.
 */
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, vi } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { Chat } from './chat.ts'
import { ROOT } from './paths.ts'

const PARTS = join(ROOT, 'test/support/later-host')
const PREFIX = '/behind/proxy'
const ROW = 'llm-local-agents'

const SCRIPTS = {
  'react.js': `${PARTS}/node_modules/react/umd/react.production.min.js`,
  'react-dom.js': `${PARTS}/node_modules/react-dom/umd/react-dom.production.min.js`,
  'page.js': `${PARTS}/page.js`,
  'manager.js': `${PARTS}/node_modules/@deepseek-ai/dsh-client-ui-plugin-manager/lib/client.js`,
  'client.js': `${ROOT}/dist/client.js`,
}

function edited(section, { op, path: [name, ...rest], value }) {
  const next = { ...(typeof section === 'object' && section) }
  if (rest.length > 0) next[name] = edited(next[name], { op, path: rest, value })
  else if (op === 'set') next[name] = value
  else delete next[name]
  return next
}

export async function laterDsh(stage, initial) {
  for (const [variable, value] of Object.entries<string>(stage.env)) vi.stubEnv(variable, value)
  const load = createRequire(`${PARTS}/`)
  const ctx = new (load('@deepseek-ai/cordis').Context)()
  const keys = new Map()
  const routes = new Map()
  let config = initial
  const settings = {
    async mutate(namespace, operations) {
      config = JSON.parse(JSON.stringify(operations.reduce(edited, config)))
      await ctx.loader.update(namespace, { config })
    },
  }
  const changeKey = async (name, change) => (change(), ctx.emit('credentials/reference-updated', name))
  ctx.provide('settings', settings)
  ctx.provide('credentials', {
    resolve: async (name) => keys.get(name) && { value: keys.get(name), source: 'file' },
    set: (name, value) => changeKey(name, () => keys.set(name, value)),
    unset: (name) => changeKey(name, () => keys.delete(name)),
  })
  ctx.provide('connection', {
    fetch: { register: (route) => routes.set(route.path, route) && (async () => routes.delete(route.path)) },
  })
  await ctx.plugin(load('@deepseek-ai/dsh-llm').default)
  await ctx.plugin(load('@deepseek-ai/cordis-plugin-loader').default)
  ctx.loader.builtins.ours = load(`${ROOT}/dist/index.js`)
  await ctx.loader.create({ id: ROW, name: 'cordis:ours', config })
  await ctx.loader.await()

  const bundle = { name: manifest.name, description: manifest.description, installed: true, enabled: true, rows: [] }
  const scripts = Object.keys(SCRIPTS).map((name) => `<script src="${name}"></script>`)
  const html = `<!doctype html><meta charset="utf-8"><main></main>${scripts.join('')}<script>start(${JSON.stringify(bundle)})</script>`
  async function answer(request): Promise<[number, string, object?]> {
    if (!request.url.startsWith(`${PREFIX}/`)) return [404, '']
    const path = request.url.slice(PREFIX.length)
    if (path === '/?token=right') return [302, '', { location: './', 'set-cookie': 'login=right' }]
    if (request.headers.cookie !== 'login=right') return [401, '']
    if (path === '/') return [200, html, { 'content-type': 'text/html' }]
    if (SCRIPTS[path.slice(1)]) return [200, readFileSync(SCRIPTS[path.slice(1)], 'utf8')]
    if (!routes.get(path)?.methods.includes(request.method)) return [404, '']
    const response = await routes
      .get(path)
      .fetch(new Request(`http://dsh${path}`, { method: 'POST', body: await text(request) }))
    return [response.status, await response.text()]
  }
  const server = createServer((request, response) => {
    void answer(request).then(([status, body, headers]) => response.writeHead(status, { ...headers }).end(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(async () => {
    server.close().closeAllConnections()
    await ctx.loader.resolve(ROW).fiber.dispose()
    const left = stage.processes()
    await stage.strike()
    vi.unstubAllEnvs()
    expect(left).toEqual([])
  })

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${PREFIX}/?token=right`,
    stored: () => config,
    keys: () => Object.fromEntries(keys),
    change: (path, value) => settings.mutate(ROW, [{ op: 'set', path, value }]),
    reply: async (provider, model) => (await new Chat(ctx.llm, { provider, model }).say('Hi').step()).text,
  }
}
