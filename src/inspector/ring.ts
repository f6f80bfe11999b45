/** A session's newest entries. Of the older ones it keeps rebuilds and failures, and marks what it has dropped. */
import { type Entry, GAP, isFailure, isRebuild } from './entry.ts'

const MAX_KEPT = 100

export class Ring {
  readonly #size: number
  readonly #recent: Entry[] = []
  /** Each with the number of entries dropped before it. */
  readonly #kept: { dropped: number; entry: Entry }[] = []
  #dropped = 0
  /** The last entry of each machine that was running when the recent ones begin. */
  readonly #inherited = new Map<string, Entry>()

  constructor(size: number) {
    this.#size = size
  }

  get last(): Entry | undefined {
    return this.#recent.at(-1)
  }

  push(entry: Entry): void {
    // Of a run of signs of life, only the last says anything.
    if (entry.event === 'heard' && this.last?.event === 'heard') this.#recent.pop()
    const oldest = this.#recent.push(entry) > this.#size ? this.#recent.shift() : undefined
    if (!oldest) return
    if (oldest.chart?.active) this.#inherited.set(oldest.actor, oldest)
    else if (oldest.event === GAP) this.#inherited.clear()
    else this.#inherited.delete(oldest.actor)
    if (!isRebuild(oldest) && !isFailure(oldest)) {
      this.#dropped += oldest.event === GAP ? Number(oldest.detail.events) : 1
      return
    }
    this.#kept.push({ dropped: this.#dropped, entry: oldest })
    this.#dropped = 0
    const lost = this.#kept.length > MAX_KEPT ? this.#kept.shift() : undefined
    if (lost && this.#kept[0]) this.#kept[0].dropped += lost.dropped + 1
  }

  /** After a gap, no machine is taken to be running until it is mentioned again. */
  entries(): Entry[] {
    const gap = (events: number, at: number): Entry[] =>
      events > 0 ? [{ at, actor: 'record', event: GAP, detail: { events } }] : []
    const at = this.#recent[0]?.at ?? 0
    const inherited = this.#dropped + this.#kept.length > 0 ? [...this.#inherited.values()] : []
    return [
      ...this.#kept.flatMap(({ dropped, entry }) => [...gap(dropped, entry.at), entry]),
      ...gap(this.#dropped, at),
      ...inherited.map((entry) => ({ ...entry, at, event: 'continued' })),
      ...this.#recent,
    ]
  }
}
