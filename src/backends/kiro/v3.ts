/** Kiro's V3 engine: the profile is a session mode, settings are config options, and its extensions are `_kiro/…`. */
import * as z from 'zod'
import { TRY_AGAIN } from '../../../machines/failures.ts'
import type { Connection } from '../../actors/agent/acp-connection.ts'
import { type ConfigOptions, configOptions, mcpServersOf, updateIn } from '../../actors/agent/acp-messages.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { type Failure, Fault } from '../../conversation/failure.ts'
import type { Block } from '../../conversation/images.ts'
import type { Tuning } from '../../conversation/request.ts'
import type { Output } from '../../conversation/step.ts'
import { say } from '../../messages/text.ts'
import { maybe } from '../../system/json.ts'
import { Engine, type Owner, type AcpSession, type ToolCall, effortFault } from './engine.ts'
import { explainError, isAccountError, isolationFault, rejectedLoginFault } from './errors.ts'
import { type KiroHome, PROFILE } from './home.ts'
import { bridgeNewsIn } from './v3-mcp.ts'
import { breachIn, ownerOf } from './v3-tools.ts'

const info = z.object({
  kiro: z.looseObject({
    kind: z.string(),
    stopReason: maybe(z.string()),
    message: maybe(z.string()),
    errorType: maybe(z.string()),
    usagePercentage: maybe(z.number().nonnegative()),
    promptTurnSummaries: maybe(z.array(z.object({ usage: z.number() }))),
  }),
})

const modelMeta = z.object({ kiro: z.object({ hasEffort: z.boolean(), effortLevels: z.array(z.string()).catch([]) }) })

export class V3 extends Engine {
  readonly args = ['acp', '--agent-engine=v3', '--auth-method=cli']
  /** V3 may replace a longer result with its head and tail, whatever the client asks. */
  readonly capacity = { characters: 30_000, images: true }
  readonly marksTurnEnd = true
  readonly canLoad = true
  #options: ConfigOptions = []
  #mode: unknown
  /** The model that we have set, and whether a turn has begun since. An update from before then may be out of date. */
  #chosen: { model: string; isInUse: boolean } | undefined
  #marksTurnStart = false
  /** The prompt has been sent, and its turn has not begun. */
  #awaitsTurnStart = false
  #turnError: { shown: Fault | undefined; ended: boolean } = { shown: undefined, ended: false }

  /** V3 takes these here and in `session/new`, not from `cli.json`. One bad field makes it drop them all. */
  clientCapabilities(home: KiroHome): object {
    const neverDefer = [...(this.launch.bridge?.aliases ?? [])].map((alias) => `${BRIDGE_NAME}::${alias}`)
    const settings = { largeToolOutputHandler: { enabled: false }, toolSearch: { enabled: false, neverDefer } }
    return { _meta: { kiro: { settings, ...(home.refusesTelemetry() && { telemetryEnabled: false }) } } }
  }

  /** Every recorded client creates a session in the default mode and then changes it. A load must name the mode. */
  sessionParams(loads: boolean): object {
    // Kiro's memory would show the model what DSH's history lacks, and reflect on each chat with model calls of its own.
    const settings = { disableAutoCompaction: { enabled: true }, memory: { mode: 'disabled', reflection: false } }
    return {
      mcpServers: mcpServersOf(this.launch, { _meta: { kiro: { versionNegotiation: 'legacy' } } }),
      _meta: { kiro: { ...(loads && { modeId: PROFILE }), settings } },
    }
  }

  profile(): object {
    const rules = [
      { capability: 'mcp', match: [`${BRIDGE_NAME}/*`], effect: 'allow' },
      // Without this the model keeps `disclose_context`, which loads the user's skills.
      { capability: 'builtin', effect: 'deny' },
    ]
    return {
      prompt: this.launch.instructions,
      tools: this.tools,
      // With a bridge they must stay, in case its tools are deferred after all.
      ...(!this.launch.bridge && {
        excludedTools: ['load_resource', 'tool_load', 'tool_call', 'disclose_context', 'kiro_powers'],
      }),
      includeMcpJson: false,
      mcpServers: {},
      permissions: { rules },
    }
  }

