/** A model's context window: one that is too small for DSH, and a server that cuts a prompt to fit it without a word. */
import { Fault } from '../../conversation/failure.ts'
import { type Message, imagesOf } from '../../conversation/message.ts'
import type { Entry } from './models.ts'

/** DSH's system prompt and tools, with room for a first message. */
export const SMALLEST_WINDOW = 14_000

/** DSH compacts at this share of the window, and cannot compact its own prompt. */
const USABLE_SHARE = 0.8
const TOKENS_PER_IMAGE = 1500

const WAYS_TO_RAISE: Record<Entry['server'], string> = {
  ollama:
    'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or raise "Context length" in its app. A num_ctx in the model’s Modelfile overrides both.',
  lmstudio: 'In LM Studio, set the model’s Context Length to 32768 or more, and load it again.',
  vllm: 'Start vLLM with --max-model-len 32768 or more.',
  llamacpp: 'Start llama-server with --ctx-size 32768 or more for each of its --parallel slots.',
  other: 'Raise it to 32768 or more on the server, or choose another model.',
}

export const tokens = (count: number): string => `${count.toLocaleString('en')} tokens`

export const isTooSmall = ({ contextWindow }: Entry): boolean => contextWindow < SMALLEST_WINDOW

export function tooSmall({ id, contextWindow, windowFrom, largestWindow = Infinity, server }: Entry): string {
  const fix =
    largestWindow < SMALLEST_WINDOW
      ? `The model takes ${tokens(largestWindow)} at most, so choose another.`
      : windowFrom === 'stated' && server !== 'other'
        ? 'Raise the limit.context that you gave it, or leave that out.'
        : WAYS_TO_RAISE[server]
  return `"${id}" has a window of ${tokens(contextWindow)}, too small for DSH’s own prompt and tools. ${fix}`
}

/** A little over a token for four characters, and nearly one for each Chinese, Japanese or Korean character. */
const estimate = (text: string): number => 0.29 * text.length + 0.58 * text.replace(/[^\u2e80-\ud7ff]+/g, '').length

/** No tokenizer makes fewer tokens than there are words. */
const countWords = (text: string): number => text.match(/\S+/g)?.length ?? 0

const textOf = (message: Message): string =>
  message.role === 'assistant'
    ? [message.text, ...message.calls.map((call) => call.arguments)].join(' ')
    : message.parts.map((part) => (part.type === 'text' ? part.text : '')).join(' ')

function remembered(measure: (message: Message) => number): (messages: readonly Message[]) => number {
  const known = new WeakMap<Message, number>()
  return (messages) =>
    messages.reduce((sum, message) => {
      const value = known.get(message) ?? measure(message)
      known.set(message, value)
      return sum + value
    }, 0)
}

/** A chat template may leave out earlier reasoning, so it counts towards no lower bound. */
const reasoningIn = remembered((message) => (message.role === 'assistant' ? estimate(message.reasoning ?? '') : 0))
const contentIn = remembered((message) => estimate(textOf(message)) + imagesOf(message).length * TOKENS_PER_IMAGE)
const wordsIn = remembered((message) => countWords(textOf(message)))

/** What a server counted for the prompt that ended with a message. `size` tells whether it is still the same prompt. */
const counted = new WeakMap<Message, { model: string; size: number; count: number }>()

export class PromptSize {
  readonly #entry: Entry
  readonly #system: string
  readonly #fixedSize: number
  readonly #messages: readonly Message[]

  constructor(entry: Entry, system: string, tools: object[], messages: readonly Message[]) {
    this.#entry = entry
    this.#system = system
    this.#fixedSize = estimate(system + JSON.stringify(tools))
    this.#messages = messages
  }

  get estimate(): number {
    return this.#sizeOf(this.#messages)
  }

  /** Throws for a prompt that the server would have to cut. */
  check(): void {
    const { contextWindow, windowFrom } = this.#entry
    if (windowFrom !== 'assumed' && this.#fixedSize > USABLE_SHARE * contextWindow) {
      throw new Fault('INVALID_CONFIG', tooSmall(this.#entry))
    }
    if (this.#cuts && windowFrom === 'server' && this.#atLeast() > contextWindow) {
      throw this.#overflow(
        `The conversation does not fit the window of ${tokens(contextWindow)}, and the server would cut it.`,
      )
    }
  }

  /** The fault, if the server's count of the prompt shows that the model did not get all of it. */
  cutAt(count: number): Fault | undefined {
    const { id, contextWindow, windowFrom, billing } = this.#entry
    // Some other servers count only what they had not cached. A cut shows there as the count of a whole window.
    const isRound = (count + 1) % 1024 <= 1
    const isTelling = this.#cuts || (billing === 'own-server' && isRound)
    const fillsWindow = windowFrom === 'server' ? count >= contextWindow - 1 : isRound && this.estimate > 1.5 * count
    if (count > 0 && isTelling && (fillsWindow || count < this.#atLeast())) {
      return this.#overflow(`The server cut the prompt to ${tokens(count)}, so the model did not see all of it.`)
    }
    const last = this.#messages.at(-1)
    if (last && this.#cuts) counted.set(last, { model: id, size: this.estimate, count })
    return undefined
  }

  get #cuts(): boolean {
    return this.#entry.server === 'ollama' || this.#entry.server === 'lmstudio'
  }

  #overflow(finding: string): Fault {
    return new Fault(
      'CONTEXT_WINDOW_EXCEEDED',
      `${finding} Run "/compact", or raise the window. ${WAYS_TO_RAISE[this.#entry.server]}`,
    )
  }

  #sizeOf(messages: readonly Message[]): number {
    return this.#fixedSize + contentIn(messages) + reasoningIn(messages)
  }

  /** The fewest tokens that the whole prompt can have: its words, or the last count and the words since. */
  #atLeast(): number {
    const messages = this.#messages
    const words = countWords(this.#system) + wordsIn(messages)
    // Llama's template has the tools only after a user's message. So they have no lower bound, and like is compared with like.
    const isAlike = (message: Message): boolean => counted.has(message) && message.role === messages.at(-1)?.role
    const before = messages.slice(0, messages.findLastIndex(isAlike) + 1)
    const last = before.at(-1)
    const known = last && counted.get(last)
    // Images have no lower bound: a server may drop the older ones.
    if (
      known?.model !== this.#entry.id ||
      known.size !== this.#sizeOf(before) ||
      before.some((message) => imagesOf(message).length > 0)
    ) {
      return words
    }
    return Math.max(words, known.count - 2 * reasoningIn(before) + wordsIn(messages.slice(before.length)))
  }
}
