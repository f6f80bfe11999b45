/** Kiro's V2 engine: the profile is a flag, and its extensions are `_kiro.dev/…`. */
import * as z from 'zod'
import type { Connection } from '../../actors/agent/acp-connection.ts'
import { mcpServersOf, updateIn } from '../../actors/agent/acp-messages.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Tuning } from '../../conversation/request.ts'
import { say } from '../../messages/text.ts'
import { type Command, run } from '../../system/child.ts'
import { maybe } from '../../system/json.ts'
import { Scope } from '../../system/scope.ts'
import { Engine, type Owner, type AcpSession, type ToolCall, effortFault } from './engine.ts'
import { bridgeFault, isolationFault, mcpForbiddenFault } from './errors.ts'
import { PROFILE } from './home.ts'

const notice = z
  .object({
    serverName: maybe(z.string()),
    error: maybe(z.string()),
    apiFailure: maybe(z.boolean()),
    contextUsagePercentage: maybe(z.number().nonnegative()),
    meteringUsage: maybe(z.array(z.object({ value: z.number() }))),
    reasoning: maybe(z.object({ effortLevels: z.array(z.string()) })),
    refusal: maybe(z.object({ explanation: maybe(z.string()) })),
    stopReason: maybe(z.string()),
  })
  .catch({})

const toolList = z.object({ tools: z.array(z.object({ name: z.string(), source: z.string() })) })

export class V2 extends Engine {
  readonly args = ['acp', '--agent-engine', 'v2', '--agent', PROFILE]
  /** The classic engine cut results at 400,000 bytes, and a character may take three. Images reach the model as JSON. */
  readonly capacity = { characters: 130_000, images: false }
  readonly marksTurnEnd = false
  readonly canLoad = false
  #model: string | undefined

  clientCapabilities(): object {
    return {}
  }

  sessionParams(): object {
    return { mcpServers: mcpServersOf(this.launch) }
  }

  profile(): object {
    const { tools } = this
    return {
      prompt: this.launch.instructions,
      tools,
      allowedTools: tools,
      includeMcpJson: false,
      resources: [],
      hooks: {},
    }
  }

  async verify(_: Connection, { modes }: AcpSession): Promise<undefined> {
    // `currentModeId` alone has echoed a profile that was not found.
    if (modes?.currentModeId !== PROFILE || !modes.availableModes.some(({ id }) => id === PROFILE)) {
      throw isolationFault(say`it did not load our agent profile`)
    }
    await this.untilIsolated(() => true)
  }

  async tune(acp: Connection, sessionId: string, tuning: Tuning): Promise<void> {
    this.#model = undefined
    await acp.request('session/set_model', { sessionId, modelId: tuning.model }, z.unknown())
    this.#model = tuning.model
    if (tuning.effort === undefined) return
    // Not the --effort flag, which Kiro may save as the user's default.
    const command = { command: 'effort', args: { value: tuning.effort } }
    const reply = await acp.request(
      '_kiro.dev/commands/execute',
      { sessionId, command },
      z.object({ success: z.boolean() }),
    )
    if (!reply.success) throw effortFault(tuning)
  }

  askUsage(acp: Connection, sessionId: string | undefined): Promise<unknown> {
    return acp.request(
      '_kiro.dev/commands/execute',
      { sessionId, command: { command: 'usage', args: {} } },
      z.unknown(),
    )
  }

  async forget(acp: Connection, sessionId: string, command: Command): Promise<unknown> {
    // The session holds a lock on its transcript until it is evicted.
    await acp.request('_kiro.dev/session/terminate', { sessionId }, z.unknown()).catch(() => {})
    const args = ['chat', '--delete-session', sessionId, '--session-source', 'v2']
    const scope = new Scope(() => {})
    // Signed out, `chat` would open a browser.
    const login = await run(scope, { ...command, args: ['whoami'] }, 1000)
    return login.status === 0 && run(scope, { ...command, args }, 3000)
  }

  protected ownerOf({ _meta, kind, title = '' }: ToolCall): Owner {
    // Older builds may send no metadata, and neither an MCP call nor a sub-agent has a kind. The title only spares the step.
    if (!_meta && !kind) return title.startsWith(`Running: @${BRIDGE_NAME}/`) ? 'plumbing' : 'native'
    const { mcpServerName, toolName } = _meta?.kiro ?? {}
    // An alias never equals a built-in's name, so it identifies a call on builds that leave the server out.
    const ours = mcpServerName ? mcpServerName === BRIDGE_NAME : this.launch.bridge?.aliases.has(String(toolName))
    return ours ? 'dsh' : 'native'
  }

  protected hear(method: string, params: unknown): void {
    const said = notice.parse(params)
    switch (method) {
      case '_kiro.dev/session/update':
        return this.#update(updateIn(params))
      case '_kiro.dev/metadata':
        return this.#metadata(said)
      case '_kiro.dev/commands/available':
        return this.#checkTools(params)
      case '_kiro.dev/error/rate_limit':
        return this.retrying()
      case '_kiro.dev/agent/not_found':
        return this.fail(isolationFault(say`it did not load our agent profile`))
      case '_kiro.dev/mcp/server_initialized':
        if (said.serverName === BRIDGE_NAME) this.bridgeConnection.resolve()
        return
      case '_kiro.dev/mcp/server_init_failure':
      case '_kiro.dev/mcp/oauth_request':
        if (said.serverName === BRIDGE_NAME) this.fail(bridgeFault(said.error ?? say`the connection failed`))
        return
      case '_kiro.dev/mcp/governance_disabled':
        if (this.launch.bridge) this.fail(mcpForbiddenFault(said.apiFailure === true))
        return
      case '_kiro.dev/compaction/status':
        // Whatever its status: after `failed`, the prompt may never be answered.
        this.compacted()
    }
  }

  #checkTools(params: unknown): void {
    const tools = toolList.safeParse(params).data?.tools
    const foreign = tools?.find(({ source }) => source !== `mcp:${BRIDGE_NAME}`)
    this.noteTools(
      tools ? foreign && say`it has its own tool "${foreign.name}"` : say`its list of tools cannot be read`,
    )
  }

  #update(update: Record<string, unknown>): void {
    if (update.sessionUpdate === 'model_fallback') this.fellBack(update)
    if (update.sessionUpdate === 'stream_discarded') this.launch.report({ type: 'agent.retracted' })
    if (update.sessionUpdate === 'stream_stall_notice' || update.sessionUpdate === 'retry_warning') this.retrying()
    if (update.sessionUpdate !== 'tool_call_chunk') return
    this.modelHasSpoken = true
    this.launch.report({ type: 'agent.progressed' })
  }

  #metadata(said: z.infer<typeof notice>): void {
    const credits = said.meteringUsage?.map(({ value }) => value)
    this.measure(said.contextUsagePercentage, credits)
    if (said.reasoning && this.#model && this.modelHasSpoken) {
      this.learnEfforts(this.#model, said.reasoning.effortLevels)
    }
    // The prompt may still end with `end_turn`.
    if (said.refusal || said.stopReason === 'CONTENT_FILTERED') {
      const why = said.refusal?.explanation ?? say`content filter`
      this.fail(new Fault('REFUSED', say`The model refused this request (${why}). Reword it, or choose another model.`))
    }
  }
}
