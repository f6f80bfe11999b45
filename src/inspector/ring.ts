/** A session's newest entries. Of the older ones it keeps rebuilds and failures, and marks what it has dropped. */
import { CONTINUED, type Entry, GAP, isFailure, isFrequent, isRebuild } from './entry.ts'

const MAX_KEPT = 100

export class Ring {
  readonly #size: number
  readonly #recent: Entry[] = []
  /** Each with the number of entries dropped before it. */
  readonly #kept: { dropped: number; entry: Entry }[] = []
  #dropped = 0
  #lastDropped: Entry | undefined
  /** The last entry of each machine that was running when the recent ones begin. */
  readonly #inherited = new Map<string, Entry>()

  constructor(size: number) {
    this.#size = size
  }

  get last(): Entry | undefined {
    return this.#recent.at(-1)
  }

  push(entry: Entry): void {
    if (isFrequent(entry)) this.#removeEarlier(entry)
    const oldest = this.#recent.push(entry) > this.#size ? this.#recent.shift() : undefined
    if (!oldest) return
    this.#lastDropped = oldest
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
    const gap = (events: number, { at, number }: Entry): Entry[] =>
      events > 0 ? [{ at, number, actor: 'record', event: GAP, detail: { events } }] : []
    const last = this.#lastDropped
    if (!last) return [...this.#recent]
    return [
      ...this.#kept.flatMap(({ dropped, entry }) => [...gap(dropped, entry), entry]),
      ...gap(this.#dropped, last),
      ...[...this.#inherited.values()].map((entry) => ({
        ...entry,
        at: last.at,
        number: last.number,
        event: CONTINUED,
      })),
      ...this.#recent,
    ]
  }

  /** In a run of frequent events, only the last of each kind is kept. */
  #removeEarlier({ root, actor, event, detail }: Entry): void {
    const isSame = (other: Entry): boolean =>
      other.root === root && other.actor === actor && other.event === event && other.detail.kind === detail.kind
    const at = this.#recent.findLastIndex((other) => !isFrequent(other) || isSame(other))
    const earlier = this.#recent[at]
    if (earlier && isSame(earlier)) this.#recent.splice(at, 1)
  }
}
