/** The `process` actor of one server: it finds, fetches, starts and checks `opencode serve` when the chart says so. */
import { randomBytes } from 'node:crypto'
import { createInterface } from 'node:readline'
import { type CallbackActorLogic, fromCallback } from 'xstate'
import * as z from 'zod'
import type { ProcessCommand, ProcessFact } from '../../../../machines/server-setup.ts'
import { required } from '../../../../machines/support.ts'
import { failureOf } from '../../../conversation/failure.ts'
import { startChild } from '../../../system/child.ts'
import { parseObject } from '../../../system/json.ts'
import type { Scope } from '../../../system/scope.ts'
import { excerpt } from '../../error-table.ts'
import { explainExit, isolationFault } from '../errors.ts'
import { databaseOf, engineOptions, installPlugin, makeHome, withoutCatalog } from './home.ts'
import { type ServerAddress, getJson } from './http.ts'
import { compact } from '../login/database.ts'
import type { OpenCodeEnvironment } from '../config/options.ts'
import { PLUGIN_ID, TOKEN_VARIABLE, brokenSchema, readySchema } from '../plugin/protocol.ts'
import type { Program, Programs } from './program.ts'
import { secretsOf } from '../config/providers.ts'
import { sweep } from './leftovers.ts'

const listening = z.object({ url: z.string() })
const plugins = z.object({
  data: z.array(z.object({ id: z.string().optional(), state: z.object({ status: z.string() }) })),
})

const CLEAN_UP_TIMEOUT_MS = 1000

/** The try with one program. What it reports after its scope has closed is dropped. */
interface Attempt {
  scope: Scope
  report: (fact: ProcessFact) => void
  program?: Program
  api?: ServerAddress
  gateway?: ServerAddress
  /** It cannot run our plugin, or has a tool of its own. */
  isUnfit?: boolean
}

export class OpenCodeProcess {
  readonly actor: CallbackActorLogic<ProcessCommand>
  readonly #environment: OpenCodeEnvironment
  readonly #programs: Programs
  readonly #needsCatalog: boolean
  #attempt: Attempt | undefined
  #exits = 0

  constructor(scope: Scope, environment: OpenCodeEnvironment, programs: Programs, needsCatalog: boolean) {
    this.#needsCatalog = needsCatalog
    this.#environment = environment
    this.#programs = programs
    this.actor = fromCallback<ProcessCommand>(({ receive, sendBack }) =>
      receive(({ type }) => {
        if (type === 'process.locate') {
          const own = scope.child()
          const report = (fact: ProcessFact): void => {
            if (!own.signal.aborted) sendBack(fact)
          }
          this.#attempt = { scope: own, report }
        }
        const attempt = this.#attempt
        if (!attempt) return
        if (type === 'process.stop') {
          void attempt.scope.close().then(() => scope.signal.aborted || sendBack({ type: 'process.stopped' }))
        } else this.#run(type, attempt).catch((error: unknown) => fail(attempt, error))
      }),
    )
  }

  get gateway(): ServerAddress {
    if (!this.#attempt?.gateway) throw new Error('OpenCode was asked for before it was verified')
    return this.#attempt.gateway
  }

  async #run(command: Exclude<ProcessCommand['type'], 'process.stop'>, attempt: Attempt): Promise<void> {
    const { scope, report, program, api } = attempt
    const use = (found: Program | undefined): void => {
      if (found) attempt.program = found
      report(found ? { type: 'process.found', replaceable: found.source === 'path' } : { type: 'process.missing' })
    }
    switch (command) {
      case 'process.locate':
        return use(await this.#programs.find(scope))
      case 'process.download':
        return use(
          await this.#programs.install(scope, ({ percent }) => report({ type: 'process.progressed', percent })),
        )
      case 'process.start':
        return this.#start(attempt, required(program))
      case 'process.verify': {
        // The first call makes OpenCode load its plugins. This looks only for a failure: ours reports success on stdout.
        const { data } = plugins.parse(await getJson(required(api), '/api/plugin', scope.signal))
        if (data.length === 0 || data.some(({ id, state }) => id === PLUGIN_ID && state.status !== 'failed')) return
        throw isolationFault('it did not load our plugin', program)
      }
      case 'process.reject':
        // One that merely exited gets a second try, which may save a download.
        if (attempt.isUnfit || ++this.#exits > 1) this.#programs.reject(required(program))
        return scope.close()
    }
  }

  async #start(attempt: Attempt, program: Program): Promise<void> {
    const { scope, report } = attempt
    const environment = this.#environment
    // The settings may change at any time during a start, so whose database it is is settled here, once.
    const { dataDir } = environment.settings()
    const isTheirs = environment.options().useOwnSetup
    const mayOpen = !isTheirs || program.source === 'own' || program.source === 'settings'
    const database = mayOpen ? await databaseOf(environment) : undefined
    scope.signal.throwIfAborted()
    const home = makeHome(scope, environment, database)
    const [password, token] = [randomBytes(24).toString('base64url'), randomBytes(24).toString('base64url')]
    installPlugin(home)
    if (database && !isTheirs) scope.defer(() => compact(database))
    const child = startChild(scope, {
      ...home,
      program: program.path,
      hasNothingToSave: !database,
      args: ['serve', '--stdio', '--hostname', '127.0.0.1', '--port', '0'],
      env: {
        ...home.env,
        ...engineOptions(program.version),
        ...(!this.#needsCatalog && withoutCatalog(home)),
        OPENCODE_SERVER_PASSWORD: password,
        [TOKEN_VARIABLE]: token,
      },
    })

    async function hear(line: object | undefined): Promise<void> {
      const url = listening.safeParse(line).data?.url
      const ready = readySchema.safeParse(line).data?.gateway
      if (url && !attempt.api) {
        attempt.api = { origin: url, authorization: `Basic ${btoa(`opencode:${password}`)}` }
        report({ type: 'process.listening' })
      }
      const broken = brokenSchema.safeParse(line).data?.gatewayError
      if (broken && !attempt.gateway) throw isolationFault(`it cannot run our plugin (${excerpt(broken)})`, program)
      if (!ready || !attempt.api || attempt.gateway) return
      const [foreign] = ready.foreignTools
      if (foreign) throw isolationFault(`it has its own tool "${foreign}"`, program)
      const gateway = (attempt.gateway = { origin: ready.origin, authorization: `Bearer ${token}` })
      if (database) {
        await sweep(attempt.api, { dataDir, isTheirs }, scope.signal).catch(() => {}) // The next start sweeps again.
        // Before the process ends, the sessions of the last requests must have left the database.
        scope.defer(() => getJson(gateway, '/idle', AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS)).catch(() => {}))
      }
      report({ type: 'process.verified' })
    }
    createInterface({ input: child.stdout }).on('line', (line) => {
      hear(parseObject(line)).catch((error: unknown) => fail(attempt, error))
    })
    throw explainExit(await child.exited, secretsOf(environment))
  }
}

function fail(attempt: Attempt, error: unknown): void {
  const unreadable =
    error instanceof z.ZodError && isolationFault('its list of plugins cannot be read', attempt.program)
  const failure = failureOf(unreadable || error)
  attempt.isUnfit ||= failure.code === 'ISOLATION_FAILED'
  attempt.report({ type: 'process.failed', failure })
}
