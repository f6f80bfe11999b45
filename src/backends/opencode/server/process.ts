/** The `process` actor of one server. Each stage of OpenCode's start runs when the `server` chart commands it. */
import { randomBytes } from 'node:crypto'
import { createInterface } from 'node:readline'
import { type CallbackActorLogic, fromCallback } from 'xstate'
import * as z from 'zod'
import type { ProcessCommand, ProcessFact } from '../../../../machines/server-setup.ts'
import { required } from '../../../../machines/support.ts'
import { failureOf } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { startChild } from '../../../system/child.ts'
import { parseObject } from '../../../system/json.ts'
import type { Scope } from '../../../system/scope.ts'
import { excerpt } from '../../error-table.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { compact } from '../login/database.ts'
import { PLUGIN_ID, TOKEN_VARIABLE, announcementSchema } from '../plugin/protocol.ts'
import { explainExit, isolationFault } from './errors.ts'
import { databaseOf, engineOptions, installPlugin, makeHome, withoutCatalog } from './home.ts'
import { type ServerAddress, getJson } from './http.ts'
import { sweep } from './leftovers.ts'
import type { Program, Programs } from './program.ts'

const listening = z.object({ url: z.string() })
const plugins = z.object({
  data: z.array(z.object({ id: z.string().optional(), state: z.object({ status: z.string() }) })),
})

const CLEAN_UP_TIMEOUT_MS = 1000

export interface ProcessParts {
  scope: Scope
  config: OpenCodeConfig
  programs: Programs
  /** Whether OpenCode must read its own catalog of hosted models. */
  needsHostedModels: boolean
}

export interface ServerProcess {
  actor: CallbackActorLogic<ProcessCommand>
  /** Our plugin's address. It is there once the chart has admitted a client. */
  gateway(): ServerAddress
  /** OpenCode's own address. */
  api(): ServerAddress
}

export function createProcess(parts: ProcessParts): ServerProcess {
  const { scope } = parts
  let attempt: Attempt | undefined
  const actor = fromCallback<ProcessCommand>(({ receive, sendBack }) =>
    receive(({ type }) => {
      if (scope.signal.aborted) return
      if (type === 'process.stop') {
        return void attempt?.scope.close().then(() => scope.signal.aborted || sendBack({ type: 'process.stopped' }))
      }
      if (type === 'process.locate') {
        void attempt?.scope.close()
        attempt = new Attempt({ ...parts, scope: scope.child() }, sendBack)
      }
      attempt?.run(type)
    }),
  )
  return { actor, gateway: () => required(attempt?.gateway), api: () => required(attempt?.api) }
}

/** One try to start one program. What it finds after its scope has closed is dropped. */
class Attempt {
  readonly scope: Scope
  gateway: ServerAddress | undefined
  api: ServerAddress | undefined
  readonly #parts: ProcessParts
  readonly #send: (fact: ProcessFact) => void
  readonly #token = randomBytes(24).toString('base64url')
  /** The line that our plugin prints when it has loaded. */
  readonly #announcement = Promise.withResolvers<z.infer<typeof announcementSchema>>()
  #program: Program | undefined
  #database: string | undefined

  constructor(parts: ProcessParts, send: (fact: ProcessFact) => void) {
    this.scope = parts.scope
    this.#parts = parts
    this.#send = send
  }

  run(command: Exclude<ProcessCommand['type'], 'process.stop'>): void {
    this.#run(command).catch((error: unknown) => this.#report({ type: 'process.failed', failure: failureOf(error) }))
  }

  async #run(command: Exclude<ProcessCommand['type'], 'process.stop'>): Promise<void> {
    const { scope, config, programs } = this.#parts
    const take = (type: 'process.asking' | 'process.found', program: Program): void => {
      this.#program = program
      this.#report({ type, replaceable: program.source === 'path' })
    }
    switch (command) {
      case 'process.locate': {
        const found = await programs.find(scope, config, (candidate) => take('process.asking', candidate))
        return found ? take('process.found', found) : this.#report({ type: 'process.missing' })
      }
      case 'process.download': {
        const onProgress = ({ percent }: { percent: number }): void =>
          this.#report({ type: 'process.progressed', percent })
        return take('process.found', await programs.install(scope, config.settings, onProgress))
      }
      case 'process.start':
        return this.#start((programs.started = required(this.#program)))
      case 'process.verify':
        return this.#verify()
      case 'process.poll':
        return this.#poll()
      case 'process.sweep':
        return this.#sweep()
      case 'process.reject':
        return programs.reject(required(this.#program))
    }
  }

  /** Rejects when the process ends. */
  async #start(program: Program): Promise<never> {
    const { scope, config, needsHostedModels } = this.#parts
    const database = (this.#database = await databaseOf(config))
    scope.signal.throwIfAborted()
    const home = makeHome(scope, config, database)
    const password = randomBytes(24).toString('base64url')
    installPlugin(home)
    if (database && !config.own) scope.defer(() => compact(database))
    const child = startChild(scope, {
      ...home,
      program: program.path,
      hasNothingToSave: !database,
      args: ['serve', '--stdio', '--hostname', '127.0.0.1', '--port', '0'],
      env: {
        ...home.env,
        ...engineOptions(program.version),
        ...(!needsHostedModels && withoutCatalog(home)),
        OPENCODE_SERVER_PASSWORD: password,
        [TOKEN_VARIABLE]: this.#token,
      },
    })
    createInterface({ input: child.stdout }).on('line', (text) => {
      const line = parseObject(text)
      const announcement = announcementSchema.safeParse(line).data
      if (announcement) this.#announcement.resolve(announcement)
      const url = listening.safeParse(line).data?.url
      if (!url || this.api) return
      this.api = { origin: url, authorization: `Basic ${btoa(`opencode:${password}`)}` }
      this.#report({ type: 'process.listening' })
    })
    throw explainExit(await child.exited, config.secrets)
  }

  async #verify(): Promise<void> {
    const announcement = await this.#announcement.promise
    if ('gatewayError' in announcement) {
      throw isolationFault(say`it cannot run our plugin (${excerpt(announcement.gatewayError)})`, this.#program)
    }
    const { origin, foreignTools } = announcement.gateway
    if (foreignTools.length > 0) {
      throw isolationFault(say`it has its own tool "${foreignTools[0] ?? ''}"`, this.#program)
    }
    this.gateway = { origin, authorization: `Bearer ${this.#token}` }
    this.#report({ type: 'process.verified' })
  }

  /** The first call makes OpenCode load its plugins. This looks only for a failure, since ours announces its success. */
  async #poll(): Promise<void> {
    const listed = plugins.safeParse(await getJson(required(this.api), '/api/plugin', this.scope.signal)).data?.data
    if (!listed) throw isolationFault(say`its list of plugins cannot be read`, this.#program)
    if (listed.length === 0 || listed.some(({ id, state }) => id === PLUGIN_ID && state.status !== 'failed')) return
    throw isolationFault(say`it did not load our plugin`, this.#program)
  }

  async #sweep(): Promise<void> {
    const { scope, config } = this.#parts
    if (this.#database) {
      // Before the process ends, the sessions of the last requests must have left the database.
      const gateway = required(this.gateway)
      scope.defer(() => getJson(gateway, '/idle', AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS)).catch(() => {}))
      await sweep(required(this.api), config, scope.signal).catch(() => {}) // The next start sweeps again.
    }
    this.#report({ type: 'process.swept' })
  }

  #report(fact: ProcessFact): void {
    if (!this.scope.signal.aborted) this.#send(fact)
  }
}
