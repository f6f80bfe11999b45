/** The one OpenCode process that all sessions share. It routes what it hears by session id. */
import { type Connection, connect } from '../../actors/agent/acp-connection.ts'
import { permissionReply } from '../../actors/agent/acp-messages.ts'
import { Fault } from '../../conversation/failure.ts'
import { isRecord } from '../../system/json.ts'
import { type Scope, abortable, withTimeout } from '../../system/scope.ts'
import type { Environment } from '../backend.ts'
import { explainError, explainExit } from './errors.ts'
import { type Home, makeHome } from './home.ts'
import { compact, sweep } from './transcripts.ts'

export interface Tenant {
  sessionId: string | undefined
  notified(params: unknown): void
  /** Our tools need no permission, so a request is for one of OpenCode's own. */
  askedPermission(): void
  lost(error: unknown): void
}

/** Long enough for a rebuild, or the next subagent, to find the process still running. */
const LINGER_MS = 10_000

const START_TIMEOUT_MS = 60_000

export class Server {
  readonly home: Home
  readonly acp: Connection
  readonly ready: Promise<void>
  readonly #scope: Scope
  readonly #environment: Environment
  readonly #tenants = new Set<Tenant>()
  #linger: NodeJS.Timeout | undefined
  #admits = true

  constructor(environment: Environment, program: string) {
    this.#environment = environment
    const scope = (this.#scope = environment.scope.child())
    scope.defer(() => clearTimeout(this.#linger))
    this.home = makeHome(scope, environment)
    const { database } = this.home
    if (database) scope.defer(() => compact(database))
    const command = { program, args: ['acp'], ...this.home }
    this.acp = connect(scope, command, {
      notified: (method, params) => method === 'session/update' && this.#route(params),
      asked: (method, params) => {
        if (method !== 'session/request_permission') return undefined
        this.#tenantOf(params)?.askedPermission()
        return permissionReply(params, false)
      },
      lost: (error) => {
        for (const tenant of this.#tenants) tenant.lost(error)
        void scope.close()
      },
      explainExit,
      explainError,
      tap: environment.tap,
    })
    const late = new Fault('TIMEOUT', 'OpenCode did not finish starting. Run "/agents doctor".')
    const timeoutMs = Math.min(START_TIMEOUT_MS, environment.settings().opencode.requestTimeoutMs)
    this.ready = withTimeout(timeoutMs, late, abortable(scope.signal, this.acp.initialize({})))
    this.ready.catch(() => this.retire())
    if (database) this.ready.then(() => sweep(this.acp)).catch(() => {}) // The next start sweeps again.
  }

  get admits(): boolean {
    return this.#admits && !this.#scope.signal.aborted
  }

  /** Takes no new sessions, and ends with its last one. For a process that has stopped answering. */
  retire(): void {
    this.#admits = false
    if (this.#tenants.size === 0) void this.#scope.close()
  }

  admit(scope: Scope, tenant: Tenant): void {
    scope.defer(async () => {
      this.#tenants.delete(tenant)
      if (this.#tenants.size > 0) return
      if (!this.admits) return this.#scope.close()
      this.#linger = setTimeout(() => this.retire(), Math.min(LINGER_MS, this.#environment.settings().idleTimeoutMs))
    })
    clearTimeout(this.#linger)
    this.#tenants.add(tenant)
  }

  /** A bug in reading one session's update must not cost the others their process. */
  #route(params: unknown): void {
    const tenant = this.#tenantOf(params)
    try {
      tenant?.notified(params)
    } catch (error) {
      tenant?.lost(error)
    }
  }

  #tenantOf(params: unknown): Tenant | undefined {
    const id = isRecord(params) ? params.sessionId : undefined
    for (const tenant of this.#tenants) if (id && tenant.sessionId === id) return tenant
    return undefined
  }
}
