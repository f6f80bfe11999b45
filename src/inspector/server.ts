/** The inspector's server: a page, its news and a stream for Stately, on 127.0.0.1, under a random path. */
import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http'
import { extname } from 'node:path'
import { isFromLoopback, listenOnLoopback } from '../system/loopback.ts'
import type { Scope } from '../system/scope.ts'
import { CHARTS, DEFINITIONS } from './charts.ts'
import type { Entry } from './entry.ts'
import type { Label, News } from './feed.ts'
import type { Source } from './recorder.ts'
import { StatelyFeed } from './stately.ts'

export interface InspectorOptions {
  source: Source
  port: number
  token: string
  /** Absent for a saved trace. */
  labels?: (sessions: string[]) => Record<string, Label>
}

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
}

const HEADERS = {
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'content-security-policy':
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-src https://stately.ai; frame-ancestors 'none'",
}

/** A reader of the Stately feed that falls this far behind is cut off, so that it cannot fill DSH's memory. */
const MAX_BACKLOG_BYTES = 4 * 2 ** 20

/** Returns the page's address. */
export async function serveInspector(scope: Scope, options: InspectorOptions): Promise<string> {
  const id = randomUUID()
  const server = (): ReturnType<typeof createServer> =>
    createServer(
      (request, response) => void serve(request, response, { ...options, id }).catch(() => response.destroy()),
    )
  // The address is always printed, so a port that is taken costs nothing but its number.
  const origin = await listenOnLoopback(scope, server(), options.port).catch(() => listenOnLoopback(scope, server(), 0))
  return `${origin}/${options.token}/`
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  options: InspectorOptions & { id: string },
): Promise<void> {
  const base = `/${options.token}/`
  const [path = '', query] = request.url?.split('?') ?? []
  if (!path.startsWith(base) || !isFromLoopback(request)) {
    const words = 'This is not the inspector\'s current address. Type "/agents inspect" in a chat to get it.\n'
    return void response.writeHead(403, { ...HEADERS, 'content-type': 'text/plain' }).end(words)
  }
  const name = path.slice(base.length) || 'index.html'
  const sendJson = (value: unknown): void =>
    void response.writeHead(200, { ...HEADERS, 'content-type': 'application/json' }).end(JSON.stringify(value))
  if (name === 'events') return stream(response, options)
  if (name === 'charts') return sendJson({ charts: CHARTS, definitions: DEFINITIONS })
  if (name === 'news') return sendJson(newsFor(new URLSearchParams(query), options))

  const type = /^[a-z-]+\.[a-z]+$/.test(name) && TYPES[extname(name)]
  const body = type && (await readFile(new URL(`page/${name}`, import.meta.url)).catch(() => undefined))
  if (!body) return void response.writeHead(404).end()
  response.writeHead(200, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body)
}

function newsFor(query: URLSearchParams, { id, source, labels }: InspectorOptions & { id: string }): News {
  const after = query.get('server') === id ? Number(query.get('after')) : -1
  const all = source.traces()
  const traces = all
    .map((trace) => ({ ...trace, entries: trace.entries.filter(({ number = 0 }) => number > after).map(forPage) }))
    .filter(({ entries }) => entries.length > 0)
  return { server: id, traces, labels: labels?.(all.map(({ session }) => session)) }
}

/** The page does not show these two, which are most of an entry's size. */
const forPage = (entry: Entry): Entry => ({
  ...entry,
  data: undefined,
  chart: entry.chart && { ...entry.chart, context: undefined },
})

/** Server-sent events in Stately's protocol. */
function stream(response: ServerResponse, { source, labels }: InspectorOptions): void {
  response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' }).flushHeaders()
  const feed = new StatelyFeed(DEFINITIONS, (message) => response.write(`data: ${JSON.stringify(message)}\n\n`))
  for (const trace of source.traces()) {
    if (labels) feed.catchUp(trace)
    else feed.play(trace)
  }
  const limit = response.writableLength + MAX_BACKLOG_BYTES
  const stop = source.listen(({ session }, entry) => {
    if (response.writableLength > limit) response.destroy()
    else feed.tell(session, entry)
  })
  response.once('close', stop)
}
