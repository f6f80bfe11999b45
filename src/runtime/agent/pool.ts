/** One backend's sessions, under the rule of its pool machine. */
import { type Actor, createActor } from 'xstate'
import { type PoolEvent, type Use, poolMachine } from '../../../machines/pool.ts'
import { agentActor } from '../../actors/agent/actor.ts'
import type { Driver } from '../../actors/agent/driver.ts'
import type { BackendDefinition } from '../../backends/registry.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Limits } from '../../conversation/request.ts'
import type { ChatStatus } from '../chat-status.ts'
import type { Runtime } from '../runtime.ts'
import { Session } from './session.ts'

export class Sessions {
  readonly #runtime: Runtime
  readonly #registration: BackendDefinition
  readonly #driver: Driver
  readonly #pool: Actor<typeof poolMachine>
  readonly #open = new Map<string, Session>()

  constructor(runtime: Runtime, registration: BackendDefinition, driver: Driver) {
    this.#runtime = runtime
    this.#registration = registration
    this.#driver = driver
    const record = runtime.recorder.watch(`pool-${registration.provider}`, registration.provider)
    this.#pool = createActor(poolMachine, { id: 'pool', inspect: (event) => runtime.shielded(() => record(event)) })
    this.#pool.subscribe({ error: runtime.log.bug })
    this.#pool.on('pool.evicted', ({ id }) => runtime.shielded(() => this.#open.get(id)?.evict()))
    this.#pool.on('pool.draining', () => {
      const closing = [...this.#open.values()].map((session) => session.close())
      void Promise.all(closing).then(() => this.#pool.send({ type: 'host.drained' }))
    })
    this.#pool.start()
  }

  get agents(): number {
    return this.#pool.getSnapshot().context.seats.length
  }

  get limits(): Limits {
    const settings = this.#runtime.settings()
    const { settleMs, parkTimeoutMs, idleTimeoutMs } = settings
    const { requestTimeoutMs } = settings[this.#registration.section]
    return { settleMs, parkTimeoutMs, idleTimeoutMs, requestTimeoutMs }
  }

  find(id: string): Session | undefined {
    return this.#open.get(id)
  }

  /** The session, made if need be. Throws if the pool has no room. */
  admit(id: string, use: Exclude<Use, 'idle'>, account: ChatStatus): Session {
    const { section } = this.#registration
    if (!this.#pool.getSnapshot().matches('open')) throw new Fault('TRANSPORT', 'The plugin is unloading.')
    if (!this.#tellPool({ type: 'host.asked', id, use, maxSessions: this.#runtime.settings()[section].maxSessions })) {
      throw new Fault('RATE_LIMIT', `Too many sessions are busy; raise ${section}.maxSessions.`)
    }
    return this.#open.get(id) ?? this.#create(id, account)
  }

  dispose(id: string): void {
    const session = this.#open.get(id)
    if (!session) return
    this.#open.delete(id)
    void session.close()
    this.#tellPool({ type: 'session.left', id })
  }

  disposeAll(): void {
    for (const id of this.#open.keys()) this.dispose(id)
  }

  drain(): Promise<void> {
    return new Promise((drained) => {
      this.#pool.subscribe({ complete: drained, error: () => drained() })
      this.#tellPool({ type: 'host.unloaded' })
    })
  }

  /** Returns whether the pool took the event. */
  #tellPool(event: PoolEvent): boolean {
    const takes = this.#pool.getSnapshot().can(event)
    if (takes) this.#pool.send(event)
    return takes
  }

  #create(id: string, account: ChatStatus): Session {
    const { bridge, readImage, recorder } = this.#runtime
    const scope = this.#runtime.scope.child()
    const imageStore = { read: readImage, verdicts: account.imageVerdicts }
    // A disposed session goes on closing, while a new one may already have its id.
    const isCurrent = (): boolean => this.#open.get(id) === session
    const session: Session = new Session({
      scope,
      account,
      agent: agentActor({ driver: this.#driver, bridge, imageStore, scope }),
      limits: this.limits,
      inspect: recorder.watch(id, this.#registration.provider),
      onChange: (state, plan) => isCurrent() && account.observe(state, plan),
      onRest: (how) => isCurrent() && this.#tellPool({ type: `session.${how}`, id }),
      onEnd: (bug) => {
        if (isCurrent()) this.dispose(id)
        if (bug !== undefined) this.#runtime.reportCrash(id, bug)
      },
    })
    this.#open.set(id, session)
    return session.start()
  }
}
