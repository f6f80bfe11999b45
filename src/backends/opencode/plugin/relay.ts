/** Makes each of DSH's requests as one model request, in an OpenCode session that is deleted after it. */
import { randomUUID } from 'node:crypto'
import * as z from 'zod/mini'
import { messageOf } from '../../../conversation/failure.ts'
import { Content } from './content.ts'
import type { Models } from './models.ts'
import type { OpenCode, RequestDraft } from './opencode.ts'
import { AGENT, type Failed, type Finished, TITLE_VARIABLE } from './protocol.ts'
import { type Exchange, OpenCodeSession, refuse } from './session.ts'

const inSession = z.object({ sessionID: z.string() })

export class Relay {
  readonly #opencode: OpenCode
  readonly #models: Models
  readonly #content: Content
  readonly #sessions = new Map<string, OpenCodeSession>()
  /** For each session id, the end of the work that is queued on it. */
  readonly #queues = new Map<string, Promise<void>>()
  readonly #metadataKeys = new Map<string, string>()

  constructor(opencode: OpenCode, models: Models) {
    this.#opencode = opencode
    this.#models = models
    this.#content = new Content(opencode)
  }

  async attach(): Promise<void> {
    const { session } = this.#opencode
    const find = ({ sessionID }: { sessionID: string }): OpenCodeSession => this.#sessions.get(sessionID) ?? refuse()
    await session.hook('context', (draft) =>
      find(draft).fillOnce(draft, (request) => this.#content.fill(draft, request)),
    )
    // In case an OpenCode stops waiting for that hook.
    await session.hook('http.request', (event) => find(event).isFilled || refuse())
    await session.hook('http.response', (event) => (event.response = find(event).watch(event.request, event.response)))
    await session.hook('generate', (draft) => this.#noteMetadataKey(draft))
    await session.hook('title', refuse)
    await session.hook('compaction', refuse)
    await session.hook('retry', (event) => (event.decision = { retry: false }))
    await this.#content.registerSlots()
  }

  async followEvents(): Promise<void> {
    for await (const { type, data } of this.#opencode.event.subscribe()) {
      this.#sessions.get(inSession.safeParse(data).data?.sessionID ?? '')?.hear(type, data)
    }
  }

  /** Resolves when the reply has been sent and its session deleted. */
  run(exchange: Exchange): Promise<void> {
    exchange.send({ type: 'accepted' })
    return this.#enqueue(exchange.request.sessionID, () => this.#answer(exchange))
  }

  /** Waits until the sessions of the requests now under way are deleted, and returns how many requests there were. */
  async idle(): Promise<number> {
    return (await Promise.all(this.#queues.values())).length
  }

  async #enqueue(id: string, work: () => Promise<void>): Promise<void> {
    const done = (this.#queues.get(id) ?? Promise.resolve()).then(work)
    this.#queues.set(id, done)
    await done
    if (this.#queues.get(id) === done) this.#queues.delete(id)
  }

  /** Never rejects. */
  async #answer(exchange: Exchange): Promise<void> {
    const { request, send, hungUp } = exchange
    let session: OpenCodeSession | undefined
    let end: Finished | Failed
    try {
      await this.#models.prepareFor(request)
      const files = await this.#content.prepare(request)
      hungUp.throwIfAborted()
      session = await this.#create(request.sessionID, exchange)
      await this.#opencode.session.prompt({ sessionID: session.id, text: session.ticket, files })
      end = await this.#withMetadataKey(session, await session.end)
    } catch (error) {
      // Until the model has been asked, a second try costs nothing.
      const type = session?.isFilled ? 'gateway.unreadable' : 'gateway'
      end = { type: 'failed', error: { type, message: messageOf(error) } }
    }
    send(end)
    if (session) await this.#close(session)
  }

  async #create(id: string, exchange: Exchange): Promise<OpenCodeSession> {
    const title = process.env[TITLE_VARIABLE] ?? ''
    const created = await this.#opencode.session.create({ id, title, agent: AGENT, model: exchange.request.model })
    // Processes with one login share a database. Another process has a session with this id, and we must not delete it.
    if (created.title !== title) return this.#create(`ses_${randomUUID()}`, exchange)
    const session = new OpenCodeSession(id, exchange)
    this.#sessions.set(id, session)
    return session
  }

  /** A session that is left behind is swept at the next start. */
  async #close(session: OpenCodeSession): Promise<void> {
    const sessionID = session.id
    this.#sessions.delete(sessionID)
    await this.#opencode.session.interrupt({ sessionID }).catch(() => {})
    await this.#opencode.session.remove({ sessionID }).catch(() => {})
  }

  /**
   * Events give `native` data without the key that it must come back under, which depends on the provider's package.
   * OpenCode shows the key in the draft of a further request, so the first such reply of a model asks for a draft.
   */
  async #withMetadataKey({ id, model }: OpenCodeSession, end: Finished | Failed): Promise<Finished | Failed> {
    if (end.type === 'failed' || !end.parts.some(({ native }) => native)) return end
    const name = `${model.providerID}/${model.id}`
    if (!this.#metadataKeys.has(name)) {
      await this.#opencode.session.generate({ sessionID: id, prompt: name }).catch(() => {}) // Our hook refuses it.
    }
    return { ...end, metadataKey: this.#metadataKeys.get(name) }
  }

  #noteMetadataKey({ sessionID, messages }: RequestDraft): never {
    const model = this.#sessions.get(sessionID)?.model
    const [key] = messages.flatMap(({ content }) => content.flatMap((part) => Object.keys(part.providerMetadata ?? {})))
    if (model && key) this.#metadataKeys.set(`${model.providerID}/${model.id}`, key)
    refuse()
  }
}
