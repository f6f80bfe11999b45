/** Makes each of DSH's requests as one model request, in an OpenCode session that is deleted after it. */
import { randomUUID } from 'node:crypto'
import * as z from 'zod/mini'
import { messageOf } from '../../../conversation/failure.ts'
import { Content } from './content.ts'
import type { Models } from './models.ts'
import type { OpenCode, RequestDraft } from './opencode.ts'
import { AGENT, type Failed, type Finished, type GatewayRequest, IN_MEMORY, TITLE_VARIABLE } from './protocol.ts'
import { type Exchange, OpenCodeSession, refuse } from './session.ts'

const inSession = z.object({ sessionID: z.string() })

/**
 * Over half of OpenCode's time for a request comes before it asks for the content, so a chat's next session is taken
 * that far while DSH runs the tools. Not with a database on disk: a login's token could expire meanwhile, and the
 * user's own OpenCode would show the session as running.
 */
const MAX_SPARES = process.env.OPENCODE_DB === IN_MEMORY ? 16 : 0

export class Relay {
  readonly #opencode: OpenCode
  readonly #models: Models
  readonly #content: Content
  readonly #sessions = new Map<string, OpenCodeSession>()
  /** The sessions that wait for their chat's next request, oldest first. */
  readonly #spares = new Set<OpenCodeSession>()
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

  /** Resolves, to their number, when the requests that are under way now have had their sessions deleted. */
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
      hungUp.throwIfAborted()
      session = await this.#sessionFor(request)
      end = await this.#withMetadataKey(session, await session.ask(exchange))
    } catch (error) {
      // Until the model has been asked, a second try costs nothing.
      const type = session?.isFilled ? 'gateway.unreadable' : 'gateway'
      end = { type: 'failed', error: { type, message: messageOf(error) } }
    }
    send(end)
    if (session) await this.#close(session)
    // A title has no tools, and no request follows it.
    if (end.type === 'finished' && request.tools.length > 0 && MAX_SPARES > 0) await this.#openSpare(request)
  }

  async #openSpare(last: GatewayRequest): Promise<void> {
    const spare = await this.#sessionFor(last).catch(() => undefined) // The next request tries again.
    if (spare) this.#spares.add(spare)
    for (const old of [...this.#spares].slice(0, -MAX_SPARES)) {
      void this.#enqueue(old.id, async () => {
        if (this.#spares.has(old)) await this.#close(old)
      })
    }
  }

  /** The chat's spare if that fits, or else a new session. */
  async #sessionFor(request: GatewayRequest): Promise<OpenCodeSession> {
    const { sessionID, model, served } = request
    await this.#models.prepareFor(request)
    const { slots, files } = await this.#content.prepare(request)
    const key = JSON.stringify([model, served, slots, files])
    const spare = this.#sessions.get(sessionID)
    if (spare && this.#spares.delete(spare)) {
      if (spare.key === key && !spare.hasEnded) return spare
      await this.#close(spare)
    }
    return this.#open(new OpenCodeSession(sessionID, key), model, files)
  }

  async #open(
    session: OpenCodeSession,
    model: GatewayRequest['model'],
    files: { uri: string }[],
  ): Promise<OpenCodeSession> {
    const { id, key, ticket } = session
    const title = process.env[TITLE_VARIABLE] ?? ''
    this.#sessions.set(id, session)
    try {
      if ((await this.#opencode.session.create({ id, title, agent: AGENT, model })).title === title) {
        await this.#opencode.session.prompt({ sessionID: id, text: ticket, files })
        return session
      }
    } catch (error) {
      await this.#close(session)
      throw error
    }
    // Processes with one login share a database. Another has a session of this id there, which must be left alone.
    this.#sessions.delete(id)
    return this.#open(new OpenCodeSession(`ses_${randomUUID()}`, key), model, files)
  }

  /** A session that is left behind is swept at the next start. */
  async #close(session: OpenCodeSession): Promise<void> {
    const sessionID = session.id
    this.#sessions.delete(sessionID)
    this.#spares.delete(session)
    session.abandon()
    await this.#opencode.session.interrupt({ sessionID }).catch(() => {})
    await this.#opencode.session.remove({ sessionID }).catch(() => {})
  }

  /**
   * Events give `native` data without the key that it must come back under, which depends on the provider's package.
   * OpenCode shows the key in the draft of a further request, so the first such reply of a model asks for a draft.
   */
  async #withMetadataKey({ id, model }: OpenCodeSession, end: Finished | Failed): Promise<Finished | Failed> {
    if (!model || end.type === 'failed' || !end.parts.some(({ native }) => native)) return end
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
