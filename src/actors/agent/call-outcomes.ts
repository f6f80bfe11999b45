/** An agent reports our own error results as failed calls. This tells those from a result that it never got. */
import type { CallEnd } from '../../../machines/protocol.ts'

const DEADLINE_PASSED =
  /timed out|deadline (has )?(exceeded|elapsed)|\b(request|call|execution) timeout\b|timeout after \d/i

/** An agent that rejects a call may quote its arguments, whatever they are named and whatever they hold. */
const REJECTED = /invalid|unknown|unexpected|missing|required|expected|schema|validat|denied|not (found|allowed)/i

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
    if (error !== undefined) this.#unreported.push(lettersOf(error).slice(0, 30))
  }

  /** `error` is what the agent said of a call that failed. */
  outcomeOf(error: string | undefined): CallEnd {
    if (error === undefined) return 'delivered'
    const said = lettersOf(error)
    const quoted = this.#unreported.findIndex((ours) => ours && said.includes(ours))
    if (quoted < 0 && DEADLINE_PASSED.test(error) && !REJECTED.test(error)) return 'timed-out'
    // An agent need not quote the error that we gave it.
    return this.#unreported.splice(Math.max(quoted, 0), 1).length > 0 ? 'delivered' : 'failed'
  }
}

/** The letters and digits of a text, which survive an agent's quoting of it as JSON. */
function lettersOf(text: string): string {
  return text.replaceAll(/\\+(u[\da-f]{4}|[bfnrt])|[^\p{L}\p{N}]/gu, '')
}
