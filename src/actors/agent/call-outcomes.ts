/** An agent reports our own error results as failed calls. This tells those from a result that it never got. */
import type { CallEnd } from '../../../machines/protocol.ts'

const TIMED_OUT = /timed out|\btime-?out\b|deadline/i

export class CallOutcomes {
  /** How each error of the last answered batch begins, until the agent has reported it. */
  #unreported: string[] = []
  #nextBatchHasBegun = false

  noteCall(): void {
    this.#nextBatchHasBegun = true
  }

  noteAnswer(error: string | undefined): void {
    if (this.#nextBatchHasBegun) this.#unreported = []
    this.#nextBatchHasBegun = false
    if (error !== undefined) this.#unreported.push(gist(error).slice(0, 30))
  }

  /** `error` is what the agent said of a call that failed. */
  on(error: string | undefined): CallEnd {
    if (error === undefined) return 'delivered'
    const said = gist(error)
    const quoted = this.#unreported.findIndex((ours) => ours && said.includes(ours))
    if (quoted < 0 && TIMED_OUT.test(error)) return 'timed-out'
    // An agent need not quote the error that we gave it.
    return this.#unreported.splice(Math.max(quoted, 0), 1).length > 0 ? 'delivered' : 'failed'
  }
}

/** The letters and digits of a text, which survive an agent's quoting of it as JSON. */
function gist(text: string): string {
  return text.replaceAll(/\\+(u[\da-f]{4}|[bfnrt])|[^\p{L}\p{N}]/gu, '')
}
