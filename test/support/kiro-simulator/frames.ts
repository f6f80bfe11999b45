/** The notifications and requests in which the two engines differ. */
import { MODELS } from './models.ts'
import { readSwitches } from './switches.ts'

const kinds = ['allow_once', 'allow_always', 'reject_once']

export function framesFor(v3, wire, session) {
  const sessionId = session.id
  const { bareCalls, toolList } = readSwitches()
  const update = (body) => wire.notify('session/update', { sessionId, update: body })
  const dev = (method, params) => wire.notify(`_kiro.dev/${method}`, { sessionId, ...params })
  const info = (kiro) => update({ sessionUpdate: 'session_info_update', _meta: { kiro } })
  const reasoning = () => ({
    support: true,
    effortLevels: MODELS.find(({ id }) => id === session.model)?.efforts ?? [],
  })
  const permission = (toolCall, optionIds, _meta) => {
    const options = optionIds.map((optionId, at) => ({ optionId, name: optionId, kind: kinds[at] }))
    return wire.ask('session/request_permission', { sessionId, toolCall, options, _meta }).then(({ outcome }) => {
      return options.find(({ optionId }) => optionId === outcome?.optionId)?.kind ?? 'cancelled'
    })
  }
  const shared = {
    update,
    chunk: (kind, text) => update({ sessionUpdate: `agent_${kind}_chunk`, content: { type: 'text', text } }),
    elsewhere: (body) => wire.notify('session/update', { sessionId: 'another', update: body }),
  }

  const v2Frames = {
    turnStart() {},
    context: (percent) => dev('metadata', { contextUsagePercentage: percent, reasoning: reasoning() }),
    turnEnd: (credits) => dev('metadata', { meteringUsage: credits.map((value) => ({ value, unit: 'credit' })) }),
    prepareCall: (toolCallId, title) =>
      dev('session/update', { update: { sessionUpdate: 'tool_call_chunk', toolCallId, title } }),
    announce: (toolCallId, server, toolName, input) =>
      update({
        sessionUpdate: 'tool_call',
        toolCallId,
        title: `Running: @${server}/${toolName}`,
        rawInput: { __tool_use_purpose: 'to go on', ...input },
        ...(!bareCalls && { _meta: { kiro: { toolName, mcpServerName: server } } }),
      }),
    announceNative: (toolCallId, toolName, title) =>
      update({
        sessionUpdate: 'tool_call',
        toolCallId,
        ...(toolName === 'subagent'
          ? { title: 'Spawning agent crew' }
          : { title, kind: toolName === 'shell' ? 'execute' : 'read', _meta: { kiro: { toolName } } }),
      }),
    ask: (toolCall, identity, canReject = true) =>
      permission(toolCall, kinds.slice(0, canReject ? 3 : 2), identity && { mcpToolIdentity: identity }),
    mcp(serverName, status) {
      const method =
        { connected: 'server_initialized', failed: 'server_init_failure', connecting: '' }[status] ??
        'governance_disabled'
      if (method) dev(`mcp/${method}`, { serverName, ...(status === 'failed' && { error: 'connection refused' }) })
    },
    profileMissing: (requestedAgent) => dev('agent/not_found', { requestedAgent, fallbackAgent: 'kiro_default' }),
    tools(tools) {
      const extra = { 'odd entry': [{ name: 7 }], shell: [{ name: 'shell', source: 'built-in' }] }[toolList] ?? []
      dev('commands/available', { commands: [], ...(toolList !== 'empty frame' && { tools: [...tools, ...extra] }) })
    },
    stall: (sessionUpdate) => dev('session/update', { update: { sessionUpdate, message: 'Still working' } }),
    compacted: () => ['started', 'completed'].forEach((type) => dev('compaction/status', { status: { type } })),
    fallback: (notice, cause) =>
      dev('session/update', { update: { sessionUpdate: 'model_fallback', ...notice, cause } }),
    discard: () => dev('session/update', { update: { sessionUpdate: 'stream_discarded' } }),
    refuse: () =>
      dev('metadata', { stopReason: 'CONTENT_FILTERED', refusal: { category: 'X', explanation: 'not that' } }),
  }

  const v3Frames = {
    turnStart() {
      info({ kind: 'turn_start' })
      update({
        sessionUpdate: 'tool_call',
        toolCallId: 'cloud',
        title: 'Fetching your cloud config',
        _meta: { kiro: { toolId: 'fetch_cloud_config' } },
      })
      update({ sessionUpdate: 'tool_call_update', toolCallId: 'cloud', status: 'completed' })
    },
    context(usagePercentage) {
      info({ kind: 'context_usage', usagePercentage, summarizationThreshold: 80 })
      info({ kind: 'context_usage', usagePercentage: null })
    },
    turnEnd(credits, stopReason) {
      info({ kind: 'turn_completion', promptTurnSummaries: credits.map((usage) => ({ unit: 'credit', usage })) })
      info({ kind: 'turn_end', stopReason })
    },
    prepareCall() {},
    loadTool(toolCallId, found) {
      const title = found ? 'Tool Load' : 'Load Resource'
      update({
        sessionUpdate: 'tool_call',
        toolCallId,
        title,
        kind: 'other',
        _meta: { kiro: { toolOrigin: 'default' } },
      })
      update({ sessionUpdate: 'tool_call_update', toolCallId, status: found ? 'completed' : 'failed' })
    },
    showError: ({ message, data }) => info({ kind: 'display_error', message, errorType: data.errorType }),
    announce: (toolCallId, serverName, tool, input) =>
      update({
        sessionUpdate: 'tool_call',
        toolCallId,
        title: `@${serverName}/${tool}`,
        kind: 'other',
        status: 'pending',
        rawInput: { tool_id: `${serverName}::${tool}`, arguments: input },
        _meta: { kiro: { serverName, toolOrigin: 'default' } },
      }),
    announceNative: (toolCallId, tool, title) =>
      update({
        sessionUpdate: 'tool_call',
        toolCallId,
        title,
        kind: tool === 'shell' ? 'execute' : 'read',
        _meta: { kiro: { toolOrigin: 'default' } },
      }),
    ask: (toolCall, identity, canReject = true) =>
      permission(
        toolCall,
        ['accept', 'always-accept', 'reject'].slice(0, canReject ? 3 : 2),
        identity && { kiro: { mcpTool: { version: 1, identity } } },
      ),
    mcp(name, status) {
      const errorMessage = status === 'failed' ? 'connection refused' : null
      const [method, params] = {
        forbidden: ['mcp/governance_disabled', {}],
        filtered: ['mcp/status', { servers: [], accessModeFilteredServers: [name] }],
        unfetched: ['mcp/governance_disabled', { reason: 'api_failure' }],
        'unfetched state': ['governance/state', { features: { mcpEnabled: false }, disabledReason: 'api_failure' }],
        policy: ['governance/state', { features: { mcpEnabled: false } }],
      }[status] ?? ['mcp/status', { servers: [{ name, status, errorMessage }] }]
      wire.notify(`_kiro/${method}`, { sessionId, ...params })
    },
    profileMissing: () => wire.notify('_kiro/customAgent/not_found', { sessionId }),
    tools(tools) {
      const extra = { 'odd entry': [7], shell: ['shell', 'write'], read: ['read'] }[toolList] ?? []
      const tags = [...tools, ...extra.map((name) => ({ name, source: 'built-in' }))].map(({ name, source }) =>
        source === 'built-in'
          ? { source: 'builtin', tag: name }
          : { source: 'mcp', tag: `@${source.slice(4)}/${name}` },
      )
      wire.notify('_kiro/tools/didChange', { sessionId, ...(toolList !== 'empty frame' && { tags }) })
    },
    compacted: () => ['started', 'completed'].forEach((stage) => info({ kind: `summarization_${stage}` })),
    fallback: (notice, cause) =>
      info({ kind: 'model_fallback', ...notice, trigger: cause === 'refused' ? 'refusal' : 'availability' }),
    stall: (method) => wire.notify(method, { level: 'warning', message: 'Still working' }),
    /** Resolves with whether it was told to go on. */
    async askToGoOn() {
      const toolCall = { toolCallId: 'failure-intervention-prompt-1', title: 'What would you like me to do?' }
      const kiro = { toolId: 'user_input', userInputReason: 'failure-intervention' }
      update({ sessionUpdate: 'tool_call', ...toolCall, kind: 'other', status: 'pending', _meta: { kiro } })
      const options = ['cancel', 'keep-iterating'].map((optionId) => ({ optionId, kind: 'allow_once' }))
      const question = { sessionId, toolCall, options, _meta: { kiro: { askKind: 'question' } } }
      const { outcome } = await wire.ask('session/request_permission', question)
      update({ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status: 'completed' })
      return outcome?.optionId === 'keep-iterating'
    },
    discard() {},
    refuse() {},
  }
  return { ...shared, ...(v3 ? v3Frames : v2Frames) }
}
