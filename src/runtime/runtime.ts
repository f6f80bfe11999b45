/** Puts the running plugin together. It is loaded at the first need, so that DSH's boot does not pay for it. */
import manifest from '../../package.json' with { type: 'json' }
import type { Freshness, Services } from '../backends/backend.ts'
import type { BackendDefinition, SettingsSource } from '../backends/definition.ts'
import type { Checked } from '../config/check.ts'
import type { Settings } from '../config/schema.ts'
import type { ReadImage } from '../conversation/images.ts'
import { GAP, type Trace, isFailure } from '../inspector/entry.ts'
import type { Label } from '../inspector/feed.ts'
import { Recorder } from '../inspector/recorder.ts'
import { InspectorSwitch } from '../inspector/switch.ts'
import { saveFailure, saveTrace } from '../inspector/trace.ts'
import { render } from '../messages/reader.ts'
import type { Words } from '../messages/text.ts'
import { ownCommand, withRunnableCommands } from '../system/commands.ts'
import type { RecordWire } from '../system/json.ts'
import { Log } from '../system/log.ts'
import { Scope } from '../system/scope.ts'
import { ChatStatuses } from './chat-statuses.ts'
import type { HostFacts } from './host-facts.ts'
import { type Provider, type ProviderContext, createProvider } from './provider.ts'
import type { ChatFacts } from './runner.ts'

/** What the runtime needs from DSH, or from the command line in its place. */
export interface RuntimeParts {
  checked: () => Checked
  env: NodeJS.ProcessEnv
  host: HostFacts
  chatFacts: (sessionId: string | undefined) => ChatFacts
  readImage: ReadImage
  pickerChanged: () => void
  record?: RecordWire
}

export class Runtime {
  readonly checked: () => Checked
  readonly settings = (): Settings => this.checked().settings
  readonly env: NodeJS.ProcessEnv
  readonly host: HostFacts
  readonly #log = new Log(() => this.settings().dataDir)
  readonly chats = new ChatStatuses(
    () => this.settings().dataDir,
    this.#log,
    (id) => this.#parts.chatFacts(id).parent,
  )
  readonly #recorder = new Recorder()
  readonly scope = new Scope(this.#log.bug)
  readonly inspector = new InspectorSwitch(this.scope, this.settings, {
    source: this.#recorder,
    labels: (ids) => this.#labels(ids),
  })
  readonly #parts: RuntimeParts
  readonly #loading = new Map<BackendDefinition, Promise<Provider>>()
  readonly #providers = new Map<BackendDefinition, Provider>()

  constructor(parts: RuntimeParts) {
    this.#parts = parts
    this.checked = parts.checked
    this.env = parts.env
    this.host = parts.host
    this.#recorder.listen(({ session }, entry) => {
      const { actor, event, detail } = entry
      if (event === 'started' && entry.parent === undefined) this.#labels([session])
      if (event === 'started' && actor === 'rebuild') this.#log.write(`${session} start ${JSON.stringify(detail)}`)
      if (!isFailure(entry)) return
      this.#log.write(`${session} failed ${detail.code}`)
      // After the transitions that the failure causes have been recorded too.
      queueMicrotask(() => this.#log.attempt(() => this.#saveFailure(session)))
    })
  }

  /** The provider, under the settings, keys and login as they are now. */
  async provider(definition: BackendDefinition): Promise<Provider> {
    const loading = this.#loading.get(definition) ?? this.#load(definition)
    this.#loading.set(definition, loading)
    const provider = await loading
    await provider.followSettings()
    return provider
  }

