/** Wires the plugin into DSH. Nothing here may throw or reject: either would stop DSH. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type Schema from '@deepseek-ai/schemastery'
import type { BackendDefinition } from '../backends/definition.ts'
import { type Change, valueAt } from '../config/change.ts'
import type { Checked } from '../config/check.ts'
import { NAMESPACE, schemaFor } from '../config/schema.ts'
import { Fault, describeError, messageOf } from '../conversation/failure.ts'
import { type Language, type Reader, render } from '../messages/reader.ts'
import { type Text, listOf, say } from '../messages/text.ts'
import type { LoadedPlugin } from '../runtime/loaded-plugin.ts'
import type { Runtime, RuntimeParts } from '../runtime/runtime.ts'
import { Log } from '../system/log.ts'
import { createAdapter, inheritHostDefaults } from './adapter.ts'
import { chatFacts, onChatEnd, selectionOf } from './chats.ts'
import { type Context, type HostAgent, type HostServices } from './dsh.ts'
import { offerRoute } from './routes.ts'
import { hostConfig, saveChange, watchSettings } from './settings.ts'

interface PluginExports {
  Config: Schema
  apply: (ctx: Context, config: unknown) => void
}

export function createPlugin(backends: readonly BackendDefinition[]): PluginExports {
  const schema = schemaFor(backends)
  return { Config: hostConfig(schema), apply: (ctx, config) => new Plugin(ctx, backends, schema, config).attach() }
}

class Plugin implements LoadedPlugin {
  readonly backends: readonly BackendDefinition[]
  readonly conflicts = new Map<BackendDefinition, Text>()
  readonly #ctx: Context
  readonly #registered = new Map<BackendDefinition, (() => void)[]>()
  readonly #log = new Log(() => this.#checked().settings.dataDir)
  readonly #reaped = new Map<string, Promise<void>>()
  readonly #checked: () => Checked
  #followed: Checked | undefined
  #runtime: Promise<Runtime> | undefined
  #sweeping = Promise.resolve()
  #unloaded = false
  /** DSH's page takes the browser's language, unless the user has chosen one. */
  #pageLanguage: Language = 'en'
  #renewCommand = (): void => {}

  constructor(ctx: Context, backends: readonly BackendDefinition[], schema: Schema, config: unknown) {
    this.#ctx = ctx
    this.backends = backends
    // Deferred, because a host may call back before `watchSettings` has returned.
    this.#checked = watchSettings(ctx, schema, config, () =>
      this.#quietly(Promise.resolve().then(() => this.#followSettings())),
    )
  }

  attach(): void {
    const ctx = this.#ctx
    ctx.effect(() => () => this.#unload())
    this.#followSettings()
    ctx.on('agent/created', ({ agent }) => void this.#prewarm(agent).catch(() => {})) // The first step reports it.
    ctx.on('credentials/updated', () => this.#refreshPicker())
    ctx.on('credentials/reference-updated', () => this.#refreshPicker())
    onChatEnd(ctx, (id) => this.#quietly(this.#runtime?.then((runtime) => runtime.releaseSession(id))))
    this.#offerCommand()
    offerRoute(ctx, this, this.#log)
  }

  save(change: Change): Promise<void> {
    return saveChange(this.#ctx, change)
  }

  providerOf(sessionId: string): string | undefined {
    const agent = this.#ctx.get('agents')?.get(sessionId)
    return agent && selectionOf(agent)?.provider
  }

  notePageLanguage(language: Language): void {
    if (language === this.#pageLanguage) return
    this.#pageLanguage = language
    this.#log.attempt(this.#renewCommand)
    this.#ctx.emit('llm/adapters-updated')
  }

  readonly #reader = (): Reader => {
    const chosen = valueAt(this.#ctx.get('settings')?.get?.('locale'), ['preference'])
    const language = chosen === 'en' || chosen === 'zh' ? chosen : this.#pageLanguage
    return { language, place: this.#ctx.get('connection') ? 'chat' : 'terminal' }
  }

  runtime(): Promise<Runtime> {
    if (this.#unloaded) {
      return Promise.reject(new Fault('TRANSPORT', say`The plugin has been unloaded. Send your message again.`))
    }
    const parts: Omit<RuntimeParts, 'host'> = {
      checked: this.#checked,
      env: process.env,
      chatFacts: (id) => chatFacts(this.#ctx, id),
      pickerChanged: () => this.#ctx.emit('llm/adapters-updated'),
      readImage: async (image, signal) => {
        const store = this.#ctx.get('attachments')
        if (!store) throw new Error('DSH has no attachment store')
        return (await store.readImage(image.attachment, signal)).data
      },
    }
    this.#runtime ??= Promise.all([import('../runtime/runtime.ts'), import('./facts.ts')]).then(
      ([{ Runtime }, { hostFacts }]) => new Runtime({ ...parts, host: hostFacts(this.#ctx, this.#reader) }),
    )
    return this.#runtime
  }

  #followSettings(): void {
    const checked = this.#checked()
    if (this.#unloaded || checked === this.#followed) return
    this.#followed = checked
    const { settings, problems } = checked
    for (const { key } of problems) this.#log.write(`bad setting "${key}"; see /agents`)
    for (const backend of this.backends) {
      if (!backend.options(checked).enabled) this.#unregister(backend)
      else if (!this.#registered.has(backend)) this.#register(backend)
    }
    this.#refreshPicker()
    if (settings.inspector.enabled || this.#runtime) {
      this.#quietly(this.runtime().then((runtime) => runtime.inspector.followSettings()))
    }
    if (!this.#reaped.has(settings.dataDir) && existsSync(join(settings.dataDir, 'scratch'))) {
      const reaping = import('../system/scratch.ts').then(({ reap }) => reap(settings.dataDir))
      this.#reaped.set(settings.dataDir, reaping.catch(this.#log.bug))
    }
    if (existsSync(join(settings.dataDir, 'inspector-url'))) {
      this.#sweeping = this.#sweeping
        .then(async () => (await import('../inspector/address.ts')).removeDeadUrl(settings.dataDir))
        .catch(this.#log.bug)
    }
    if (existsSync(join(settings.dataDir, 'transcripts'))) {
      this.#sweeping = this.#sweeping
        .then(async () => (await import('../actors/agent/transcripts.ts')).sweepTranscripts(settings))
        .catch(this.#log.bug)
    }
  }

  #register(backend: BackendDefinition): void {
    const { provider, name } = backend
    const { llm } = this.#ctx
    const adapter = createAdapter(backend, () => this.runtime())
    const undo: (() => void)[] = []
    this.#registered.set(backend, undo)
    try {
      undo.push(llm.registerAdapter([provider], adapter))
      const row = llm.registerConfigurableProviders?.([
        { provider, displayName: name, settingsNs: NAMESPACE, settingsPath: [] },
      ])
      if (row) undo.push(row)
    } catch (error) {
      this.conflicts.set(
        backend,
        say`DSH refused the provider "${provider}": ${messageOf(error)}. Remove the other plugin that offers it.`,
      )
      this.#log.write(`DSH refused the provider "${provider}"; see /agents`)
    }
    this.#quietly(inheritHostDefaults(adapter))
  }

  #unregister(backend: BackendDefinition): void {
    for (const undo of this.#registered.get(backend) ?? []) undo()
    this.#registered.delete(backend)
    this.conflicts.delete(backend)
    this.#quietly(this.#runtime?.then((runtime) => runtime.releaseBackend(backend)))
  }

  async #prewarm(agent: HostAgent): Promise<void> {
    const [{ session }, options] = [agent, selectionOf(agent)]
    const backend = this.backends.find(({ provider }) => provider === options?.provider)
    if (!backend || !options?.model || !this.#registered.has(backend) || this.conflicts.has(backend)) return
    // A subagent's first step follows at once.
    if (session.header?.origin === 'subagent' || !this.#checked().settings.prewarm) return
    const provider = await (await this.runtime()).provider(backend)
    await provider.prewarm(session.id, options.model, options.reasoningEffort)
  }

  /** DSH keeps the description that it is given, so a change of language registers the command again. */
  #offerCommand(): void {
    this.#ctx.inject(['commands'], (ctx) => {
      let unregister = (): void => {}
      const renew = (): void => {
        unregister()
        unregister = ctx.commands.register(this.#command())
      }
      const start = (): (() => void) => {
        renew()
        this.#renewCommand = renew
        return () => {
          this.#renewCommand = () => {}
          unregister()
        }
      }
      this.#log.attempt(() => ctx.effect(start))
    })
  }

  #command(): Parameters<HostServices['commands']['register']>[0] {
    const names = listOf(...this.backends.map(({ name }) => name))
    const sections = this.backends.map(({ section }) => section).join('|')
    return {
      name: 'agents',
      description: render(say`${names}: status, doctor, inspector and traces`, this.#reader()),
      // Without `input`, DSH would send "/agents doctor" to the model.
      input: { hint: `[doctor [${sections}] | inspect [off] | trace | help]` },
      handler: ({ agent, rawInput }) =>
        import('./command.ts')
          .then(({ runCommand }) => runCommand(this, agent, rawInput))
          .catch((error: unknown) => ({ kind: 'error', text: render(describeError(error), this.#reader()) })),
    }
  }

  #refreshPicker(): void {
    this.#quietly(this.#runtime?.then((runtime) => runtime.refreshPicker('usual')))
  }

  #quietly(work: Promise<unknown> | undefined): void {
    work?.catch(this.#log.bug)
  }

  async #unload(): Promise<void> {
    this.#unloaded = true
    await Promise.allSettled([
      this.#runtime?.then((runtime) => runtime.close()),
      this.#sweeping,
      ...this.#reaped.values(),
    ])
  }
}
