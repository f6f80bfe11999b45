/** What is known of a DSH session beyond the life of its agent. Most of it is for `/agents`. */
import type { StateValue } from 'xstate'
import * as z from 'zod'
import type { UsableModel } from '../backends/backend.ts'
import type { ImageStore } from '../conversation/images.ts'
import type { Message } from '../conversation/message.ts'
import type { RebuildReason } from '../conversation/plan.ts'
import { type StepRequest, type StepSink, type Usage, promptTokensOf } from '../conversation/step.ts'

const spendingSchema = z.object({
  credits: z.number().optional(),
  dollars: z.number().optional(),
  /** Tokens of a model whose price is not known. */
  unpriced: z.number().optional(),
})

export const figuresSchema = z.object({
  version: z.literal(1),
  backend: z.string(),
  model: z.string(),
  replies: z.number(),
  /** After a compaction, nothing is measured until the next reply. */
  context: z.union([z.object({ used: z.number(), window: z.number() }), z.literal('compacted')]).optional(),
  turn: spendingSchema,
  chat: spendingSchema,
  /** Input tokens, of a backend that reports its cache. */
  cache: z.object({ read: z.number(), all: z.number() }),
  /** How often an agent was given the history as text, by reason; and how often one loaded it. */
  replays: z.record(z.string(), z.number()),
  loads: z.number(),
  /** The ids of the images that a model was not given. */
  leftOut: z.array(z.string()),
  last: z.object({ kind: z.enum(['replay', 'load']), reason: z.string(), at: z.number() }).optional(),
})

export type Spending = z.infer<typeof spendingSchema>
export type Figures = z.infer<typeof figuresSchema>

/** `backend`: the chat was last on another one. */
export type ReplayReason = RebuildReason | 'backend'

const isTyped = (message: Message | undefined): boolean => message?.role === 'user' && message.source === 'user'

export class ChatStatus {
  state: StateValue = 'cold'
  readonly figures: Figures
  readonly imageVerdicts: ImageStore['verdicts']
  readonly #changed: () => void
  readonly #parent: ChatStatus | undefined
  #last:
    | { request: Pick<StepRequest, 'system' | 'tools'>; opener: Message | undefined; signal: AbortSignal | undefined }
    | undefined
  #hasSwitched = false

  /** A side request has a status of its own, whose spending counts towards its parent's total. */
  constructor({
    figures,
    changed = () => {},
    parent,
  }: { figures?: Figures | undefined; changed?: () => void; parent?: ChatStatus } = {}) {
    this.figures = figures ?? {
      version: 1,
      backend: '',
      model: '',
      replies: 0,
      turn: {},
      chat: {},
      cache: { read: 0, all: 0 },
      replays: {},
      loads: 0,
      leftOut: [],
    }
    this.#changed = changed
    this.#parent = parent
    this.imageVerdicts = parent?.imageVerdicts ?? new Map()
  }

  /** A plugin may ask under a chat's id with no `purpose`. It brings its own system prompt, and none of the chat's tools. */
  isForeign({ system, tools, messages }: StepRequest): boolean {
    const { request: own, opener } = this.#last ?? {}
    const isNextMessage = isTyped(messages.at(-1)) && messages.slice(0, -1).some((message) => message === opener)
    return own !== undefined && own.tools.length > 0 && tools.length === 0 && system !== own.system && !isNextMessage
  }

  /** Notes a step, and gives the sink that it must end through. */
  open(
    backend: string,
    model: UsableModel,
    request: StepRequest,
    sink: StepSink,
    signal: AbortSignal | undefined,
  ): StepSink {
    const { figures } = this
    const { system, tools, messages, effort, purpose } = request
    const at = messages.findLastIndex((message) => message.role === 'assistant')
    const reply = messages[at]
    // The user may type in mid-turn too, but the turn then keeps its signal.
    const isNewTurn =
      this.#last?.signal?.aborted !== false || (signal !== this.#last.signal && messages.slice(at + 1).some(isTyped))
    const continues = reply?.role === 'assistant' && reply.calls.length > 0 && !isNewTurn
    // A retry ends with the same message as the step that it repeats.
    const opener = continues ? this.#last?.opener : messages.at(-1)
    if (opener !== this.#last?.opener) figures.turn = {}
    this.#last = { request: { system, tools }, opener, signal }
    this.#hasSwitched ||= figures.backend !== '' && figures.backend !== backend
    figures.backend = backend
    figures.model = [model.id, effort].filter(Boolean).join(', effort ')
    this.#changed()
    return {
      get ended() {
        return sink.ended
      },
      write: (output) => sink.write(output),
      fail: (failure, usage) => {
        if (usage && !sink.ended) this.#count(usage, model)
        sink.fail(failure, usage)
      },
      finish: (end) => {
        if (sink.ended) return
        figures.context = { used: this.#count(end.usage, model) + end.usage.outputTokens, window: model.contextWindow }
        const leftOut = [...this.imageVerdicts].flatMap(([key, verdict]) =>
          verdict === 'accepted' ? [] : key.slice(key.lastIndexOf(' ') + 1),
        )
        figures.leftOut = [...new Set([...figures.leftOut, ...leftOut])]
        figures.replies++
        this.#hasSwitched = false
        if (purpose === 'compaction' && this.#parent) this.#parent.figures.context = 'compacted'
        sink.finish(end)
      },
    }
  }

  charge(unit: keyof Spending, amount: number): void {
    const payer = this.#parent ?? this
    for (const spending of [this.figures.turn, payer.figures.chat]) spending[unit] = (spending[unit] ?? 0) + amount
    payer.#changed()
  }

  /** An agent with no history has been given this chat's. */
  noteHandOver(kind: 'replay' | 'load', why: RebuildReason): void {
    const { figures } = this
    const reason: ReplayReason = this.#hasSwitched ? 'backend' : why
    if (kind === 'load') figures.loads++
    else figures.replays[reason] = (figures.replays[reason] ?? 0) + 1
    figures.last = { kind, reason, at: Date.now() }
    this.#changed()
  }

  /** Returns the size of the prompt. An agent's usage is an estimate with no cache in it, and its credits come apart. */
  #count(usage: Usage, { costOf }: UsableModel): number {
    const { outputTokens, cacheReadTokens = 0 } = usage
    const prompt = promptTokensOf(usage)
    const payer = this.#parent ?? this
    if (costOf) {
      const dollars = costOf(usage)
      this.charge(dollars === undefined ? 'unpriced' : 'dollars', dollars ?? prompt + outputTokens)
      this.figures.cache.read += cacheReadTokens
      this.figures.cache.all += prompt
    }
    payer.#changed()
    return prompt
  }
}
