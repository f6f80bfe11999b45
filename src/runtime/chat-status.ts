/** What is known of a DSH session beyond the life of its agent. Most of it is for `/agents`. */
import type { UsableModel } from '../backends/backend.ts'
import type { ImageStore } from '../conversation/images.ts'
import type { Message } from '../conversation/message.ts'
import type { RebuildReason } from '../conversation/plan.ts'
import type { ReplayReason } from '../conversation/reasons.ts'
import { type StepRequest, type StepSink, type Usage, promptTokensOf } from '../conversation/step.ts'
import { type Figures, noFigures } from './figures.ts'
import { type Bill, addTo, dayOf } from './spending.ts'

/** A provider charges for a request that we hang up on, and never reports its tokens. */
const CUT_SHORT = ['ABORTED', 'TIMEOUT', 'TRANSPORT']

const mayCharge = ({ costOf }: UsableModel): boolean =>
  costOf !== undefined && costOf({ inputTokens: 1, outputTokens: 1 }) !== 0

const isTyped = (message: Message | undefined): boolean => message?.role === 'user' && message.source === 'user'

interface StatusParts {
  figures?: Figures | undefined
  changed?: () => void
  /** For a subagent: the chat that started it, and those above that one. */
  ancestors?: () => ChatStatus[]
  /** For a side request, such as a title: the chat that it is for, whose total it counts towards. */
  owner?: ChatStatus
}

export class ChatStatus {
  /** Whether an agent is running for it. */
  isRunning = false
  readonly figures: Figures
  readonly imageVerdicts: ImageStore['verdicts']
  readonly #changed: () => void
  readonly #ancestors: () => ChatStatus[]
  /** Itself, unless this is a side request. */
  readonly #chat: ChatStatus
  #last:
    | { request: Pick<StepRequest, 'system' | 'tools'>; opener: Message | undefined; signal: AbortSignal | undefined }
    | undefined
  #hasSwitched = false

  constructor({ figures = noFigures(), changed = () => {}, ancestors = () => [], owner }: StatusParts) {
    this.figures = figures
    this.#changed = changed
    this.#ancestors = ancestors
    this.#chat = owner ?? this
    this.imageVerdicts = owner?.imageVerdicts ?? new Map()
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
    figures.model = effort ? `${model.id} (${effort})` : model.id
    this.#changed()
    let hasOutput = false
    return {
      get ended() {
        return sink.ended
      },
      write: (output) => {
        hasOutput = true
        sink.write(output)
      },
      fail: (failure, usage) => {
        if (sink.ended) return
        if (usage) this.#count(usage, model)
        else if (mayCharge(model) && (hasOutput || CUT_SHORT.includes(failure.code))) this.openBill()({ unreported: 1 })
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
        if (purpose === 'compaction') this.#chat.figures.context = 'compacted'
        sink.finish(end)
      },
    }
  }

  /** A cost that is reported late still counts towards the turn and the day on which its bill was opened. */
  openBill(): Bill {
    const chat = this.#chat
    const ancestors = chat.#ancestors()
    const totals = [
      this.figures.turn,
      chat.figures.chat,
      (chat.figures.days[dayOf(Date.now())] ??= {}),
      ...ancestors.flatMap(({ figures }) => [figures.turn, figures.chat, figures.subagents]),
    ]
    return (spent) => {
      for (const total of totals) addTo(total, spent)
      for (const status of [chat, ...ancestors]) status.#changed()
    }
  }

  /** An agent with no history has been given this chat's. Returns the reason that is counted. */
  noteHandOver(kind: 'replay' | 'load', why: RebuildReason): ReplayReason {
    const { figures } = this
    const reason: ReplayReason = this.#hasSwitched ? 'backend' : why
    if (kind === 'load') figures.loads++
    else figures.replays[reason] = (figures.replays[reason] ?? 0) + 1
    figures.last = { kind, reason, at: Date.now() }
    this.#changed()
    return reason
  }

  /** Returns the size of the prompt. An agent's usage is an estimate with no cache in it, and its credits come apart. */
  #count(usage: Usage, { costOf }: UsableModel): number {
    const { outputTokens, cacheReadTokens = 0 } = usage
    const prompt = promptTokensOf(usage)
    if (costOf) {
      const dollars = costOf(usage)
      this.openBill()(dollars === undefined ? { unpriced: prompt + outputTokens } : { dollars })
      this.figures.cache.read += cacheReadTokens
      this.figures.cache.all += prompt
    }
    this.#chat.#changed()
    return prompt
  }
}
