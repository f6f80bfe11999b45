/** One backend as a DSH provider: its models, and its sessions under the pool's rule. */
import { randomUUID } from 'node:crypto'
import { type Actor, createActor } from 'xstate'
import { type PoolEvent, poolMachine } from '../../machines/pool.ts'
import { agentActor } from '../actors/agent.ts'
import { unless, within } from '../actors/scope.ts'
import type { Backend } from '../backends/backend.ts'
import type { Model } from '../backends/catalog.ts'
import type { Registration } from '../backends/registry.ts'
import { problemsOf } from '../config/check.ts'
import { Fault } from '../conversation/failure.ts'
import type { LaunchKey, Limits } from '../conversation/request.ts'
import { Account } from './account.ts'
import type { Chunk, Options } from './dsh.ts'
import { LaunchKeys } from './launch-keys.ts'
import { normalise } from './normalise.ts'
import type { Runtime } from './runtime.ts'
import { Session } from './session.ts'

/** DSH's picker waits for every provider, so a first download must not hold it up. */
const PICKER_WAIT_MS = 20_000

export class Provider {
  readonly registration: Registration
  readonly backend: Backend
  readonly #runtime: Runtime
  readonly #pool: Actor<typeof poolMachine>
  readonly #sessions = new Map<string, Session>()
  readonly #keys: LaunchKeys

  constructor(runtime: Runtime, registration: Registration, backend: Backend) {
    this.#runtime = runtime
    this.registration = registration
    this.backend = backend
    this.#keys = new LaunchKeys(registration.provider, () => runtime.settings().dataDir)
    const record = runtime.recorder.watch(`pool-${registration.provider}`, registration.provider)
    this.#pool = createActor(poolMachine, { id: 'pool', inspect: (event) => runtime.shielded(() => record(event)) })
    this.#pool.subscribe({ error: runtime.log.bug })
    this.#pool.on('pool.evicted', ({ id }) => runtime.shielded(() => this.#sessions.get(id)?.evict()))
    this.#pool.on('pool.draining', () => {
      const closing = [...this.#sessions.values()].map((session) => session.close())
      void Promise.all(closing).then(() => this.#pool.send({ type: 'host.drained' }))
    })
    this.#pool.start()
  }

  get agents(): number {
    return this.#pool.getSnapshot().context.seats.length
  }

  models(): Promise<Model[]> {
    const late = new Fault(
      'TIMEOUT',
      `${this.registration.name} is still being set up. Open the list again in a minute.`,
    )
    return within(PICKER_WAIT_MS, late, this.backend.models())
  }

