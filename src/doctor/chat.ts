/** Plays DSH's part for the live check: it keeps the history and takes steps through the provider. */
import { randomUUID } from 'node:crypto'
import type { Block, Options } from '../host/dsh.ts'
import { LOOKUP } from '../runtime/agent/probe.ts'
import type { Provider } from '../runtime/provider.ts'

export interface Said {
  text: string
  calls: Extract<Block, { type: 'tool-call' }>[]
}

const MAX_ROUNDS = 6

export class Chat {
  model: string
  stop = new AbortController()
  readonly #provider: Provider
  readonly #system: string
  readonly #sessionId = `doctor-${randomUUID().slice(0, 8)}`
  readonly #messages: object[] = []

  constructor(provider: Provider, model: string, system: string) {
    this.#provider = provider
    this.model = model
    this.#system = system
  }

  say(text: string, ...more: object[]): this {
    this.#messages.push({ role: 'user', content: [{ type: 'text', text }, ...more] })
    return this
  }

  answer({ calls }: Said, result: (input: string) => string): this {
    for (const call of calls) {
      this.#messages.push({ role: 'tool', toolCallId: call.id, content: result(call.arguments) })
    }
    return this
  }

  async step(): Promise<Said> {
    const request = { system: this.#system, tools: [LOOKUP], messages: [...this.#messages] }
    const { provider } = this.#provider.registration
    const options: Options = {
      ...request,
      provider,
      model: this.model,
      sessionId: this.#sessionId,
      signal: this.stop.signal,
    }
    const content: Block[] = []
    for await (const chunk of this.#provider.stream(options)) {
      if (chunk.type === 'block-end') content.push(chunk.block)
      if (chunk.type === 'finish' && 'failure' in chunk.reason) throw new Error(chunk.reason.failure.message)
    }
    this.#messages.push({ role: 'assistant', content })
    const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('')
    return { text, calls: content.filter((block) => block.type === 'tool-call') }
  }

  /** Takes steps until the model calls no more tools. Returns its last words, and the size of each round. */
  async finish(result: (input: string) => string = () => 'nothing'): Promise<{ text: string; rounds: number[] }> {
    const rounds: number[] = []
    let said = await this.step()
    while (said.calls.length > 0) {
      this.answer(said, result)
      if (rounds.push(said.calls.length) > MAX_ROUNDS) {
        throw new Error('The model kept calling tools. Try another model.')
      }
      said = await this.step()
    }
    return { text: said.text, rounds }
  }
}
