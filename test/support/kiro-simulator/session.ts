/** One ACP session: its profile, its MCP server, its settings and its transcript. */
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { framesFor } from './frames.ts'
import { McpClient } from './mcp-client.ts'
import { MODELS, RpcError, serviceError } from './models.ts'
import { builtInsOf, inherited, kiroHome, loadProfile, profileNames, readJson } from './profile.ts'
import { readSwitches, record } from './switches.ts'
import { Transcript } from './transcript.ts'
import { Turn } from './turn.ts'

const sizes = new WeakMap()
const sizeOf = (value) => sizes.get(value) ?? sizes.set(value, JSON.stringify(value).length).get(value)

export class Session {
  id
  v3
  frames
  profile
  mcp
  effort
  model = 'auto'
  history = []
  turn
  transcript
  wire
  /** What the client sent with `initialize` and with the session. V3 takes no setting from `cli.json`. */
  settings
  /** The tools that a model call has loaded. */
  loaded = new Set()
  /** Its start is played from a recording, which also has its lists of tools. */
  isRecorded = false
  #switches = readSwitches()
  #available
  #mcpTools = []
  #lost = 0

  constructor(v3, wire, clientMeta, id = v3 ? `sess_${randomUUID()}` : randomUUID()) {
    this.v3 = v3
    this.id = id
    this.wire = wire
    this.settings = { ...clientMeta?.settings, telemetry: clientMeta?.telemetryEnabled ?? true }
    this.frames = framesFor(v3, wire, this)
  }

