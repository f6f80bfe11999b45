/** What V3's notifications say of its connection to the bridge. */
import * as z from 'zod'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import type { Fault } from '../../conversation/failure.ts'
import { isRecord, maybe } from '../../system/json.ts'
import { bridgeFault, mcpForbiddenFault } from './errors.ts'

const names = z.array(z.unknown()).catch([])

const mcpStatus = z.object({
  servers: z.array(z.object({ name: z.string(), status: z.string(), errorMessage: maybe(z.string()) })).catch([]),
  accessModeFilteredServers: names,
  unresolvedRegistryServers: names,
})

const mcpIsOff = z.object({ features: z.object({ mcpEnabled: z.literal(false) }) })

function policyFaultIn(params: unknown): Fault {
  const { apiFailure, reason, disabledReason } = isRecord(params) ? params : {}
  return mcpForbiddenFault(apiFailure === true || [reason, disabledReason].includes('api_failure'))
}

export function bridgeNewsIn(method: string, params: unknown): 'connected' | Fault | undefined {
  if (method === '_kiro/mcp/governance_disabled') return policyFaultIn(params)
  if (method === '_kiro/governance/state' && mcpIsOff.safeParse(params).success) return policyFaultIn(params)
  const status = method === '_kiro/mcp/status' ? mcpStatus.safeParse(params).data : undefined
  if (!status) return undefined
  if ([...status.accessModeFilteredServers, ...status.unresolvedRegistryServers].includes(BRIDGE_NAME)) {
    return mcpForbiddenFault(false)
  }
  const ours = status.servers.find(({ name }) => name === BRIDGE_NAME)
  if (ours?.status === 'failed' || ours?.status === 'disabled') return bridgeFault(ours.errorMessage ?? ours.status)
  return ours?.status === 'connected' ? 'connected' : undefined
}
