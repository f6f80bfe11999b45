/** One OpenCode session, which makes at most one model request. It can be opened before that request is known. */
import { randomUUID } from 'node:crypto'
import type { RequestDraft } from './opencode.ts'
import type { Failed, Finished, GatewayEvent, GatewayRequest } from './protocol.ts'
import { ReplyReader } from './reply.ts'
import { type SignOfLife, repairing, watching } from './streams.ts'

export interface Exchange {
  request: GatewayRequest
  send: (event: GatewayEvent) => void
  hungUp: AbortSignal
}

const PROGRESS_INTERVAL_MS = 100

export function refuse(): never {
  throw new Error('Only DSH makes model requests here')
}

export class OpenCodeSession {
  readonly id: string
  /** What OpenCode has settled for it by the time it asks for the request's content. */
  readonly key: string
  /** The text of its prompt, which never reaches the model. */
  readonly ticket: string = randomUUID()
  readonly #reply = new ReplyReader((event) => this.#exchange?.send(event))
  readonly #asked = Promise.withResolvers<Exchange | undefined>()
  readonly #end = Promise.withResolvers<Finished | Failed>()
  #exchange: Exchange | undefined
  /** Events before the one that quotes the ticket may be late ones of an earlier session with the same id. */
  #hasBegun = false
  #draft: 'none' | 'held' | 'filled' = 'none'
  #hasEnded = false

  constructor(id: string, key: string) {
    this.id = id
    this.key = key
    const note = (): boolean => (this.#hasEnded = true)
    this.#end.promise.then(note, note)
  }

  get hasEnded(): boolean {
    return this.#hasEnded
  }

  get isFilled(): boolean {
    return this.#draft === 'filled'
  }

  get model(): GatewayRequest['model'] | undefined {
    return this.#exchange?.request.model
  }

  /** Lets the model request go, and gives the end of its reply. */
  ask(exchange: Exchange): Promise<Finished | Failed> {
    exchange.hungUp.throwIfAborted()
    exchange.hungUp.addEventListener('abort', () => this.#end.reject(exchange.hungUp.reason))
    this.#asked.resolve((this.#exchange = exchange))
    return this.#end.promise
  }

  /** Refuses a draft that is still held. */
  abandon(): void {
    this.#asked.resolve(undefined)
  }

  /** Holds OpenCode's draft until there is a request. After a tool call or a cut-off reply, OpenCode brings another. */
  async fillOnce(draft: RequestDraft, fill: (request: GatewayRequest) => void): Promise<void> {
    if (this.#draft !== 'none' || draft.messages[0]?.content[0]?.text !== this.ticket) refuse()
    this.#draft = 'held'
    const exchange = await this.#asked.promise
    if (!exchange || exchange.hungUp.aborted) refuse()
    fill(exchange.request)
    this.#draft = 'filled'
  }

  hear(type: string, data: unknown): void {
    if (!(this.#hasBegun ||= JSON.stringify(data).includes(this.ticket))) return
    try {
      const end = this.#reply.read(type, data)
      if (end) this.#end.resolve(end)
    } catch (error) {
      this.#end.reject(error)
    }
  }

  /** OpenCode has no event for arguments that are streaming, or for a provider's keep-alive. */
  watch(request: Request, response: Response): Response {
    const reportedAt = { progressed: -Infinity, keptAlive: -Infinity }
    const report = (type: SignOfLife): void => {
      if (performance.now() - reportedAt[type] < PROGRESS_INTERVAL_MS) return
      reportedAt[type] = performance.now()
      this.#exchange?.send({ type })
    }
    report('keptAlive')
    const isChat = response.ok && new URL(request.url).pathname.endsWith('/chat/completions')
    const stream = isChat && this.#exchange?.request.repairsStream ? repairing(report) : watching(response, report)
    return new Response(response.body?.pipeThrough(stream), response)
  }
}
