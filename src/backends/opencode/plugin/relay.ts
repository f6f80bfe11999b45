/** Makes each of DSH's requests as one model request, in an OpenCode session that lives only that long. */
import { randomUUID } from 'node:crypto'
import * as z from 'zod/mini'
import { messageOf } from '../../../conversation/failure.ts'
import { Content } from './content.ts'
import type { Models } from './models.ts'
import type { OpenCode, RequestDraft } from './opencode.ts'
import {
  AGENT,
  type Failed,
  type Finished,
  type GatewayEvent,
  type GatewayRequest,
  TITLE_VARIABLE,
} from './protocol.ts'
import { ReplyReader } from './reply.ts'

type Send = (event: GatewayEvent) => void

interface Exchange {
  request: GatewayRequest
  send: Send
  reply: ReplyReader
  end: PromiseWithResolvers<Finished | Failed>
  /** The text of the session's prompt, until its one model request has been made. It never reaches the model. */
  ticket: string | undefined
  /** Events before `session.created` are late ones of an earlier session with the same id. */
  created: boolean
}

const inSession = z.object({ sessionID: z.string() })

const PROGRESS_INTERVAL_MS = 100

function refuse(): never {
  throw new Error('Only DSH makes model requests here')
}

export class Relay {
  readonly #opencode: OpenCode
  readonly #models: Models
  readonly #content: Content
  readonly #exchanges = new Map<string, Exchange>()
  /** For each session id in use, when its last session will have been deleted. */
  readonly #freed = new Map<string, Promise<void>>()
  readonly #metadataKeys = new Map<string, string>()

  constructor(opencode: OpenCode, models: Models) {
    this.#opencode = opencode
    this.#models = models
    this.#content = new Content(opencode)
  }

  async attach(): Promise<void> {
    const { session } = this.#opencode
    await session.hook('context', (draft) => this.#allowOnce(draft))
    await session.hook('generate', (draft) => this.#noteMetadataKey(draft))
    await session.hook('title', refuse)
    await session.hook('compaction', refuse)
    await session.hook('retry', (event) => (event.decision = { retry: false }))
    await session.hook('http.response', (event) => (event.response = this.#watch(event.sessionID, event.response)))
    await this.#content.registerSlots()
  }

  async followEvents(): Promise<void> {
    for await (const { type, data } of this.#opencode.event.subscribe()) {
      const exchange = this.#exchanges.get(inSession.safeParse(data).data?.sessionID ?? '')
      if (!exchange || !(exchange.created ||= type === 'session.created')) continue
      try {
        const end = exchange.reply.read(type, data)
        if (end) exchange.end.resolve(end)
      } catch (error) {
        exchange.end.reject(error)
      }
    }
  }

  /** Resolves when the reply has been sent and its session deleted. */
  async run(request: GatewayRequest, send: Send, hungUp: AbortSignal): Promise<void> {
    const { sessionID } = request
    send({ type: 'accepted' })
    const freed = (this.#freed.get(sessionID) ?? Promise.resolve()).then(() => this.#exchange(request, send, hungUp))
    this.#freed.set(sessionID, freed)
    await freed
    if (this.#freed.get(sessionID) === freed) this.#freed.delete(sessionID)
  }

  /** Resolves, to their number, when the sessions that exist now have been deleted. */
  async idle(): Promise<number> {
    return (await Promise.all(this.#freed.values())).length
  }

  /** Never rejects. */
  async #exchange(request: GatewayRequest, send: Send, hungUp: AbortSignal): Promise<void> {
    const { session } = this.#opencode
    const title = process.env[TITLE_VARIABLE] ?? ''
    const { sessionID, model } = request
    const ticket = randomUUID()
    const end: Exchange['end'] = Promise.withResolvers()
    const exchange: Exchange = { request, send, reply: new ReplyReader(send), end, ticket, created: false }
    end.promise.catch(() => {}) // It is awaited only once the prompt has been taken.
    hungUp.addEventListener('abort', () => {
      exchange.ticket = undefined
      end.reject(hungUp.reason)
    })
    this.#exchanges.set(sessionID, exchange)
    try {
      await this.#models.prepareFor(request)
      const files = await this.#content.prepare(request)
      hungUp.throwIfAborted()
      const created = await session.create({ id: sessionID, title, agent: AGENT, model })
      // Processes with one login share a database. Another has a session of this id there, which must be left alone.
      if (created.title !== title) {
        this.#exchanges.delete(sessionID)
        return await this.#exchange({ ...request, sessionID: `ses_${randomUUID()}` }, send, hungUp)
      }
      await session.prompt({ sessionID, text: ticket, files })
      send(await this.#withMetadataKey(request, await end.promise))
    } catch (error) {
      send({ type: 'failed', error: { type: 'gateway', message: messageOf(error) } })
    }
    this.#exchanges.delete(sessionID)
    // A session that is left behind is swept at the next start.
    await session.interrupt({ sessionID }).catch(() => {})
    await session.remove({ sessionID }).catch(() => {})
  }

  /** After a tool call or a cut-off reply, OpenCode comes here again for a further request. */
  #allowOnce(draft: RequestDraft): void {
    const exchange = this.#exchanges.get(draft.sessionID)
    if (!exchange?.ticket || draft.messages[0]?.content[0]?.text !== exchange.ticket) refuse()
    exchange.ticket = undefined
    this.#content.fill(draft, exchange.request)
  }

  /** OpenCode has no event for arguments that are streaming, or for a provider's keep-alive. */
  #watch(sessionID: string, response: Response): Response {
    const send = this.#exchanges.get(sessionID)?.send
    let reportedAt = -Infinity
    function report(): void {
      if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return
      reportedAt = performance.now()
      send?.({ type: 'progressed' })
    }
    report()
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        report()
        stream.enqueue(chunk)
      },
    })
    return new Response(response.body?.pipeThrough(watcher), response)
  }

  /**
   * Events give `native` data without the key that it must come back under, which depends on the provider's package.
   * OpenCode shows the key in the draft of a further request, so the first such reply of a model asks for a draft.
   */
  async #withMetadataKey({ sessionID, model }: GatewayRequest, end: Finished | Failed): Promise<Finished | Failed> {
    if (end.type === 'failed' || !end.parts.some(({ native }) => native)) return end
    const name = `${model.providerID}/${model.id}`
    if (!this.#metadataKeys.has(name)) {
      await this.#opencode.session.generate({ sessionID, prompt: name }).catch(() => {}) // Our hook refuses it.
    }
    return { ...end, metadataKey: this.#metadataKeys.get(name) }
  }

  #noteMetadataKey({ sessionID, messages }: RequestDraft): never {
    const model = this.#exchanges.get(sessionID)?.request.model
    const [key] = messages.flatMap(({ content }) => content.flatMap((part) => Object.keys(part.providerMetadata ?? {})))
    if (model && key) this.#metadataKeys.set(`${model.providerID}/${model.id}`, key)
    refuse()
  }
}
