/** Kiro's V3 engine: the profile is a session mode, settings are config options, and its extensions are `_kiro/…`. */
import { EventEmitter, once } from 'node:events'
import { z } from 'zod'
import type { Connection } from '../../actors/agent/acp-connection.ts'
import { type ConfigOptions, configOptions, updateIn } from '../../actors/agent/acp-messages.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Tuning } from '../../conversation/request.ts'
import { maybe } from '../../system/json.ts'
import { Engine, type NewSession, type Owner, type ToolCall, effortFault } from './engine.ts'
import { bridgeFault, isolationFault } from './errors.ts'
import { PROFILE } from './home.ts'

const info = z.object({
  kiro: z.looseObject({
    kind: z.string(),
    usagePercentage: maybe(z.number().nonnegative()),
    promptTurnSummaries: maybe(z.array(z.object({ usage: z.number() }))),
  }),
})

const mcpStatus = z.object({
  servers: z.array(z.object({ name: z.string(), status: z.string(), errorMessage: maybe(z.string()) })),
})

const modelMeta = z.object({ kiro: z.object({ hasEffort: z.boolean(), effortLevels: z.array(z.string()).catch([]) }) })

/** V3's own plumbing, which touches nothing on the machine. */
const PLUMBING_IDS = new Set<unknown>(['tool_load', 'tool_call'])
const PLUMBING_TITLES = new Set<unknown>(['Tool Load', 'Tool Call'])

export class V3 extends Engine {
  readonly args = ['acp', '--agent-engine=v3', '--auth-method=cli']
  /** V3 may replace a longer result with its head and tail, whatever the client asks. */
  readonly capacity = { characters: 30_000, images: true }
  readonly clientCapabilities = { _meta: { kiro: { settings: { largeToolOutputHandler: { enabled: false } } } } }
  readonly #changes = new EventEmitter()
  #options: ConfigOptions = []
  #mode: unknown

  sessionParams(): object {
    return { _meta: { kiro: { modeId: PROFILE } } }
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
      includeMcpJson: false,
      mcpServers: {},
      permissions: { rules },
    }
  }

  async verify(acp: Connection, { sessionId, modes, configOptions: options }: NewSession): Promise<void> {
    if (!modes?.availableModes.some(({ id }) => id === PROFILE)) {
      throw isolationFault('it did not load our agent profile')
    }
    this.#mode ??= modes.currentModeId
    // An update may have overtaken this response.
    this.#take([...options.filter(({ id }) => id !== 'mode' && !this.#option(id)), ...this.#options])
    if (this.#mode !== PROFILE) await acp.request('session/set_mode', { sessionId, modeId: PROFILE }, z.unknown())
    // On a cold start the model option comes late.
    while (this.#mode !== PROFILE || !this.#option('model')) await once(this.#changes, 'change')
  }

  /** A bad value is no error to V3, so the model is checked before and the effort after. */
  async tune(acp: Connection, sessionId: string, tuning: Tuning): Promise<void> {
    const set = async (configId: string, value: string): Promise<boolean> => {
      const reply = await acp.request(
        'session/set_config_option',
        { sessionId, configId, value },
        z.object({ configOptions }),
      )
      this.#take(reply.configOptions)
      return this.#option(configId)?.currentValue === value
    }
    const offered = this.#option('model')?.options?.map(({ value }) => value)
    if (offered?.includes(tuning.model) === false || !(await set('model', tuning.model))) {
      throw new Fault(
        'MODEL_UNAVAILABLE',
        `Kiro does not offer "${tuning.model}". Choose one of: ${offered?.join(', ')}.`,
      )
    }
    if (tuning.effort !== undefined && !(await set('effortLevel', tuning.effort))) throw effortFault(tuning)
  }

  forget(acp: Connection, sessionId: string): Promise<unknown> {
    const ask = (method: string): Promise<unknown> => acp.request(method, { sessionId }, z.unknown())
    return ask('_kiro/session/delete').catch(() => ask('session/delete'))
  }

  protected ownerOf({ title, kind = 'other', _meta }: ToolCall): Owner {
    const { serverName, toolId } = _meta?.kiro ?? {}
    if (serverName) return serverName === BRIDGE_NAME ? 'dsh' : 'native'
    if (toolId === 'fetch_cloud_config') return 'housekeeping'
    // A title only spares the step here. It never grants a permission.
    const plumbing = toolId
      ? PLUMBING_IDS.has(toolId)
      : PLUMBING_TITLES.has(title) && !/execute|edit|delete|move/.test(kind)
    return plumbing ? 'plumbing' : 'native'
  }

  protected hear(method: string, params: unknown): void {
    switch (method) {
      case 'session/update':
        return this.#update(updateIn(params))
      case '_kiro/customAgent/not_found':
        return this.fail(isolationFault('it did not load our agent profile'))
      case '_kiro/mcp/status': {
        const ours = mcpStatus.safeParse(params).data?.servers.find(({ name }) => name === BRIDGE_NAME)
        if (ours?.status === 'connected') this.bridgeConnection.resolve()
        if (ours?.status === 'failed' || ours?.status === 'disabled') {
          this.fail(bridgeFault(ours.errorMessage ?? ours.status))
        }
      }
    }
  }

  #update(update: Record<string, unknown>): void {
    if (update.sessionUpdate === 'config_option_update') return this.#take(configOptions.parse(update.configOptions))
    if (update.sessionUpdate === 'current_mode_update') return this.#noteMode(update.currentModeId)
    const said = update.sessionUpdate === 'session_info_update' ? info.safeParse(update._meta).data?.kiro : undefined
    if (!said) return
    if (said.kind === 'model_fallback') return this.fellBack(said)
    if (/^summarization_(?!fail)/.test(said.kind)) return this.compacted()
    const credits = said.promptTurnSummaries?.map(({ usage }) => usage)
    this.measure(said.usagePercentage, credits)
  }

  #take(options: ConfigOptions): void {
    this.#options = options
    for (const { value, _meta } of this.#option('model')?.options ?? []) {
      const model = modelMeta.safeParse(_meta).data?.kiro
      if (model) this.learnEfforts(value, model.hasEffort ? model.effortLevels : [])
    }
    this.#noteMode(this.#option('mode')?.currentValue ?? this.#mode)
  }

  #noteMode(mode: unknown): void {
    if (this.#mode === PROFILE && mode !== PROFILE) this.fail(isolationFault('it left our agent profile'))
    this.#mode = mode
    this.#changes.emit('change')
  }

  #option(id: string): ConfigOptions[number] | undefined {
    return this.#options.find((option) => option.id === id)
  }
}
