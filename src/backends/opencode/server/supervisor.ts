/** Runs the `server` chart: one server takes new requests, while any that it replaced finish theirs. */
import { createActor } from 'xstate'
import type { Admission, Client, ServerLimits } from '../../../../machines/server-setup.ts'
import { serverMachine } from '../../../../machines/server.ts'
import { RootActor } from '../../../actors/root.ts'
import { Fault, failureOf } from '../../../conversation/failure.ts'
import { setupOf } from './home.ts'
import type { ServerAddress } from './http.ts'
import type { OpenCodeEnvironment } from '../config/options.ts'
import { OpenCodeProcess } from './process.ts'
import type { Programs } from './program.ts'

/** A client's place at one server. */
export interface Place {
  /** Our plugin's address. Call it once the client has been admitted. */
  gateway(): ServerAddress
  replaceServer(): void
}

interface Server {
  setup: string
  root: RootActor<typeof serverMachine>
  process: OpenCodeProcess
  clients: Map<string, (admission: Admission) => void>
  /** Resolves when its process tree is gone. */
  gone: Promise<void>
}

const QUERY_TIMEOUT_MS = 30_000

export class Supervisor {
  readonly #environment: OpenCodeEnvironment
  readonly #programs: Programs
  readonly #needsCatalog: () => boolean
  readonly #all = new Set<Server>()
  #clientCount = 0

  constructor(environment: OpenCodeEnvironment, programs: Programs, needsCatalog: () => boolean) {
    this.#environment = environment
    this.#programs = programs
    this.#needsCatalog = needsCatalog
  }

  get running(): number {
    return this.#all.size
  }

  /** Joins the queue, and leaves the server when `signal` fires. */
  ask(use: Client['use'], signal: AbortSignal, hear: (admission: Admission) => void): Place {
    const { root, process, clients } = this.#current()
    const id = `${use}-${++this.#clientCount}`
    clients.set(id, hear)
    signal.addEventListener('abort', () => clients.delete(id) && root.send({ type: 'client.left', id }))
    root.send({ type: 'client.asked', id, use, limits: this.#limits() })
    return { gateway: () => process.gateway, replaceServer: () => root.send({ type: 'host.replaced' }) }
  }

  /** Runs something short, that reaches no model, against a verified server. */
  query<Value>(work: (gateway: ServerAddress, signal: AbortSignal) => Promise<Value>): Promise<Value> {
    return this.#environment.scope.during(async ({ signal }) => {
      for (;;) {
        const heard = Promise.withResolvers<Admission>()
        const place = this.ask('query', signal, heard.resolve)
        const admission = await heard.promise
        if (admission.type === 'server.failed') throw new Fault(admission.failure.code, admission.failure.message)
        if (admission.type === 'server.retired') continue
        return work(place.gateway(), AbortSignal.any([signal, AbortSignal.timeout(QUERY_TIMEOUT_MS)])).catch(
          (error: unknown) => {
            place.replaceServer()
            throw error
          },
        )
      }
    })
  }

  start(): void {
    this.#current()
  }

  prewarm(): void {
    this.#current().root.send({ type: 'host.opened' })
  }

  async stop(): Promise<void> {
    const all = [...this.#all]
    for (const { root } of all) root.send({ type: 'host.closed' })
    await Promise.all(all.map(({ gone }) => gone))
  }

  #limits(): ServerLimits {
    const { settings, options } = this.#environment
    return { maxSessions: options().maxSessions, idleTimeoutMs: settings().idleTimeoutMs }
  }

  #current(): Server {
    const setup = setupOf(this.#environment)
    const findOpen = (): Server | undefined =>
      [...this.#all].find(({ root }) => root.actor.getSnapshot().matches('open'))
    const open = findOpen()
    if (open?.setup === setup) return open
    open?.root.send({ type: 'host.replaced' })
    // Those who were waiting there have just asked again, and so may have started the next one.
    return (open && findOpen()) ?? this.#start(setup)
  }

  #start(setup: string): Server {
    const { watch, reportBug } = this.#environment
    const scope = this.#environment.scope.child()
    const process = new OpenCodeProcess(scope, this.#environment, this.#programs, this.#needsCatalog())
    const logic = serverMachine.provide({ actors: { process: process.actor } })
    const clients: Server['clients'] = new Map()
    const gone = Promise.withResolvers<void>()
    const root = new RootActor((options) => createActor(logic, { ...options, id: 'server', input: this.#limits() }), {
      inspect: watch('server'),
      onEnd: (bug) => {
        this.#all.delete(server)
        void scope.close().then(gone.resolve)
        if (bug === undefined) return
        reportBug(bug)
        for (const [id, hear] of clients) hear({ type: 'server.failed', id, failure: failureOf(bug) })
      },
    })
    const server: Server = { setup, root, process, clients, gone: gone.promise }
    root.actor.on(
      '*',
      root.contain((admission: Admission) => clients.get(admission.id)?.(admission)),
    )
    this.#all.add(server)
    root.actor.start()
    return server
  }
}