  async verify(
    acp: Connection,
    { sessionId, modes, configOptions: options }: AcpSession,
  ): Promise<Failure | undefined> {
    if (!modes?.availableModes.some(({ id }) => id === PROFILE)) {
      throw isolationFault(say`it did not load our agent profile`)
    }
    this.#mode ??= modes.currentModeId
    // An update may have overtaken this response.
    this.#take([...options.filter(({ id }) => id !== 'mode' && !this.#option(id)), ...this.#options])
    if (this.#mode !== PROFILE) {
      // A list from the default mode proves nothing about ours.
      if (modes.currentModeId !== PROFILE) this.forgetTools()
      await acp.request('session/set_mode', { sessionId, modeId: PROFILE }, z.unknown())
      // Not every build confirms that. This does, in its response.
      if (this.#mode !== PROFILE) await this.#set(acp, sessionId, 'mode', PROFILE)
    }
    await this.untilIsolated(() => this.#mode === PROFILE)
    return this.#option('model') ? undefined : rejectedLoginFault().failure
  }

  /** On a cold start the model option comes late, and with a rejected login it never comes. */
  override authenticated(): Promise<void> {
    return this.until(() => this.#option('model') !== undefined)
  }

  override beginTurn(prompt: readonly Block[]): void {
    super.beginTurn(prompt)
    this.#awaitsTurnStart = this.#marksTurnStart
    this.#turnError = { shown: undefined, ended: false }
  }

  override endTurn(stopReason: string): void {
    const { shown, ended } = this.#turnError
    if (ended || stopReason === 'error') {
      throw shown ?? new Fault('SERVER', say`Kiro’s turn failed, and it did not say why. ${TRY_AGAIN}`)
    }
  }

  /** A bad value is no error to V3, so the model is checked before and the effort after. */
  async tune(acp: Connection, sessionId: string, tuning: Tuning): Promise<void> {
    const set = (configId: string, value: string): Promise<boolean> => this.#set(acp, sessionId, configId, value)
    this.#chosen = undefined
    const offered = this.#option('model')?.options?.map(({ value }) => value)
    if (offered?.includes(tuning.model) === false || !(await set('model', tuning.model))) {
      throw new Fault(
        'MODEL_UNAVAILABLE',
        say`Kiro does not offer "${tuning.model}". Choose one of: ${offered?.join(', ') ?? ''}.`,
      )
    }
    if (tuning.effort !== undefined && !(await set('effortLevel', tuning.effort))) throw effortFault(tuning)
    this.#chosen = { model: tuning.model, isInUse: false }
  }

  askUsage(acp: Connection): Promise<unknown> {
    return acp.request('_kiro/account/getUsage', {}, z.unknown())
  }

  forget(acp: Connection, sessionId: string): Promise<unknown> {
    const ask = (method: string): Promise<unknown> => acp.request(method, { sessionId }, z.unknown())
    return ask('_kiro/session/delete').catch(() => ask('session/delete'))
  }

  protected ownerOf(call: ToolCall): Owner {
    return ownerOf(call)
  }

  protected override speak(output: Output): void {
    if (this.#awaitsTurnStart) {
      this.fail(new Fault('SERVER', say`Kiro wrote after its last reply had ended. ${TRY_AGAIN}`))
    } else super.speak(output)
  }

  protected hear(method: string, params: unknown): void {
    switch (method) {
      case 'session/update':
        return this.#update(updateIn(params))
      case '_kiro/customAgent/not_found':
        return this.fail(isolationFault(say`it did not load our agent profile`))
      case '_kiro/tools/didChange':
        return this.noteTools(breachIn(params))
      case '_kiro/error/rate_limit':
      case '_kiro/system/notify':
        return this.retrying()
      default: {
        const news = this.launch.bridge && bridgeNewsIn(method, params)
        if (news === 'connected') this.bridgeConnection.resolve()
        else if (news) this.fail(news)
      }
    }
  }

  #update(update: Record<string, unknown>): void {
    if (update.sessionUpdate === 'config_option_update') return this.#take(configOptions.parse(update.configOptions))
    if (update.sessionUpdate === 'current_mode_update') return this.#noteMode(update.currentModeId)
    const said = update.sessionUpdate === 'session_info_update' ? info.safeParse(update._meta).data?.kiro : undefined
    if (!said) return
    if (said.kind === 'model_fallback') return this.fellBack(said)
    if (said.kind.startsWith('summarization_')) return this.compacted()
    if (said.kind === 'display_error') return this.#noteError(said)
    if (said.kind === 'turn_end') this.#turnError.ended = said.stopReason === 'error'
    if (said.kind === 'turn_start') this.#noteTurnStart()
    const credits = said.promptTurnSummaries?.map(({ usage }) => usage)
    this.measure(said.usagePercentage, credits)
  }

  #noteTurnStart(): void {
    this.#marksTurnStart = true
    this.#awaitsTurnStart = false
    if (this.#chosen) this.#chosen.isInUse = true
    this.#checkModel()
  }

  /** Kiro may switch to another model by only changing the option. With `auto`, the choice is Kiro's. */
  #checkModel(): void {
    const { model: from, isInUse } = this.#chosen ?? {}
    const to = this.#option('model')?.currentValue
    if (isInUse && from !== 'auto' && typeof to === 'string' && to !== from) this.fellBack({ from, to })
  }

  /** Kiro may go on after showing an error, but not after one with the login or the account. */
  #noteError(said: z.infer<typeof info>['kiro']): void {
    const { message = '', errorType = '' } = said
    // This one quotes an MCP server. What happens to the bridge comes in `_kiro/mcp/status`.
    if (errorType === 'mcp_connection_error') return
    this.#turnError.shown = explainError({ message, data: said }, '')
    if (isAccountError(errorType)) this.fail(this.#turnError.shown)
  }

  async #set(acp: Connection, sessionId: string, configId: string, value: string): Promise<boolean> {
    const reply = await acp.request(
      'session/set_config_option',
      { sessionId, configId, value },
      z.object({ configOptions }),
    )
    this.#take(reply.configOptions)
    return this.#option(configId)?.currentValue === value
  }

  #take(options: ConfigOptions): void {
    this.#options = options
    for (const { value, _meta } of this.#option('model')?.options ?? []) {
      const model = modelMeta.safeParse(_meta).data?.kiro
      if (model) this.learnEfforts(value, model.hasEffort ? model.effortLevels : [])
    }
    this.#noteMode(this.#option('mode')?.currentValue ?? this.#mode)
    this.#checkModel()
  }

  #noteMode(mode: unknown): void {
    if (mode !== PROFILE) this.breached(say`it left our agent profile`)
    this.#mode = mode
    this.changed()
  }

  #option(id: string): ConfigOptions[number] | undefined {
    return this.#options.find((option) => option.id === id)
  }
}
