/** One session's entries, and what they add up to at a moment. */
import { type Entry, GAP, isFailure } from '../entry.ts'
import { Ring } from '../ring.ts'

const MAX_ENTRIES = 2000

export type Running = Entry & { chart: NonNullable<Entry['chart']> }

const hasChart = (entry: Entry): entry is Running => entry.chart !== undefined

export class Moment {
  /** The last entry of each running machine. */
  readonly running = new Map<string, Running>()
  /** The last machine to have ended. */
  ended: Running | undefined
  /** How the last step ended, until the next begins. */
  stepEnd: Entry | undefined
  /** A step has begun, and no chart runs for it until its model has been found. */
  awaitsModelList = false
  model = ''
  /** Who stopped the last turn, if it was stopped: `user` or `dsh`. Format 1 does not say. */
  stoppedBy: string | undefined

  add(entry: Entry): this {
    const { actor, event, detail } = entry
    if (event === GAP) this.running.clear()
    if (hasChart(entry) && entry.chart.active) this.running.set(actor, entry)
    else if (hasChart(entry)) {
      this.running.delete(actor)
      this.ended = entry
    }
    if (typeof detail.model === 'string') this.model = detail.model
    const begins = event === 'host.requested' || (event === 'started' && actor === 'request')
    if (begins || /^step\.(waiting|f)/.test(event)) this.awaitsModelList = event === 'step.waiting'
    if (begins) this.stoppedBy = undefined
    if (event === 'turn.stopped') this.stoppedBy = String(detail.by)
    if (begins || this.awaitsModelList || event === GAP) this.stepEnd = undefined
    else if (/^step\.(finish|fail|truncate)$/.test(event) || event === 'crashed') this.stepEnd = entry
    else if (event === 'turn.stopped' && this.awaitsTools) this.stepEnd = entry
    return this
  }

  get awaitsTools(): boolean {
    return this.stepEnd?.event === 'step.finish' && Number(this.stepEnd.detail.calls) > 0
  }

  get failure(): Entry | undefined {
    return this.stepEnd && isFailure(this.stepEnd) ? this.stepEnd : undefined
  }
}

export class SessionRecord {
  readonly id: string
  readonly latest = new Moment()
  provider = ''
  lastAt = 0

  startedAt = 0
  /** Of a side request. */
  aside: { purpose: string; parent: string | undefined } | undefined
  readonly #ring = new Ring(MAX_ENTRIES)
  #entries: Entry[] | undefined

  constructor(id: string) {
    this.id = id
  }

  /** A backend's pool, server or list of models, which all its chats share. */
  get isShared(): boolean {
    return ['pool', 'server', 'catalog', 'sign-in'].some((chart) => this.id === `${chart}-${this.provider}`)
  }

  get entries(): Entry[] {
    return (this.#entries ??= this.#ring.entries())
  }

  add(provider: string, entry: Entry): void {
    const { at, event, detail } = entry
    if (event === 'aside') {
      this.aside = {
        purpose: String(detail.purpose),
        parent: typeof detail.parent === 'string' ? detail.parent : undefined,
      }
    }
    this.provider = provider
    this.lastAt = at
    this.startedAt ||= at
    this.latest.add(entry)
    this.#ring.push(entry)
    this.#entries = undefined
  }

  /** Just after one of its entries, or at the time of another session's. */
  at(cursor: Entry | undefined): Moment {
    if (!cursor) return this.latest
    return this.entries.slice(0, this.positionOf(cursor) + 1).reduce((moment, entry) => moment.add(entry), new Moment())
  }

  positionOf(cursor: Entry | undefined): number {
    const exact = cursor ? this.entries.indexOf(cursor) : -1
    return exact >= 0 ? exact : this.entries.findLastIndex(({ at }) => at <= (cursor?.at ?? Infinity))
  }
}
