/** The settings page's one route, on a DSH with a login and on one without. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import type { LoadedPlugin } from '../runtime/loaded-plugin.ts'
import type { Log } from '../system/log.ts'
import type { Context, HostServices } from './dsh.ts'

const PATH = '/api/llm-local-agents'
const HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-store' }

export function offerRoute(host: Context, plugin: LoadedPlugin, log: Log): void {
  const answer = async (body: string): Promise<string> =>
    JSON.stringify(await (await import('../web/api/calls.ts')).answerPage(plugin, body))

  function register(ctx: Context, { fetch: routes }: HostServices['connection']): void {
    // DSH lets only its signed-in owner through to such a route.
    if (routes) {
      const fetch = async (request: Request): Promise<Response> =>
        new Response(await answer(await request.text()), { headers: HEADERS })
      return void ctx.effect(() => routes.register({ path: PATH, methods: ['POST'], requestBody: 'buffered', fetch }))
    }
    ctx.inject(['webServer'], (web) => {
      async function handler(request: IncomingMessage, response: ServerResponse): Promise<void> {
        const rejection = rejectionOf(request, ctx.get('connection'))
        if (rejection) return void response.writeHead(rejection).end()
        const body = await text(request).then(answer, () => undefined) // The browser has hung up.
        response.writeHead(200, HEADERS).end(body)
      }
      log.attempt(() => web.effect(() => web.webServer.register({ kind: 'exact', path: PATH, handler })))
    })
  }
  host.inject(['connection'], (ctx) => log.attempt(() => register(ctx, ctx.connection)))
}

/** The web server checks nothing. A DSH with no login lets its own settings be changed only from a page on loopback. */
function rejectionOf(request: IncomingMessage, connection: HostServices['connection'] | undefined): number | undefined {
  const { host, origin = `http://${host}`, 'content-type': type } = request.headers
  if (request.method !== 'POST' || type !== 'application/json') return 403
  if (connection?.requestRejection) return connection.requestRejection(request)
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/.test(host ?? '')
  return isLoopback && URL.parse(origin)?.host === host ? undefined : 403
}
