/** What is known of a DSH session beyond the life of its agent. Most of it is for `/agents`. */
import type { StateValue } from 'xstate'
import type { ImageStore } from '../conversation/images.ts'
import type { RebuildReason } from '../conversation/plan.ts'

export class ChatStatus {
  backend = ''
  model = ''
  state: StateValue = 'cold'
  context: { used: number; window: number } | undefined
  credits: { turn: number; session: number } | undefined
  /** The last time that an agent was given the history (`rebuild`), loaded it, or changed its model in place. */
  rebuild: { kind: 'rebuild' | 'load' | 'retune'; reason: RebuildReason; at: Date } | undefined
  readonly imageVerdicts: ImageStore['verdicts']
  readonly #parent: ChatStatus | undefined

  /** A side request has a status of its own, whose credits count towards its session's total. */
  constructor(parent?: ChatStatus) {
    this.#parent = parent
    this.imageVerdicts = parent?.imageVerdicts ?? new Map()
  }

  charge(credits: number): void {
    const payer = this.#parent ?? this
    const { turn = 0, session = 0 } = payer.credits ?? {}
    payer.credits = { turn: this.#parent ? turn : credits, session: session + credits }
  }
}

const MAX_CHATS = 1000

/** The status of the most recently used chats. */
export class ChatStatuses {
  readonly #statuses = new Map<string, ChatStatus>()

  of(sessionId: string): ChatStatus {
    const status = this.#statuses.get(sessionId) ?? new ChatStatus()
    this.#statuses.delete(sessionId)
    this.#statuses.set(sessionId, status)
    const [oldest] = this.#statuses.keys()
    if (oldest && this.#statuses.size > MAX_CHATS) this.#statuses.delete(oldest)
    return status
  }
}
