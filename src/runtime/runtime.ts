/** All that the plugin runs. It is loaded at the first need, so that DSH's boot does not pay for it. */
import { Bridge } from '../actors/bridge/server.ts'
import type { Environment } from '../backends/backend.ts'
import type { BackendDefinition } from '../backends/registry.ts'
import type { Checked } from '../config/check.ts'
import type { Settings } from '../config/schema.ts'
import type { ReadImage } from '../conversation/images.ts'
import type { HostSession } from '../host/dsh.ts'
import { Recorder } from '../inspector/recorder.ts'
import { InspectorSwitch } from '../inspector/switch.ts'
import { saveTrace } from '../inspector/trace.ts'
import { Log } from '../system/log.ts'
import { Scope } from '../system/scope.ts'
import { ChatStatus } from './chat-status.ts'
import { Provider } from './provider.ts'

export interface RuntimeParts extends Pick<Environment, 'env' | 'tap'> {
  sessionOf: (id: string) => HostSession | undefined
  readImage: ReadImage
  checked: () => Checked
  bridge?: Pick<Bridge, 'serve'>
}

const MAX_ACCOUNTS = 1000

export class Runtime {
  readonly checked: () => Checked
  readonly settings = (): Settings => this.checked().settings
  readonly log = new Log(() => this.settings().dataDir)
  readonly scope = new Scope(this.log.bug)
  readonly recorder = new Recorder()
  readonly inspector = new InspectorSwitch(this)
  readonly bridge: Pick<Bridge, 'serve'>
  readonly readImage: ReadImage
  readonly env: NodeJS.ProcessEnv
  readonly #parts: RuntimeParts
  readonly #providers = new Map<BackendDefinition, Promise<Provider>>()
  readonly #accounts = new Map<string, ChatStatus>()

  constructor(parts: RuntimeParts) {
    this.#parts = parts
    this.checked = parts.checked
    this.readImage = parts.readImage
    this.env = parts.env
    this.bridge = parts.bridge ?? new Bridge(this.scope)
    this.recorder.listen(({ session }, { actor, event, detail }) => {
      if (event === 'started' && actor === 'rebuild') this.log.write(`${session} start ${JSON.stringify(detail)}`)
      if ((event !== 'step.fail' && event !== 'crashed') || detail.code === 'ABORTED') return
      this.log.write(`${session} failed ${detail.code}`)
      // After the transitions that the failure causes have been recorded too.
      queueMicrotask(() => this.shielded(() => this.saveTrace(session)))
    })
  }

  provider(registration: BackendDefinition): Promise<Provider> {
    const { env, tap } = this.#parts
    const environment = { scope: this.scope, settings: this.settings, env, ...(tap && { tap }) }
    const provider =
      this.#providers.get(registration) ??
      registration.load().then(({ createBackend }) => new Provider(this, registration, createBackend(environment)))
    this.#providers.set(registration, provider)
    return provider
  }

  accountOf(sessionId: string): ChatStatus {
    const account = this.#accounts.get(sessionId) ?? new ChatStatus()
    this.#accounts.delete(sessionId)
    this.#accounts.set(sessionId, account)
    const [oldest] = this.#accounts.keys()
    if (oldest && this.#accounts.size > MAX_ACCOUNTS) this.#accounts.delete(oldest)
    return account
  }

  /** On the web, `process.cwd()` is not the session's folder. */
  cwdOf(sessionId: string | undefined): string {
    return (sessionId && this.#parts.sessionOf(sessionId)?.header?.cwd) || process.cwd()
  }

  isSubagent(sessionId: string): boolean {
    return this.#parts.sessionOf(sessionId)?.header?.origin === 'subagent'
  }

  /** Returns the file, if the session has a record. */
  saveTrace(sessionId: string): string | undefined {
    const trace = this.recorder.traceOf(sessionId)
    return trace && saveTrace(this.settings().dataDir, trace)
  }

  reportCrash(sessionId: string, bug: unknown): void {
    this.log.bug(bug)
    this.shielded(() => this.recorder.crashed(sessionId))
  }

  /** For work that serves no step, and must not take DSH down. */
  shielded(work: () => unknown): void {
    try {
      work()
    } catch (error) {
      this.log.bug(error)
    }
  }

  /** Closes its agent session with every provider, or with every provider but one. */
  async disposeSession(sessionId: string, except?: BackendDefinition): Promise<void> {
    for (const [registration, provider] of this.#providers) {
      if (registration !== except) (await provider).sessions.dispose(sessionId)
    }
  }

  async disposeBackend(registration: BackendDefinition): Promise<void> {
    const provider = await this.#providers.get(registration)
    provider?.sessions.disposeAll()
  }

  /** Resolves when no process, port, timer or scratch folder is left. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#providers.values()].map(async (provider) => (await provider).sessions.drain()))
    await this.scope.close()
  }
}
