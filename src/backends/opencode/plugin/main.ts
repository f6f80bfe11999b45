/** Our plugin for OpenCode. It is bundled by itself, and runs inside `opencode serve`. */
import { once } from 'node:events'
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../../conversation/failure.ts'
import { isFromLoopback, originOf } from '../../../system/loopback.ts'
import { collectIfGrown } from './heap.ts'
import { Models } from './models.ts'
import type { OpenCode } from './opencode.ts'
import { type GatewayEvent, PLUGIN_ID, SLOT_PREFIX, TOKEN_VARIABLE, requestSchema } from './protocol.ts'
import { Relay } from './relay.ts'

async function setup(opencode: OpenCode): Promise<() => void> {
  const models = new Models(opencode)
  const relay = new Relay(opencode, models)
  await relay.attach()

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.headers.authorization !== `Bearer ${process.env[TOKEN_VARIABLE]}` || !isFromLoopback(request)) {
      return void response.writeHead(403).end()
    }
    const hungUp = new AbortController()
    request.socket.once('close', () => hungUp.abort())
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://127.0.0.1')
    if (pathname === '/models') {
      return void response.end(JSON.stringify(await models.list(Number(searchParams.get('settleMs')))))
    }
    if (pathname === '/idle') return void response.end(JSON.stringify(await relay.idle()))
    const asked = requestSchema.parse(JSON.parse((await buffer(request)).toString()))
    // `end` sends at once, while `write` waits for OpenCode to finish the work at hand.
    const send = (event: GatewayEvent): void =>
      void response[event.type === 'finished' || event.type === 'failed' ? 'end' : 'write'](
        `${JSON.stringify(event)}\n`,
      )
    await relay.run({ request: asked, send, hungUp: hungUp.signal })
    collectIfGrown()
  }

  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()))
  const close = (): void => server.close().closeAllConnections()

  /** Not awaited by `setup`, since OpenCode loads its other plugins, and lists them all, only after that. */
  async function announce(): Promise<void> {
    while ((await opencode.plugin.list()).data.length === 0) await sleep(5)
    await models.prepare()
    const foreignTools = (await opencode.tool.list()).map(({ id }) => id).filter((id) => !id.startsWith(SLOT_PREFIX))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    console.log(JSON.stringify({ gateway: { origin: originOf(server), foreignTools } }))
  }

  // Without events no reply could be read. Once the server is closed, DSH's side starts a new process.
  Promise.all([announce(), relay.followEvents()])
    .catch((error: unknown) => console.log(JSON.stringify({ gatewayError: messageOf(error) })))
    .finally(close)
  return close
}

export default { id: PLUGIN_ID, setup }
