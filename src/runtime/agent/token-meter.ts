/** How full a session's context is, in whole tokens: what the agent reports, else characters / 4. */
import type { Measure } from '../../../machines/protocol.ts'
import { charactersOf } from '../../conversation/message.ts'
import type { Request } from '../../conversation/request.ts'
import type { Usage } from '../../conversation/step.ts'

const tokensIn = (characters: number): number => Math.ceil(characters / 4)

export class TokenMeter {
  #window = 0
  #measure: Measure = {}
  #estimate = 0
  /** How far the last report was from the estimate. It corrects the steps that get no report. */
  #error = 0

  open({ key, messages }: Request, window: number): void {
    const fixed = key.system.length + JSON.stringify(key.tools).length
    const estimate = tokensIn(messages.reduce((sum, message) => sum + charactersOf(message), fixed))
    if (estimate < this.#estimate) this.#error = 0
    this.#estimate = estimate
    this.#measure = {}
    this.#window = window
  }

  note(measure: Measure): void {
    this.#measure = { ...this.#measure, ...measure }
  }

  close(written: number): Usage {
    const { fraction, full } = this.#measure
    const output = tokensIn(written)
    const reported = fraction === undefined ? undefined : Math.round(fraction * this.#window)
    if (full) this.#error = 0
    else if (reported !== undefined) this.#error = reported - this.#estimate - output
    const input = full ? this.#window : Math.max(0, this.#estimate + this.#error)
    return { inputTokens: input, outputTokens: output }
  }
}
