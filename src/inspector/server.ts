/** The inspector's server: a page and an event stream, on 127.0.0.1, under a random path. */
import { readFile } from 'node:fs/promises'
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http'
import { extname } from 'node:path'
import { isFromLoopback, listenOnLoopback } from '../system/loopback.ts'
import type { Scope } from '../system/scope.ts'
import { CHARTS } from './charts.ts'
import { GAP } from './entry.ts'
import type { Label } from './feed.ts'
import type { Listener, Source } from './recorder.ts'
import { statelyFeed } from './stately.ts'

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

/** A viewer this far behind is cut off. Its browser reconnects, and starts again from the rings. */
const MAX_BACKLOG_BYTES = 4 * 2 ** 20

const BEAT_MS = 1000
const MAX_SESSIONS = 500

/** Returns the page's address. */
export async function serveInspector(scope: Scope, options: InspectorOptions): Promise<string> {
  const base = `/${options.token}/`
  const server = (): ReturnType<typeof createServer> =>
    createServer((request, response) => void serve(request, response, base, options).catch(() => response.destroy()))
  // The address is always printed, so a port that is taken costs nothing but its number.
  const origin = await listenOnLoopback(scope, server(), options.port).catch(() => listenOnLoopback(scope, server(), 0))
  return origin + base
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  base: string,
  options: InspectorOptions,
): Promise<void> {
  const [path = ''] = request.url?.split('?') ?? []
  if (!path.startsWith(base) || !isFromLoopback(request)) {
    const words = 'This is not the inspector\'s current address. Type "/agents inspect" in a chat to get it.\n'
    return void response.writeHead(403, { ...HEADERS, 'content-type': 'text/plain' }).end(words)
  }
  const name = path.slice(base.length) || 'index.html'
  if (name === 'events') return stream(response, options)

  const type = /^[a-z-]+\.[a-z]+$/.test(name) && TYPES[extname(name)]
  const body = type && (await readFile(new URL(`page/${name}`, import.meta.url)).catch(() => undefined))
  if (!body) return void response.writeHead(404).end()
  response.writeHead(200, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body)
}

/** Unnamed events are Stately's protocol. `hello`, `entry` and `beat` are for our own page. */
function stream(response: ServerResponse, { source, labels }: InspectorOptions): void {
  const replay = !labels
  response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' })
  const send = (data: unknown, name?: string): boolean =>
    response.write(`${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`)
  const toStately = statelyFeed(send)
  const sessions = new Set<string>()
  let labelled = ''
  function beat(): void {
    const now = labels?.([...sessions])
    const text = JSON.stringify(now)
    send({ type: 'beat', labels: text === labelled ? undefined : now }, 'beat')
    labelled = text
  }
  const toPage: Listener = ({ session, provider }, entry) => {
    if (sessions.add(session).size > MAX_SESSIONS) sessions.delete(String(sessions.values().next().value))
    send({ type: 'entry', session, provider, entry }, 'entry')
  }

  send({ type: 'hello', replay, charts: CHARTS }, 'hello')
  for (const trace of source.traces()) {
    for (const entry of trace.entries) toPage(trace, entry)
    const sinceGap = trace.entries.slice(trace.entries.findLastIndex(({ event }) => event === GAP) + 1)
    const latest = new Map(sinceGap.map((entry) => [entry.actor, entry]))
    const running = [...latest.values()].filter(({ chart }) => chart?.active)
    const parentsFirst = running.sort((a, b) => Number(b.actor === 'session') - Number(a.actor === 'session'))
    for (const entry of replay ? trace.entries : parentsFirst) toStately(trace, entry)
  }

  beat()
  const beats = setInterval(() => response.writableNeedDrain || beat(), BEAT_MS)
  const limit = response.writableLength + MAX_BACKLOG_BYTES
  const stop = source.listen((trace, entry) => {
    if (response.writableLength > limit) return void response.destroy()
    const isNew = !sessions.has(trace.session)
    toPage(trace, entry)
    toStately(trace, entry)
    if (isNew) beat()
  })
  response.once('close', () => {
    stop()
    clearInterval(beats)
  })
}