  /** The message as its reader sees it, with each command in it as it must be typed on this computer. */
  show(words: Words, reader = this.host.reader()): string {
    const text = render(words, reader)
    // A command is always in quotes. Looking for programs would slow a picker with hundreds of prices.
    if (!/["“]/.test(text)) return text
    const commands = [...this.#providers.values()].map(({ backend }) => backend.commands())
    return [ownCommand(this.host.profile), ...commands].reduce(withRunnableCommands, text)
  }

  get settingsSource(): SettingsSource {
    const { checked, env, host } = this
    return { checked, env, profile: host.profile, readKey: (name) => host.readKey(name) }
  }

  /** Has DSH load its picker again, if a list has changed. */
  async refreshPicker(freshness: Freshness): Promise<void> {
    const offered = [...this.#providers.keys()].filter((definition) => definition.options(this.checked()).enabled)
    const check = async (definition: BackendDefinition): Promise<void> => {
      if ((await (await this.provider(definition)).hasNewModels(freshness)) && !this.scope.signal.aborted) {
        this.#parts.pickerChanged()
      }
    }
    if (!this.scope.signal.aborted) await Promise.all(offered.map(check))
  }

  /** Turns the inspector on, and gives the address of this chat in it. */
  async inspect(sessionId: string, provider = ''): Promise<string> {
    if (!this.#recorder.traceOf(sessionId)) this.#recorder.note(sessionId, provider, 'inspected')
    return `${await this.inspector.start()}#${encodeURIComponent(sessionId)}`
  }

  traceOf(sessionId: string): Trace | undefined {
    const trace = this.#recorder.traceOf(sessionId)
    if (!trace) return undefined
    const { entries, ...about } = trace
    // A step that waits for its server or its list of models shows why only in their records.
    const shared = ['server', 'catalog']
      .flatMap((chart) => this.#recorder.traceOf(`${chart}-${trace.provider}`)?.entries ?? [])
      .filter(({ event }) => event !== GAP)
    const provider = [...this.#providers.values()].find(({ definition }) => definition.provider === trace.provider)
    const versions = {
      plugin: manifest.version,
      dsh: this.host.version(),
      node: process.versions.node,
      system: `${process.platform} ${process.arch}`,
      ...provider?.backend.versions(),
    }
    const merged = [...shared, ...entries].sort((a, b) => Number(a.number) - Number(b.number))
    return { ...about, savedAt: Date.now(), versions, entries: merged }
  }

  /** Returns the file, if the session has a record. */
  saveTrace(sessionId: string): string | undefined {
    const trace = this.traceOf(sessionId)
    return trace && saveTrace(this.settings().dataDir, trace)
  }

  /** Ends what every provider, or every provider but one, holds for a session. */
  releaseSession(sessionId: string, except?: BackendDefinition): void {
    for (const [definition, { runner }] of this.#providers) if (definition !== except) runner.release(sessionId)
  }

  releaseBackend(definition: BackendDefinition): void {
    this.#providers.get(definition)?.runner.releaseAll()
  }

  /** Resolves when no process, port, timer or scratch folder is left. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#loading.values()].map(async (provider) => (await provider).runner.close()))
    await this.scope.close()
    this.chats.save()
  }

  #saveFailure(sessionId: string): void {
    const trace = this.traceOf(sessionId)
    if (trace) saveFailure(this.settings().dataDir, trace)
  }

  #labels(ids: string[]): Record<string, Label> {
    const labels: Record<string, Label> = {}
    this.#log.attempt(() => {
      for (const id of ids) labels[id] = this.#recorder.label(id, this.host.labelOf(id))
    })
    return labels
  }

  async #load(definition: BackendDefinition): Promise<Provider> {
    const { provider: id, section } = definition
    const { scope, settings } = this
    const context: ProviderContext = {
      provider: id,
      section,
      scope,
      settings,
      readImage: this.#parts.readImage,
      chatFacts: this.#parts.chatFacts,
      statusOf: (sessionId) => this.chats.of(sessionId),
      releaseElsewhere: (sessionId) => this.releaseSession(sessionId, definition),
      watch: (session, chart) => this.#recorder.watch(session, id, chart),
      note: (session, event, detail) => this.#log.attempt(() => this.#recorder.note(session, id, event, detail)),
      reportCrash: (session, chart, bug) => {
        this.#log.bug(bug)
        this.#log.attempt(() => this.#recorder.crashed(session, chart))
      },
    }
    const services: Services = {
      scope,
      record: this.#parts.record,
      watch: (chart, actor = chart) => this.#recorder.watch(`${chart}-${id}`, id, actor),
      reportBug: this.#log.bug,
      modelsChanged: () => void this.refreshPicker('kept').catch(this.#log.bug),
    }
    const provider = await createProvider(definition, await definition.create(services, this.settingsSource), context)
    this.#providers.set(definition, provider)
    return provider
  }
}
