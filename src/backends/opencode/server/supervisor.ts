/** Runs a `server` chart for each config that is in use. A server of an outdated config stops when its last client leaves. */
import { createActor } from 'xstate'
import type { Admission, Client } from '../../../../machines/server-setup.ts'
import { serverMachine } from '../../../../machines/server.ts'
import { RootActor } from '../../../actors/root.ts'
import { Fault, failureOf } from '../../../conversation/failure.ts'
import { type Scope, abortable } from '../../../system/scope.ts'
import type { Services } from '../../backend.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { type ServerProcess, createProcess } from './process.ts'
import type { Programs } from './program.ts'

/** What to start a server with, if none is running for that config. */
export interface ServerPlan {
  config: OpenCodeConfig
  needsHostedModels(): boolean
}

/** A client's place at one server. The addresses are there once the client has been admitted. */
export interface Place extends Pick<ServerProcess, 'gateway' | 'api'>, Pick<Server, 'gone'> {
  replaceServer(): void
}

interface Server {
  processId: string
  root: RootActor<typeof serverMachine>
  process: ServerProcess
  clients: Map<string, (admission: Admission) => void>
  /** Resolves when its process tree is gone. */
  gone: Promise<void>
}

export class Supervisor {
  readonly #services: Services
  readonly #programs: Programs
  readonly #servers = new Set<Server>()
  #currentId: string | undefined
  #clientCount = 0

  constructor(services: Services, programs: Programs) {
    this.#services = services
    this.#programs = programs
  }

  /** Makes this the current config. */
  adopt({ processId }: OpenCodeConfig): void {
    this.#currentId = processId
    for (const server of this.#servers) this.#tellIfOutdated(server)
  }

  /** Joins the queue, and leaves the server when `signal` fires. */
  ask(plan: ServerPlan, use: Client['use'], signal: AbortSignal, hear: (admission: Admission) => void): Place {
    const server = this.#serverFor(plan)
    const { root, process, clients } = server
    const { settings, options } = plan.config
    const id = `${use}-${++this.#clientCount}`
    clients.set(id, hear)
    signal.addEventListener('abort', () => clients.delete(id) && root.send({ type: 'client.left', id }))
    const limits = { maxSessions: options.maxSessions, idleTimeoutMs: settings.idleTimeoutMs }
    root.send({ type: 'client.asked', id, use, limits })
    this.#tellIfOutdated(server)
    return { ...process, gone: server.gone, replaceServer: () => root.send({ type: 'host.replaced' }) }
  }

  /** Waits for a verified server, for a query that calls no model, such as a listing. The place is held until the scope closes. */
  async admit(plan: ServerPlan, { signal }: Scope): Promise<Place> {
    for (;;) {
      signal.throwIfAborted()
      const heard = Promise.withResolvers<Admission>()
      const place = this.ask(plan, 'query', signal, heard.resolve)
      const admission = await abortable(signal, heard.promise)
      if (admission.type === 'server.failed') throw Fault.from(admission.failure)
      if (admission.type === 'server.admitted') return place
    }
  }

  /** Starts a server ahead of its first client. If it is `forChat`, it stays until it is idle. */
  start(plan: ServerPlan, forChat: boolean): void {
    if (plan.config.processId !== this.#currentId) return
    const { root } = this.#serverFor(plan)
    if (forChat) root.send({ type: 'host.opened' })
  }

  async stop(): Promise<void> {
    const servers = [...this.#servers]
    for (const { root } of servers) root.send({ type: 'host.closed' })
    await Promise.all(servers.map(({ gone }) => gone))
  }

  #tellIfOutdated({ root, processId }: Server): void {
    if (processId !== this.#currentId) root.send({ type: 'host.outdated' })
  }

  #serverFor(plan: ServerPlan): Server {
    const fits = ({ processId, root }: Server): boolean =>
      processId === plan.config.processId && root.actor.getSnapshot().matches('open')
    return [...this.#servers].find(fits) ?? this.#startServer(plan)
  }

  #startServer(plan: ServerPlan): Server {
    const { watch, reportBug } = this.#services
    const { config } = plan
    const scope = this.#services.scope.child()
    const process = createProcess({
      scope,
      config,
      programs: this.#programs,
      needsHostedModels: plan.needsHostedModels(),
    })
    const logic = serverMachine.provide({ actors: { process: process.actor } })
    const input = { maxSessions: config.options.maxSessions, idleTimeoutMs: config.settings.idleTimeoutMs }
    const clients: Server['clients'] = new Map()
    const gone = Promise.withResolvers<void>()
    // The inspector shows one server of each backend, which should be the one that chats use.
    const inspect = config.processId === this.#currentId ? watch('server') : () => {}
    const root = new RootActor((options) => createActor(logic, { ...options, id: 'server', input }), {
      inspect,
      onEnd: (bug) => {
        this.#servers.delete(server)
        void scope.close().then(gone.resolve)
        if (bug === undefined) return
        reportBug(bug)
        for (const [id, hear] of clients) hear({ type: 'server.failed', id, failure: failureOf(bug) })
      },
    })
    const server: Server = { processId: config.processId, root, process, clients, gone: gone.promise }
    root.actor.on(
      '*',
      root.contain((admission: Admission) => clients.get(admission.id)?.(admission)),
    )
    // At an unload the scope ends the process, so the chart must not go on waiting for it.
    scope.signal.addEventListener('abort', () => {
      root.send({ type: 'host.closed' })
      root.send({ type: 'process.stopped' })
    })
    this.#servers.add(server)
    root.actor.start()
    return server
  }
}
