/** Plays DSH's part for the live check: it keeps the history and takes steps through the provider. */
import { randomUUID } from 'node:crypto'
import type { Failure } from '../conversation/failure.ts'
import type { Message, Part, Reply } from '../conversation/message.ts'
import type { Output, StepEnd, StepSink } from '../conversation/step.ts'
import { inEnglish } from '../messages/text.ts'
import { LOOKUP } from './test-material.ts'
import type { Provider } from '../runtime/provider.ts'

const MAX_ROUNDS = 6

/** Enough for one line after some reasoning, and it ends a model that would go on for ever. */
const MAX_TOKENS = 2048

export class Chat {
  model: string
  stop = new AbortController()
  readonly #provider: Provider
  readonly #system: string
  readonly #sessionId = `doctor-${randomUUID().slice(0, 8)}`
  readonly #messages: Message[] = []

  constructor(provider: Provider, model: string, system: string) {
    this.#provider = provider
    this.model = model
    this.#system = system
  }

  say(text: string, ...more: Part[]): this {
    this.#messages.push({ role: 'user', source: 'user', parts: [{ type: 'text', text }, ...more] })
    return this
  }

  answer({ calls }: Reply, result: (input: string) => string): this {
    for (const { id, arguments: input } of calls) {
      this.#messages.push({ role: 'tool', callId: id, isError: false, parts: [{ type: 'text', text: result(input) }] })
    }
    return this
  }

  async step(): Promise<Reply> {
    const request = {
      sessionId: this.#sessionId,
      model: this.model,
      system: this.#system,
      tools: [LOOKUP],
      messages: [...this.#messages],
      maxTokens: MAX_TOKENS,
    }
    const sink = new ReplySink()
    const leave = await this.#provider.step(request, sink, this.stop.signal)
    const outcome = await sink.outcome.promise.finally(leave)
    if (outcome instanceof Error) throw outcome
    this.#messages.push(outcome)
    return outcome
  }

  /** Takes steps until the model calls no more tools. Returns its last words, and the size of each round. */
  async finish(result: (input: string) => string = () => 'nothing'): Promise<{ text: string; rounds: number[] }> {
    const rounds: number[] = []
    let reply = await this.step()
    while (reply.calls.length > 0) {
      this.answer(reply, result)
      if (rounds.push(reply.calls.length) > MAX_ROUNDS) {
        throw new Error('The model kept calling tools. Try another model.')
      }
      reply = await this.step()
    }
    return { text: reply.text, rounds }
  }
}

class ReplySink implements StepSink {
  readonly outcome = Promise.withResolvers<Reply | Error>()
  readonly #written = { text: '', reasoning: '' }
  ended = false

  write({ kind, text }: Output): void {
    this.#written[kind] += text
  }

  finish({ calls, replayState }: StepEnd): void {
    this.ended = true
    this.outcome.resolve({ role: 'assistant', ...this.#written, calls: [...calls], replayState })
  }

  fail({ message }: Failure): void {
    this.ended = true
    this.outcome.resolve(new Error(inEnglish(message)))
  }
}
