/** Runs the `pool` chart of one backend, and holds the sessions that it has admitted. */
import { createActor } from 'xstate'
import { type PoolEvent, type Use, poolMachine } from '../../../machines/pool.ts'
import { transcriptsOf } from '../../actors/agent/transcripts.ts'
import type { Bridge } from '../../actors/bridge/server.ts'
import { RootActor } from '../../actors/root.ts'
import type { AgentBackend } from '../../backends/backend.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Limits } from '../../conversation/request.ts'
import { optionName, say } from '../../messages/text.ts'
import type { ChatStatus } from '../chat-status.ts'
import type { RunnerContext, Snapshot } from '../runner.ts'
import { Session } from './session.ts'

export function limitsOf({ settings, options: { requestTimeoutMs } }: Snapshot): Limits {
  const { settleMs, parkTimeoutMs, idleTimeoutMs } = settings
  return { settleMs, parkTimeoutMs, idleTimeoutMs, requestTimeoutMs }
}

export class Pool {
  readonly #context: RunnerContext
  readonly #bridge: Bridge
  readonly #root: RootActor<typeof poolMachine>
  readonly #sessions = new Map<string, Session>()
  /** Those that are disposed, and have yet to end. */
  readonly #leaving = new Set<Session>()
  readonly #closed = Promise.withResolvers<void>()

  constructor(context: RunnerContext, bridge: Bridge) {
    this.#context = context
    this.#bridge = bridge
    const id = `pool-${context.provider}`
    const root = (this.#root = new RootActor((options) => createActor(poolMachine, { ...options, id: 'pool' }), {
      inspect: context.watch(id, 'pool'),
      onEnd: (bug) => {
        if (bug !== undefined) context.reportCrash(id, 'pool', bug)
        this.#closed.resolve()
      },
    }))
    root.actor.on('pool.evicted', (evicted) => this.#sessions.get(evicted.id)?.evict())
    root.actor.on('pool.draining', () => {
      const closing = [...this.#sessions.values(), ...this.#leaving].map((session) => session.close())
      void Promise.all(closing).then(() => root.send({ type: 'host.drained' }))
    })
    root.actor.start()
  }

  find(id: string): Session | undefined {
    return this.#sessions.get(id)
  }

  /** The session, made if need be. Throws if the pool has no room. */
  admit(id: string, use: Exclude<Use, 'idle'>, status: ChatStatus, snapshot: Snapshot<AgentBackend>): Session {
    const { section } = this.#context
    if (!this.#root.actor.getSnapshot().matches('open')) {
      throw new Fault('TRANSPORT', say`The plugin is unloading. Send your message again.`)
    }
    if (!this.#offer({ type: 'host.asked', id, use, maxSessions: snapshot.options.maxSessions })) {
      throw new Fault(
        'RATE_LIMIT',
        say`Too many sessions are busy. Wait for one to finish, or raise ${optionName(`${section}.maxSessions`, say`Sessions kept warm`)}.`,
      )
    }
    const session = this.#sessions.get(id) ?? this.#create(id, use, status, snapshot)
    session.driver = snapshot.backend.driver
    return session
  }

  dispose(id: string): void {
    const session = this.#sessions.get(id)
    if (!session) return
    this.#sessions.delete(id)
    this.#leaving.add(session)
    void session.close().then(() => this.#leaving.delete(session))
    this.#offer({ type: 'session.left', id })
  }

  disposeAll(): void {
    for (const id of this.#sessions.keys()) this.dispose(id)
  }

  drain(): Promise<void> {
    this.#offer({ type: 'host.unloaded' })
    return this.#closed.promise
  }

  /** Sends the event only if it would change something, and returns whether it did. */
  #offer(event: PoolEvent): boolean {
    const taken = this.#root.actor.getSnapshot().can(event)
    if (taken) this.#root.send(event)
    return taken
  }

  #create(id: string, use: Use, status: ChatStatus, snapshot: Snapshot<AgentBackend>): Session {
    const { provider, settings, readImage, watch, note, reportCrash } = this.#context
    const scope = this.#context.scope.child()
    const imageStore = { read: readImage, verdicts: status.imageVerdicts }
    const openTranscript = use === 'side' ? undefined : transcriptsOf(settings, provider, id)
    // Not while it is being made, when it is cold; nor once it is disposed, when a new one may have its id.
    let session: Session | undefined = undefined
    const isCurrent = (): boolean => session !== undefined && this.#sessions.get(id) === session
    session = new Session({
      scope,
      status,
      driver: snapshot.backend.driver,
      agent: { bridge: this.#bridge, imageStore, openTranscript },
      limits: limitsOf(snapshot),
      inspect: watch(id, 'session'),
      onChange: (state) => isCurrent() && (status.isRunning = state !== 'cold'),
      onRest: (how) => isCurrent() && this.#offer({ type: `session.${how}`, id }),
      onAdopt: (detail) => note(id, 'chat.adopted', detail),
      onEnd: (bug) => {
        if (isCurrent()) this.dispose(id)
        if (bug !== undefined) reportCrash(id, 'session', bug)
      },
    })
    this.#sessions.set(id, session)
    return session
  }
}
