/** Kiro's short commands: its version, its login and its model list. */
import { statSync } from 'node:fs'
import * as z from 'zod'
import { Fault, failureOf } from '../../conversation/failure.ts'
import { type Text, say } from '../../messages/text.ts'
import { type Exit, run } from '../../system/child.ts'
import { maybe, parseObject } from '../../system/json.ts'
import { thisComputer } from '../../system/programs.ts'
import type { Scope } from '../../system/scope.ts'
import { excerpt } from '../error-table.ts'
import { type Found, findKiro } from './discovery.ts'
import { SIGNED_OUT, explainExit } from './errors.ts'
import { makeHome } from './home.ts'
import { type KiroConfig, option } from './options.ts'

export interface Installation extends Found {
  version: string
  engine: 'v2' | 'v3'
  sharedHome: boolean
  /** Set once `auto` has had to use V2. */
  whyNotV3?: Text
}

const listing = z.object({
  models: z
    .array(
      z.object({
        model_id: z.string().min(1),
        model_name: maybe(z.string().min(1)),
        description: maybe(z.string()),
        context_window_tokens: maybe(z.int().positive()),
        rate_multiplier: maybe(z.number()),
      }),
    )
    .min(1),
})

export type KiroModel = z.infer<typeof listing>['models'][number]

/** An older V3 can drop the profile's prompt, and one before 2.31 ignores KIRO_HOME. */
const OLDEST_V3 = '2.33.1'

const WRAPPER_TIMEOUT_MS = 10_000

/** A real wrapper fails while Kiro is being installed or updated, so a program that failed is asked again after this. */
const WRAPPER_RETRY_MS = 60_000

/** Whether each program named `kiro-proxy` is a wrapper, by its path and the time of its last change. */
const wrappers = new Map<string, { isWrapper: boolean; until: number }>()

const lastFound = new WeakMap<KiroConfig, string>()

export const commandTimeoutOf = ({ options }: KiroConfig): number =>
  Math.min(15_000, Math.max(2000, options.requestTimeoutMs))

export class KiroCli {
  readonly #config: KiroConfig
  readonly #scope: Scope
  readonly #timeoutMs: number | undefined

  /** Under a chart, the commands need no timeout of their own, since the chart closes `scope`. */
  constructor(config: KiroConfig, scope: Scope, { isUnderChart }: { isUnderChart: boolean }) {
    this.#config = config
    this.#scope = scope
    this.#timeoutMs = isUnderChart ? undefined : commandTimeoutOf(config)
  }

  async find(): Promise<Found> {
    const { options, env } = this.#config
    const found = await findKiro(options.cliPath || 'kiro-cli', thisComputer(env), (each) => this.#wrapsKiro(each))
    lastFound.set(this.#config, found.program)
    return found
  }

  isInstalled(): Promise<boolean> {
    return this.find().then(
      () => true,
      () => false,
    )
  }

  /** The program that was last found under these settings. */
  get program(): string | undefined {
    return lastFound.get(this.#config)
  }

  async version(): Promise<Pick<Installation, 'version' | 'engine'>> {
    const { status, stdout, stderr } = await this.#run(['--version'], false)
    // A bare number is Kiro's only if no other program's name stands before it.
    const version = (/kiro\D{0,20}(\d+\.\d+\.\d+)/i.exec(stdout) ?? /^(\d+\.\d+\.\d+)/m.exec(stdout))?.[1]
    const { engine } = this.#config.options
    if (engine === 'v3' && version && version.localeCompare(OLDEST_V3, 'en', { numeric: true }) < 0) {
      const fix = say`Run "kiro-cli update", or set ${option('engine')} to auto.`
      throw new Fault(
        'INVALID_CONFIG',
        say`Engine V3 needs Kiro CLI ${OLDEST_V3} or later, and this is ${version}. ${fix}`,
      )
    }
    if (version) return { version, engine: engine === 'auto' ? (Number.parseInt(version) >= 3 ? 'v3' : 'v2') : engine }
    // With the engine chosen, a Kiro that words its version in a new way can still run.
    if (engine !== 'auto' && /kiro/i.test(stdout)) return { version: 'unknown', engine }
    const said = say`${status}: ${excerpt(stderr || stdout)}`
    throw new Fault(
      'CLI_NOT_FOUND',
      say`${this.program ?? ''} is not Kiro CLI: it gave no Kiro version (${said}). Set ${option('cliPath')} to Kiro CLI.`,
    )
  }

  /** Returns whether the login works only in the user's own Kiro folder. */
  async checkLogin(): Promise<boolean> {
    for (const shared of [false, true]) {
      const exit = await this.#run(['whoami', '--format', 'json'], shared)
      if (exit.status === 0) return shared
      if (exit.status !== 1) throw explainExit(exit)
    }
    throw new Fault('LOGIN_REQUIRED', SIGNED_OUT)
  }

  async inspect(): Promise<Installation> {
    const found = await this.find()
    const [version, login] = [this.version(), this.checkLogin()]
    await Promise.allSettled([version, login])
    return { ...found, ...(await version), sharedHome: await login }
  }

  /** Signed out, `chat` opens a browser and waits, so the login is checked every time. */
  async listModels(): Promise<KiroModel[]> {
    const exit = await this.#run(['chat', '--list-models', '--format', 'json'], await this.checkLogin())
    // There may be text before and after the JSON.
    const json = exit.stdout.slice(exit.stdout.search(/\{\s*"/), exit.stdout.lastIndexOf('}') + 1)
    const parsed = listing.safeParse(parseObject(json))
    if (parsed.success) return parsed.data.models
    throw new Fault(
      'SERVER',
      say`Kiro CLI listed no models (${excerpt(exit.stderr)}). Try "kiro-cli chat --list-models".`,
    )
  }

  async #run(args: string[], shared: boolean): Promise<Exit & { stdout: string }> {
    return this.#runProgram((await this.find()).program, args, shared, this.#timeoutMs)
  }

  #runProgram(
    program: string,
    args: string[],
    shared: boolean,
    timeoutMs?: number,
  ): Promise<Exit & { stdout: string }> {
    return this.#scope.during((scope) =>
      run(scope, { program, args, ...makeHome(scope, this.#config, shared) }, timeoutMs),
    )
  }

  /** A wrapper passes `--version` on to Kiro CLI. Another program gives its own name, or starts to serve. */
  async #wrapsKiro(program: string): Promise<boolean> {
    const stamp = `${program} ${statSync(program).ctimeMs}`
    const known = wrappers.get(stamp)
    if (known && known.until > Date.now()) return known.isWrapper
    const exit = await this.#runProgram(program, ['--version'], false, WRAPPER_TIMEOUT_MS).catch((error: unknown) => {
      if (failureOf(error).code !== 'TIMEOUT') throw error
    })
    const isWrapper = /\bkiro[ -]cli(?!-proxy)\D{0,20}\d+\.\d+/i.test(exit?.stdout ?? '')
    wrappers.set(stamp, { isWrapper, until: !exit || exit.status === 0 ? Infinity : Date.now() + WRAPPER_RETRY_MS })
    return isWrapper
  }
}
