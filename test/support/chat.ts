/** DSH's side of one session, as its agent loop behaves: frozen messages, one signal per turn, failed steps dropped. */
import { randomUUID } from 'node:crypto'
import { checkGrammar } from './grammar.ts'

export const tool = (name, extra = {}) => ({
  name,
  description: `Runs ${name}`,
  parameters: { type: 'object', properties: {} },
  ...extra,
})

export const text = (content) => ({ type: 'text', text: content })

const RETRIED = new Set(['EMPTY_RESPONSE', 'RATE_LIMIT', 'SERVER', 'TIMEOUT', 'TRANSPORT'])

export class Chat {
  adapter
  options
  messages = []
  /** Every call that DSH was given to run. */
  ran = []
  /** The chunks of the open step, or of the last one. */
  chunks = []
  #stop = new AbortController()

  constructor(adapter, options) {
    this.adapter = adapter
    this.options = { sessionId: randomUUID(), system: 'You help.', tools: [tool('bash'), tool('read')], ...options }
  }

  add(role, content, source) {
    this.messages.push(Object.freeze({ id: randomUUID(), role, content, source }))
    return this
  }

  say(words, ...blocks) {
    return this.add('user', [text(words), ...blocks], { kind: 'user' })
  }

  remind(words) {
    return this.add('user', [text(words)], { kind: 'plugin', plugin: 'reminder' })
  }

  result(call, content, isError = false) {
    const block = {
      type: 'tool-result',
      toolCallId: call.id,
      content: typeof content === 'string' ? [text(content)] : content,
      isError,
    }
    return this.add('user', [block], { kind: 'tool', callId: call.id })
  }

  stop(kind = 'user') {
    this.#stop.abort({ kind })
    this.#stop = new AbortController()
  }

  get streamed() {
    return this.chunks.map((chunk) => (chunk.type === 'text-delta' ? chunk.text : '')).join('')
  }

  async step() {
    const chunks = (this.chunks = [])
    const request = Object.freeze({ ...this.options, messages: [...this.messages], signal: this.#stop.signal })
    for await (const chunk of this.adapter.stream(request)) chunks.push(chunk)
    checkGrammar(chunks)

    const { kind, failure } = chunks.at(-1).reason
    const said = chunks.map((chunk) => (chunk.type === 'text-delta' ? chunk.text : '')).join('')
    const blocks = chunks.flatMap((chunk) => chunk.block ?? [])
    const calls = blocks.filter(({ type }) => type === 'tool-call')
    const { replayState } = chunks.at(-1)
    if (!failure) this.add('assistant', blocks, { kind: 'model', replayState }).ran.push(...calls)
    else if (kind === 'aborted' && said) this.add('assistant', [text(said)], { kind: 'model' })
    return {
      kind,
      failure,
      code: failure?.code,
      text: said,
      calls,
      blocks,
      usage: chunks.find(({ usage }) => usage)?.usage,
    }
  }

  /** Steps until the model is done, with DSH's retries. */
  async turn(run = (call): unknown => `result of ${call.arguments}`) {
    for (let retries = 0; ;) {
      const step = await this.step()
      if (RETRIED.has(step.code) && retries++ < 5) continue
      if (step.calls.length === 0) return step
      for (const call of step.calls) this.result(call, await run(call))
    }
  }
}
