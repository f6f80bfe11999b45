/** What the page knows, and what the viewer has chosen. */
import { messageOf } from '../../conversation/failure.ts'
import { type Entry, parseTrace } from '../entry.ts'
import { type Charts, type Label, addressedSchema, beatSchema, helloSchema } from '../feed.ts'
import { SessionRecord } from './session.ts'

const MAX_SESSIONS = 200
const DRAW_INTERVAL_MS = 200
const RECONNECT_MS = 1000
const SILENCE_MS = 4000

interface Page {
  charts: Charts
  live: Map<string, SessionRecord>
  labels: Record<string, Label>
  /** A trace that was dropped on the page. */
  opened: Map<string, SessionRecord> | undefined
  connection: 'connecting' | 'live' | 'replay' | 'lost'
  heardAt: number
  /** The entry that the viewer has stepped to. Without one, the page follows the latest. */
  cursor: Entry | undefined
  notice: string | undefined
}

export const page: Page = {
  charts: {},
  live: new Map(),
  labels: {},
  opened: undefined,
  connection: 'connecting',
  heardAt: 0,
  cursor: undefined,
  notice: undefined,
}

let draw = (): void => {}

export function change(changes: Partial<Page>): void {
  Object.assign(page, changes)
  draw()
}

export const sessions = (): Map<string, SessionRecord> => page.opened ?? page.live

export const isSaved = (): boolean => page.opened !== undefined || page.connection === 'replay'

export const labelOf = (id: string): Label => (page.opened ? undefined : page.labels[id]) ?? {}

/** Clocks run only while DSH is heard from. */
export const timeIn = (session: SessionRecord | undefined): number =>
  isSaved() ? (session?.entries.at(-1)?.at ?? 0) : page.connection === 'live' ? Date.now() : page.heardAt

export const chosenId = (): string => decodeURIComponent(location.hash.slice(1))

function add(to: Map<string, SessionRecord>, id: string, provider: string, entry: Entry): void {
  // A saved trace has its server's entries among the session's.
  const owner = entry.actor === 'server' || entry.actor === 'process' ? `server-${provider}` : id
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
    const { session, provider, entries } = parseTrace(await file.text())
    const opened = new Map<string, SessionRecord>()
    for (const entry of entries) add(opened, session, provider, entry)
    change({ opened, cursor: undefined, notice: undefined })
  } catch (error) {
    change({ notice: `Cannot open ${file.name}: ${messageOf(error)}.` })
  }
}

function connect(): void {
  const events = new EventSource('events')
  const on = (name: string, hear: (data: unknown) => void): void =>
    events.addEventListener(name, ({ data }: MessageEvent<string>) => {
      page.heardAt = Date.now()
      hear(JSON.parse(data))
    })
  let connection: Page['connection'] = 'live'
  on('hello', (data) => {
    const { replay, charts } = helloSchema.parse(data)
    connection = replay ? 'replay' : 'live'
    Object.assign(page, { charts, live: new Map(), cursor: page.opened && page.cursor })
  })
  on('entry', (data) => {
    const { session, provider, entry } = addressedSchema.parse(data)
    add(page.live, session, provider, entry)
  })
  // The first one follows the entries that the recorder had.
  on('beat', (data) => Object.assign(page, { connection, labels: beatSchema.parse(data).labels ?? page.labels }))
  // By itself, an EventSource gives up at the first refusal.
  events.addEventListener('error', () => {
    events.close()
    if (page.connection === 'replay') return
    setTimeout(connect, RECONNECT_MS)
    change({ connection: 'lost' })
  })
}

export function start(render: () => void): void {
  draw = render
  connect()
  addEventListener('hashchange', () => change({ cursor: undefined }))
  setInterval(() => {
    if (page.connection === 'live' && Date.now() - page.heardAt > SILENCE_MS) page.connection = 'lost'
    if (!document.hidden) draw()
  }, DRAW_INTERVAL_MS)
  draw()
}
