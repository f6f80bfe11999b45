/** Which of the tools that V3 lists or calls are DSH's, which are harmless, and which are its own. */
import * as z from 'zod'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { type Text, say } from '../../messages/text.ts'
import type { Owner, ToolCall } from './engine.ts'

const toolList = z.object({ tags: z.array(z.object({ source: z.string(), tag: z.string() })) })

/** V3's own plumbing, which touches nothing on the machine, by id and by title. A load of a wrong id is a "Load Resource". */
const PLUMBING = new Map<unknown, Owner>([
  ['tool_load', 'loader'],
  ['Tool Load', 'loader'],
  ['load_resource', 'loader'],
  ['Load Resource', 'loader'],
  ['tool_call', 'plumbing'],
  ['Tool Call', 'plumbing'],
])

/**
 * What is wrong with a `_kiro/tools/didChange`. It lists built-ins by group, and some builds list `read` under a
 * profile that has only MCP tools. The profile denies every built-in, and a call to one ends the session.
 */
export function breachIn(params: unknown): Text | undefined {
  const tags = toolList.safeParse(params).data?.tags
  if (!tags) return say`its list of tools cannot be read`
  const foreign = tags.filter(({ source, tag }) =>
    source === 'mcp' ? !tag.startsWith(`@${BRIDGE_NAME}/`) && tag !== `@${BRIDGE_NAME}` : tag !== 'read',
  )
  return foreign.length > 0 ? say`it has its own tools (${foreign.map(({ tag }) => tag).join(', ')})` : undefined
}

export function ownerOf({ title, kind = 'other', _meta }: ToolCall): Owner {
  const { serverName, toolId, userInputReason } = _meta?.kiro ?? {}
  if (serverName) return serverName === BRIDGE_NAME ? 'dsh' : 'native'
  if (toolId === 'fetch_cloud_config') return 'housekeeping'
  // Kiro's own question after failed calls. With any other reason, the model has called a built-in tool.
  if (toolId === 'user_input' && userInputReason === 'failure-intervention') return 'plumbing'
  // A title only spares the step here. It never grants a permission.
  return (/execute|edit|delete|move/.test(kind) ? undefined : PLUMBING.get(toolId ?? title)) ?? 'native'
}