  async model(id: string): Promise<Model & { listed: boolean }> {
    const problems = problemsOf(this.#runtime.checked(), this.registration.section).map(({ message }) => message)
    if (problems.length > 0)
      throw new Fault('INVALID_CONFIG', `Fix the llm-local-agents settings: ${problems.join(' ')}`)
    return this.backend.model(id)
  }

  async *stream(options: Options): AsyncIterable<Chunk> {
    const { sessionId, purpose, signal } = options
    const { messages, ...asked } = normalise(options)
    const model = await unless(signal ?? this.#runtime.scope.signal, this.model(options.model))
    // Another backend's agent for this session is about to fall behind, so it is of no more use.
    if (sessionId !== undefined && !purpose) await this.#runtime.disposeSession(sessionId, this.registration)
    signal?.throwIfAborted()
    const key = this.#keyFor(model, { ...asked, cwd: this.#runtime.cwdOf(sessionId) })

    // A second step of one session at the same time cannot be a continuation of the first.
    const isMain = sessionId !== undefined && !purpose && !this.#sessions.get(sessionId)?.hasOpenStep
    const id = isMain ? sessionId : `${purpose ?? 'one-shot'}-${randomUUID().slice(0, 8)}`
    if (!this.#admit(id, isMain ? 'busy' : 'side')) {
      const why = this.#pool.getSnapshot().matches('open')
        ? `Too many sessions are busy; raise ${this.registration.section}.maxSessions.`
        : 'The plugin is unloading.'
      throw new Fault('RATE_LIMIT', why)
    }
    const owner = sessionId === undefined ? undefined : this.#runtime.accountOf(sessionId)
    const account = isMain && owner ? owner : new Account(owner)
    account.backend = this.registration.name
    account.model = [key.model, key.effort].filter(Boolean).join(', effort ')

    const session = this.#sessions.get(id) ?? this.#open(id, account)
    const step = session.request(
      { key, messages, listed: model.listed, limits: this.#limits() },
      model.contextWindow,
      signal,
    )
    if (isMain && this.#wantsPrewarm() && !this.#runtime.isSubagent(id)) this.#keys.remember(key)
    try {
      yield* step.read(signal)
    } finally {
      if (!step.ended) session.abort()
      if (!isMain) void session.close()
    }
  }

  /** Starts an agent for a chat that DSH has opened. It sends no prompt. */
  async prewarm(id: string, modelId: string, effort: string | undefined): Promise<void> {
    if (!this.#wantsPrewarm()) return
    const model = await this.model(modelId)
    const cwd = this.#runtime.cwdOf(id)
    const blank = this.backend.sharesProcess ? { system: '', tools: [], effort: undefined } : undefined
    const guess = this.#keys.recall(cwd, modelId) ?? blank
    if (!guess || this.#sessions.get(id)?.isCold === false || !this.#admit(id, 'spare')) return
    const session = this.#sessions.get(id) ?? this.#open(id, this.#runtime.accountOf(id))
    session.prewarm(this.#keyFor(model, { ...guess, effort: effort ?? guess.effort, cwd }))
  }

  dispose(id: string): void {
    const session = this.#sessions.get(id)
    if (!session) return
    this.#sessions.delete(id)
    void session.close()
    this.#tellPool({ type: 'session.left', id })
  }

  disposeAll(): void {
    for (const id of this.#sessions.keys()) this.dispose(id)
  }

  close(): Promise<void> {
    return new Promise((closed) => {
      this.#pool.subscribe({ complete: closed, error: () => closed() })
      this.#pool.send({ type: 'host.unloaded' })
    })
  }

  #tellPool(event: PoolEvent): void {
    if (this.#pool.getSnapshot().can(event)) this.#pool.send(event)
  }

  #wantsPrewarm(): boolean {
    return this.#runtime.settings().prewarm
  }

  #keyFor({ id, seesImages }: Model, asked: Pick<LaunchKey, 'effort' | 'system' | 'tools' | 'cwd'>): LaunchKey {
    return { ...asked, model: id, seesImages, setup: this.backend.setup() }
  }

  #limits(): Limits {
    const settings = this.#runtime.settings()
    const { settleMs, parkTimeoutMs, idleTimeoutMs } = settings
    return {
      settleMs,
      parkTimeoutMs,
      idleTimeoutMs,
      requestTimeoutMs: settings[this.registration.section].requestTimeoutMs,
    }
  }

  #admit(id: string, use: 'busy' | 'side' | 'spare'): boolean {
    const { maxSessions } = this.#runtime.settings()[this.registration.section]
    const asked: PoolEvent = { type: 'host.asked', id, use, maxSessions }
    const admitted = this.#pool.getSnapshot().can(asked)
    if (admitted) this.#pool.send(asked)
    return admitted
  }

  #open(id: string, account: Account): Session {
    const { bridge, readImage, recorder } = this.#runtime
    const scope = this.#runtime.scope.child()
    const isCurrent = (): boolean => this.#sessions.get(id) === session
    const session: Session = new Session({
      scope,
      account,
      agent: agentActor({
        driver: this.backend,
        bridge,
        imageStore: { read: readImage, verdicts: account.imageVerdicts },
        scope,
      }),
      limits: this.#limits(),
      inspect: recorder.watch(id, this.registration.provider),
      onChange: (state, plan) => isCurrent() && account.observe(state, plan),
      onRest: (how) => isCurrent() && this.#tellPool({ type: `session.${how}`, id }),
      onEnd: (bug) => {
        if (isCurrent()) this.dispose(id)
        if (bug !== undefined) this.#runtime.reportCrash(id, bug)
      },
    })
    this.#sessions.set(id, session)
    return session.start()
  }
}
