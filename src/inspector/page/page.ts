/** The offline page: it collects the stream's entries, and shows one session at one moment. */
import * as z from 'zod/mini'
import { type Entry, entrySchema } from '../entry.ts'
import { descriptionOf, loadCharts, showCharts } from './charts.ts'
import { fill, make, part } from './dom.ts'
import { offerStately } from './hand-over.ts'
import { type Running, duration, leafOf, pathOf, runningAfter } from './moment.ts'
import { showTimeline } from './timeline.ts'

const hello = z.object({ replay: z.boolean() })
const addressed = z.object({ session: z.string(), provider: z.string(), entry: entrySchema })

const MAX_ENTRIES = 1000

const sessions = new Map<string, { provider: string; entries: Entry[] }>()
let replay = false
let chosen: string | undefined
/** The entry that the viewer has stepped to. Without one, the page follows the latest. */
let cursor: Entry | undefined
let drawing: number | undefined

const isMain = (id: string): boolean => !/^(pool|server|lookup|session-title|compaction|one-shot)-/.test(id)

function current(): { id: string | undefined; entries: Entry[]; position: number } {
  const newest = ([id, { entries }]: [string, { entries: Entry[] }]): number =>
    isMain(id) ? (entries.at(-1)?.at ?? 0) : 0
  const id = chosen ?? [...sessions].sort((a, b) => newest(b) - newest(a))[0]?.[0]
  const entries = sessions.get(id ?? '')?.entries ?? []
  return { id, entries, position: cursor && entries.includes(cursor) ? entries.indexOf(cursor) : entries.length - 1 }
}

function goTo(entry: Entry | undefined): void {
  chosen = current().id
  cursor = entry
  draw()
}

function step(by: number): void {
  const { entries, position } = current()
  goTo(entries[position + by] ?? cursor)
}

/** The innermost machine that is running, other than a call. A step that waits for the server tells the server's story. */
function storyOf(running: Running[], shared: Running[] = []): Running | undefined {
  const names = ['lookup', 'turn', 'rebuild', 'request', 'session', 'pool', 'server']
  const story = names.map((name) => running.find(({ actor }) => actor === name)).find(Boolean)
  const waits = story && ['asking', 'queued'].includes(leafOf(story))
  return (waits && shared.find((each) => each.actor === 'server' && leafOf(each) !== 'serving')) || story
}

/** The backend's pool or server, which all its sessions share, as it was at that time. */
function sharedBy(id: string | undefined, at: number): Running[] {
  const provider = sessions.get(id ?? '')?.provider
  const entries = ['pool', 'server'].flatMap((chart) => sessions.get(`${chart}-${provider}`)?.entries ?? [])
  return runningAfter(entries.filter((entry) => entry.at <= at)).filter(({ chart }) => chart.active)
}

function draw(): void {
  drawing = undefined
  const { id, entries, position } = current()
  const running = runningAfter(entries.slice(0, position + 1))
  const shared = sharedBy(id, cursor?.at ?? Infinity)
  drawSessions(id)
  showCharts([...running, ...shared], storyOf(running, shared), draw)
  drawClocks()
  showTimeline(entries, position, goTo)
  Object.assign(part('position', HTMLInputElement), { max: String(entries.length - 1), value: String(position) })
  part('latest', HTMLButtonElement).disabled = !cursor
}

function drawSessions(selected: string | undefined): void {
  const rows = [...sessions]
    .sort(([a], [b]) => Number(isMain(b)) - Number(isMain(a)))
    .map(([id, { provider, entries }]) => {
      const story = storyOf(runningAfter(entries))
      const onclick = (): void => {
        chosen = id
        goTo(undefined)
      }
      const state = make('small', {}, `${provider} · ${story ? leafOf(story) : 'closed'}`)
      return make('button', { ariaCurrent: String(id === selected), title: id, onclick }, make('span', {}, id), state)
    })
  fill('sessions', rows)
}

/** The parts that change as time passes. */
function drawClocks(): void {
  const { id, entries, position } = current()
  const running = runningAfter(entries.slice(0, position + 1))
  const now = cursor || replay ? (entries[position]?.at ?? 0) : Date.now()
  const story = storyOf(running, sharedBy(id, now))
  const headline = story
    ? [story.actor, ...pathOf(story.chart.state)].join(' › ')
    : entries.length > 0
      ? 'session › closed'
      : 'No session yet'
  fill('now', [
    make('strong', {}, headline),
    make('small', {}, story ? ` for ${duration(now - story.enteredAt)}` : ''),
    make('p', {}, story ? descriptionOf(story) : 'Send a message in DSH to a Kiro or OpenCode model.'),
  ])

  const calls = running.filter(({ chart }) => chart.machine === 'tool-call' && chart.active)
  const rows = calls.map((call) => {
    const max = Number(call.detail.timeoutMs)
    const value = Math.max(0, call.chart.since + max - now)
    const standing = make('small', {}, `${leafOf(call)} · ${duration(value)} left`)
    return make('li', {}, make('span', {}, String(call.detail.tool)), standing, make('progress', { max, value }))
  })
  fill('calls', rows.length > 0 ? rows : [make('li', { className: 'empty' }, 'None')])
}

function showConnection(text: string): void {
  Object.assign(part('connection', HTMLElement), { textContent: text, className: text })
}

offerStately()
await loadCharts()

const events = new EventSource('events')
events.addEventListener('error', () => showConnection('disconnected'))
events.addEventListener('hello', ({ data }: MessageEvent<string>) => {
  replay = hello.parse(JSON.parse(data)).replay
  sessions.clear()
  showConnection(replay ? 'saved trace' : 'live')
  draw()
})
events.addEventListener('entry', ({ data }: MessageEvent<string>) => {
  const { session, provider, entry } = addressed.parse(JSON.parse(data))
  const entries = sessions.get(session)?.entries ?? []
  if (entries.push(entry) > MAX_ENTRIES) entries.shift()
  sessions.set(session, { provider, entries })
  drawing ??= window.setTimeout(draw, 80)
})

const slider = part('position', HTMLInputElement)
slider.addEventListener('input', () => goTo(current().entries[slider.valueAsNumber]))
part('back', HTMLElement).addEventListener('click', () => step(-1))
part('forward', HTMLElement).addEventListener('click', () => step(1))
part('latest', HTMLElement).addEventListener('click', () => goTo(undefined))
window.addEventListener('keydown', ({ key, target }) => {
  if (target !== slider && (key === 'ArrowLeft' || key === 'ArrowRight')) step(key === 'ArrowLeft' ? -1 : 1)
})
setInterval(drawClocks, 200)
