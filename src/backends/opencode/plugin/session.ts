/** One OpenCode session, which makes at most one model request. */
import { randomUUID } from 'node:crypto'
import { abortable } from '../../../system/scope.ts'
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
  readonly model: GatewayRequest['model']
  /** The text of its prompt, which never reaches the model. */
  readonly ticket: string = randomUUID()
  /** Whether OpenCode has been given the request's content. */
  isFilled = false
  readonly #exchange: Exchange
  readonly #reply: ReplyReader
  readonly #end = Promise.withResolvers<Finished | Failed>()
  /** Events before the one that quotes the ticket may be late ones of an earlier session with the same id. */
  #hasBegun = false

  constructor(id: string, exchange: Exchange) {
    const { request, send } = exchange
    this.id = id
    this.model = request.model
    this.#exchange = exchange
    this.#reply = new ReplyReader(send)
    // The relay awaits the end only after it has sent the prompt.
    this.#end.promise.catch(() => {})
  }

  /** The end of the reply. It rejects when DSH hangs up. */
  get end(): Promise<Finished | Failed> {
    return abortable(this.#exchange.hungUp, this.#end.promise)
  }

  /** Fills in OpenCode's first request. After a tool call or a cut-off reply, OpenCode tries another, which is refused. */
  fillOnce(draft: RequestDraft, fill: (request: GatewayRequest) => void): void {
    const { request, hungUp } = this.#exchange
    if (this.isFilled || hungUp.aborted || draft.messages[0]?.content[0]?.text !== this.ticket) refuse()
    fill(request)
    this.isFilled = true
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
      this.#exchange.send({ type })
    }
    report('keptAlive')
    const isChat = response.ok && new URL(request.url).pathname.endsWith('/chat/completions')
    const stream = isChat && this.#exchange.request.repairsStream ? repairing(report) : watching(response, report)
    return new Response(response.body?.pipeThrough(stream), response)
  }
}
