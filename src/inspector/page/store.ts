/** What the page knows, and what the viewer has chosen. */
import { messageOf } from '../../conversation/failure.ts'
import { type Entry, type Trace, parseTrace } from '../entry.ts'
import { type Charts, type Label, type News, chartsSchema, newsSchema } from '../feed.ts'
import { SessionRecord } from './session.ts'

const MAX_SESSIONS = 200
const DRAW_INTERVAL_MS = 200
const POLL_MS = 200
const RECONNECT_MS = 1000
const SILENCE_MS = 4000

interface Page {
  charts: Charts
  /** For Stately. */
  definitions: Record<string, string>
  live: Map<string, SessionRecord>
  labels: Record<string, Label>
  /** The saved trace that the server shows, if it shows one. */
  served: Trace | undefined
  /** A trace that was dropped on the page. */
  opened: { trace: Trace; sessions: Map<string, SessionRecord> } | undefined
  connection: 'connecting' | 'live' | 'lost'
  heardAt: number
  /** The entry that the viewer has stepped to. Without one, the page follows the latest. */
  cursor: Entry | undefined
  /** Why the last file could not be opened. */
  fileProblem: string | undefined
}

export const page: Page = {
  charts: {},
  definitions: {},
  served: undefined,
  live: new Map(),
  labels: {},
  opened: undefined,
  connection: 'connecting',
  heardAt: 0,
  cursor: undefined,
  fileProblem: undefined,
}

let draw = (): void => {}

export function change(changes: Partial<Page>): void {
  Object.assign(page, changes)
  draw()
}

export const sessions = (): Map<string, SessionRecord> => page.opened?.sessions ?? page.live

export const savedTrace = (): Trace | undefined => page.opened?.trace ?? page.served

export const labelOf = (id: string): Label => (page.opened ? undefined : page.labels[id]) ?? {}

/** Clocks run only while DSH is heard from. Those of a trace stand at the time of saving, if it has one. */
export function timeIn(session: SessionRecord): number {
  const trace = savedTrace()
  if (trace) return trace.savedAt ?? session.lastAt
  return page.connection === 'live' ? Date.now() : page.heardAt
}

/** Unlike `decodeURIComponent`, this takes a malformed address. */
export const chosenId = (): string => new URLSearchParams(`id=${location.hash.slice(1)}`).get('id') ?? ''

function add(to: Map<string, SessionRecord>, id: string, provider: string, entry: Entry): void {
  // A saved trace has the entries of the server and the catalogs among the session's.
  const shared = /^(server|catalog)\b/.exec(entry.parent ?? entry.actor)?.[1]
  const owner = shared ? `${shared}-${provider}` : id
  const session = to.get(owner) ?? new SessionRecord(owner)
  to.set(owner, session)
  session.add(provider, entry)
  if (to.size <= MAX_SESSIONS) return
  const [oldest] = [...to.values()].filter((each) => each.id !== chosenId()).sort((a, b) => a.lastAt - b.lastAt)
  if (oldest) to.delete(oldest.id)
}

export async function openFile(file: File | undefined): Promise<void> {
  if (!file) return
  try {
    const trace = parseTrace(await file.text())
    const opened = { trace, sessions: new Map<string, SessionRecord>() }
    for (const entry of trace.entries) add(opened.sessions, trace.session, trace.provider, entry)
    change({ opened, cursor: undefined, fileProblem: undefined })
  } catch (error) {
    change({ fileProblem: `Cannot open ${file.name}: ${messageOf(error)}.` })
  }
}

async function fetchJson(path: string): Promise<unknown> {
  return (await fetch(path, { signal: AbortSignal.timeout(SILENCE_MS) })).json()
}

/** The server that answered last, and the number of its last entry. */
const position = { server: '', after: 0 }

async function take({ server, traces, labels }: News): Promise<void> {
  if (server !== position.server) {
    const charts = chartsSchema.parse(await fetchJson('charts'))
    Object.assign(page, charts, { live: new Map(), cursor: page.opened && page.cursor })
    Object.assign(position, { server, after: 0 })
  }
  for (const { session, provider, entries } of traces) {
    for (const entry of entries) add(page.live, session, provider, entry)
    position.after = Math.max(position.after, entries.at(-1)?.number ?? 0)
  }
  Object.assign(page, { connection: 'live', heardAt: Date.now(), labels: labels ?? {} })
  if (!labels) page.served = traces[0]
}

async function poll(): Promise<void> {
  try {
    await take(newsSchema.parse(await fetchJson(`news?server=${position.server}&after=${position.after}`)))
  } catch {
    page.connection = 'lost'
  }
  if (!page.served) setTimeout(() => void poll(), page.connection === 'lost' ? RECONNECT_MS : POLL_MS)
}

export function start(render: () => void): void {
  draw = render
  void poll().then(draw)
  addEventListener('hashchange', () => change({ cursor: undefined }))
  setInterval(() => document.hidden || draw(), DRAW_INTERVAL_MS)
  draw()
}