  async load(params) {
    const { load } = this.#switches
    const transcript = new Transcript(this.id, params.cwd)
    await sleep(this.#switches.startMs?.session ?? 0)
    if (load === 'hangs') await new Promise(() => {})
    if (load === 'strict' && !transcript.exists()) {
      throw new RpcError({ code: -32603, message: 'Internal error', data: { details: 'No such session' } })
    }
    this.history = transcript.replay(this.frames, load !== 'unmarked')
    record('load', { messages: this.history.length })
    if (load === 'loses profile') this.#switches = { ...this.#switches, ignoreProfile: 'echo' }
    const { sessionId: _, ...response } = await this.start(params)
    return response
  }

  async start({ cwd, mcpServers: [server], additionalDirectories, _meta }, agentFlag = undefined) {
    const { ignoreProfile, listsDefaultsFirst, commandsFirst, lateModelOption, rejectedToken } = this.#switches
    Object.assign(this.settings, _meta?.kiro?.settings)
    const wanted = this.v3 ? _meta?.kiro?.modeId : agentFlag
    this.#available = ignoreProfile
      ? undefined
      : loadProfile(wanted ?? profileNames()[0], this.v3, additionalDirectories)
    if (listsDefaultsFirst) this.#listTools()
    this.profile = wanted ? this.#available : undefined
    if (wanted && !this.#available && (ignoreProfile ?? 'notice') === 'notice') this.frames.profileMissing(wanted)
    record('session', {
      cwd,
      server,
      profile: this.#available,
      inherited: inherited(cwd),
      settings: readJson(join(kiroHome(), 'settings', 'cli.json')),
      telemetry: this.v3 && this.settings.telemetry,
    })
    this.transcript = new Transcript(this.id, this.v3 && cwd).open(this.history)

    // V2 holds its response until the server has connected; V3 does not.
    const connected = server && this.connect(server)
    if (!this.v3 && this.#switches.mcp !== 'never') await connected
    if (commandsFirst || this.v3) this.#listTools()
    else setTimeout(() => this.#listTools(), 5)
    if (rejectedToken === 'shown') setTimeout(() => this.frames.showError(serviceError('login', true).body), 20)
    if (this.v3 && lateModelOption) setTimeout(() => this.#announceOptions(), 100)

    const availableModes = [this.#defaultMode(), this.#available?.name].filter(Boolean).map((id) => ({ id, name: id }))
    const modes = {
      currentModeId: ignoreProfile === 'echo' ? (wanted ?? profileNames()[0]) : this.#mode(),
      availableModes,
    }
    if (this.v3) {
      return {
        sessionId: this.id,
        modes,
        configOptions: this.#options().filter(({ id }) => !lateModelOption || id !== 'model'),
      }
    }
    return {
      sessionId: this.id,
      modes,
      models: { currentModelId: this.model, availableModels: MODELS.map(({ id }) => ({ modelId: id, name: id })) },
    }
  }

  /** A tool that Kiro cannot take is dropped in silence. */
  tools() {
    const builtIns = builtInsOf(this.profile, this.v3)
    const valid = ({ name, description }) =>
      /^[a-zA-Z]\w*$/.test(name) && `mcp_${this.mcp.name}_${name}`.length <= 64 && description
    const shadowed = ({ name }) => builtInsOf(undefined, this.v3).includes(name)
    return [
      ...builtIns.map((name) => ({ name, source: 'built-in' })),
      ...this.#mcpTools
        .filter((tool) => valid(tool) && !shadowed(tool))
        .map(({ name, description, inputSchema }) => ({
          name,
          description: description.slice(0, 10_004),
          parameters: inputSchema,
          source: `mcp:${this.mcp.name}`,
        })),
    ]
  }

  isDeferred(name) {
    const direct =
      !this.#switches.defersTools && this.settings.toolSearch?.neverDefer?.includes(`${this.mcp?.name}::${name}`)
    return this.v3 && !direct && !this.loaded.has(name)
  }

  get compacts() {
    return this.v3 && (this.#switches.compactsAnyway || !this.settings.disableAutoCompaction?.enabled)
  }

  characters() {
    return [this.profile ?? {}, this.#mcpTools, ...this.history].reduce((sum, each) => sum + sizeOf(each), 0)
  }

  losesNextResult() {
    return this.#switches.losesFirstResult && this.#lost++ === 0
  }

  async prompt(prompt) {
    if (this.turn) throw serviceError('inProgress', this.v3)
    record('prompt', { at: String(process.hrtime.bigint()), characters: JSON.stringify(prompt).length })
    this.turn = new Turn(this)
    try {
      return { stopReason: await this.turn.run(prompt) }
    } finally {
      this.turn = undefined
    }
  }

  setModel(model) {
    this.model = model
    this.effort = undefined
    return {}
  }

  setEffort(effort) {
    const success = this.#efforts().includes(effort)
    if (success) this.effort = effort
    return { success, message: success ? `Effort set to ${effort}` : 'invalid effort level' }
  }

  setMode(modeId) {
    if (modeId === this.#available?.name) this.profile = this.#available
    const announce = () => {
      if (this.#switches.modeSwitch !== 'unconfirmed') this.#announceOptions()
      this.#listTools()
    }
    if (this.#switches.modeSwitch === 'confirmed first') announce()
    else setTimeout(announce, 5)
    return {}
  }

  setOption(configId, value) {
    if (configId === 'model') this.setModel(value)
    if (configId === 'effortLevel') this.setEffort(value)
    this.#announceOptions()
    return { configOptions: this.#options() }
  }

  delete() {
    this.transcript.delete()
    return { success: true }
  }

  async connect(server) {
    const { mcp: fault, mcpProtocol, discovers } = this.#switches
    this.mcp = new McpClient(server)
    this.frames.mcp(server.name, 'connecting')
    if (fault === 'never') return
    if (fault && fault !== 'late') return this.frames.mcp(server.name, fault)
    if (fault === 'late') await sleep(300)
    try {
      const tools = await this.mcp.connect(
        mcpProtocol,
        this.v3 && (discovers || server._meta?.kiro?.versionNegotiation !== 'legacy'),
      )
      if (fault === 'late') await sleep(100)
      this.#mcpTools = tools
      this.frames.mcp(server.name, 'connected')
      if (this.v3) this.#listTools()
    } catch {
      this.frames.mcp(server.name, 'failed')
    }
  }

  #listTools() {
    if (this.#switches.toolList === 'never' || this.isRecorded) return
    this.frames.tools(this.tools().map(({ name, source }) => ({ name, description: '', source })))
  }

  #defaultMode = () => (this.v3 ? 'vibe' : 'kiro_default')
  #mode = () => this.profile?.name ?? this.#defaultMode()
  #efforts = () => MODELS.find(({ id }) => id === this.model)?.efforts ?? []
  #announceOptions = () => this.frames.update({ sessionUpdate: 'config_option_update', configOptions: this.#options() })

  #options() {
    const models = MODELS.map(({ id, rate, efforts }) => ({
      value: id,
      name: id,
      _meta: {
        kiro: {
          rateMultiplier: rate,
          hasEffort: efforts.length > 0,
          ...(efforts.length > 0 && { effortLevels: efforts }),
        },
      },
    }))
    const effort = {
      id: 'effortLevel',
      currentValue: this.effort ?? 'medium',
      options: this.#efforts().map((value) => ({ value })),
    }
    return [
      { id: 'mode', currentValue: this.#mode(), options: [] },
      ...(this.#switches.rejectedToken ? [] : [{ id: 'model', currentValue: this.model, options: models }]),
      ...(this.#efforts().length > 0 ? [effort] : []),
    ].map((option) => ({ type: 'select', name: option.id, ...option }))
  }
}
