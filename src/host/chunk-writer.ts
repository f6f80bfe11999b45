/** Writes one step as DSH's chunks: blocks in order, then usage, then exactly one finish. */
import type { Failure } from '../conversation/failure.ts'
import type { Output, StepEnd, StepSink, Usage } from '../conversation/step.ts'
import type { Words } from '../messages/text.ts'
import type { Chunk } from './dsh.ts'

/** Gives a message as its reader sees it. */
export type Show = (words: Words) => string

export function failureChunk({ code, message, retryAfterMs }: Failure, show: Show): Chunk {
  const failure = {
    code,
    message: show(message),
    ...(retryAfterMs !== undefined && { providerRetryAfterMs: retryAfterMs }),
  }
  return { type: 'finish', reason: { kind: code === 'ABORTED' ? 'aborted' : 'error', failure } }
}

export class ChunkWriter implements StepSink {
  readonly #show: Show
  #queue: Chunk[] = []
  #wake: (() => void) | undefined
  #ended = false
  #index = 0
  #block: Output | undefined

  constructor(show: Show) {
    this.#show = show
  }

  get ended(): boolean {
    return this.#ended
  }

  write({ kind, text }: Output): void {
    if (this.#block?.kind !== kind) {
      this.#closeBlock()
      this.#block = { kind, text: '' }
      this.#push({ type: 'block-start', index: this.#index, blockType: kind })
    }
    this.#block.text += text
    this.#push({ type: `${kind}-delta`, index: this.#index, text })
  }

  finish({ reason, calls, usage, replayState }: StepEnd): void {
    this.#closeBlock()
    for (const { id, name, arguments: json } of calls) {
      const index = this.#index++
      this.#push({ type: 'block-start', index, blockType: 'tool-call' })
      this.#push({ type: 'tool-call-delta', index, id, name, argumentsDelta: json })
      this.#push({ type: 'block-end', index, block: { type: 'tool-call', id, name, arguments: json } })
    }
    this.#push({ type: 'usage', usage })
    this.#push({
      type: 'finish',
      reason: { kind: reason },
      ...(replayState && { replayState: { response: replayState } }),
    })
  }

  fail(failure: Failure, usage?: Usage): void {
    this.#closeBlock()
    if (usage) this.#push({ type: 'usage', usage })
    this.#push(failureChunk(failure, this.#show))
  }

  /** `signal` is checked at every chunk: a call that DSH has not read by the time of a Stop is never offered. */
  async *read(signal: AbortSignal | undefined): AsyncIterable<Chunk> {
    while (!this.#ended || this.#queue.length > 0) {
      if (this.#queue.length === 0) await new Promise<void>((wake) => (this.#wake = wake))
      const chunks = this.#queue
      this.#queue = []
      for (const chunk of chunks) {
        signal?.throwIfAborted()
        yield chunk
      }
    }
  }

  #closeBlock(): void {
    if (!this.#block) return
    const { kind, text } = this.#block
    this.#push({ type: 'block-end', index: this.#index++, block: { type: kind, text } })
    this.#block = undefined
  }

  #push(chunk: Chunk): void {
    if (this.#ended) return
    this.#ended = chunk.type === 'finish'
    this.#queue.push(chunk)
    this.#wake?.()
  }
}
