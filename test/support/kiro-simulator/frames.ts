/** The notifications and requests in which the two engines differ. */
import { MODELS } from './models.ts'
import { readSwitches } from './switches.ts'

const kinds = ['allow_once', 'allow_always', 'reject_once']

export function framesFor(v3, wire, session) {
  const sessionId = session.id
  const { bareCalls } = readSwitches()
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
        title,
        kind: toolName === 'shell' ? 'execute' : 'read',
        _meta: { kiro: { toolName } },
      }),
    ask: (toolCall, identity, canReject = true) =>
      permission(toolCall, kinds.slice(0, canReject ? 3 : 2), identity && { mcpToolIdentity: identity }),
    mcp(serverName, status) {
      const method = {
        connected: 'server_initialized',
        failed: 'server_init_failure',
        disabled: 'governance_disabled',
      }[status]
      if (method) dev(`mcp/${method}`, { serverName, ...(status === 'failed' && { error: 'connection refused' }) })
    },
    profileMissing: (requestedAgent) => dev('agent/not_found', { requestedAgent, fallbackAgent: 'kiro_default' }),
    tools: (tools) => dev('commands/available', { commands: [], prompts: [], tools }),
    compacted: () => ['started', 'completed'].forEach((type) => dev('compaction/status', { status: { type } })),
    fallback: (notice) => dev('session/update', { update: { sessionUpdate: 'model_fallback', ...notice } }),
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
    turnEnd(credits) {
      info({ kind: 'turn_completion', promptTurnSummaries: credits.map((usage) => ({ unit: 'credit', usage })) })
      info({ kind: 'turn_end' })
    },
    prepareCall(id) {
      update({
        sessionUpdate: 'tool_call',
        toolCallId: `load-${id}`,
        title: 'Tool Load',
        kind: 'other',
        status: 'pending',
      })
      update({ sessionUpdate: 'tool_call_update', toolCallId: `load-${id}`, status: 'completed' })
    },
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
    mcp: (name, status) =>
      wire.notify('_kiro/mcp/status', {
        servers: [{ name, status, errorMessage: status === 'failed' ? 'connection refused' : null }],
      }),
    profileMissing: () => wire.notify('_kiro/customAgent/not_found', { sessionId }),
    tools: () => wire.notify('_kiro/tools/didChange', { tags: [] }),
    compacted: () => ['started', 'completed'].forEach((stage) => info({ kind: `summarization_${stage}` })),
    fallback: (notice) => info({ kind: 'model_fallback', ...notice }),
    discard() {},
    refuse() {},
  }
  return { ...shared, ...(v3 ? v3Frames : v2Frames) }
}
