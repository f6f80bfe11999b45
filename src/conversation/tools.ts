/** The tool table as an agent may be shown it: safe names that map back to DSH's, and schemas it will not drop. */
import { createHash } from 'node:crypto'
import { Fault } from './failure.ts'
import type { Tool } from './request.ts'

export const MAX_TOOLS = 512

/** Agents allow 64 characters, and the longest prefix that one adds is `mcp_dsh_`. */
const MAX_NAME = 56

export interface ToolRules {
  /** The agent's built-in names, in lower case. A tool so named is dropped, and the built-in runs instead. */
  reserved: ReadonlySet<string>
  maxDescriptionBytes: number
}

export interface AliasedTool {
  tool: Tool
  alias: string
  description: string
  /** The end of a description that the agent would cut. */
  overflow: string
  inputSchema: { type: 'object' }
}

export function aliasTools(tools: readonly Tool[], rules: ToolRules): AliasedTool[] {
  if (tools.length > MAX_TOOLS) {
    throw new Fault('INVALID_REQUEST', `DSH offers ${tools.length} tools; the limit is ${MAX_TOOLS}. Turn some off.`)
  }
  const names = new Set<string>()
  for (const { name, parameters } of tools) {
    if (names.has(name)) throw new Fault('INVALID_REQUEST', `Two tools are named "${name}". Turn one off.`)
    if (![parameters.type ?? 'object'].flat().includes('object')) {
      throw new Fault('INVALID_REQUEST', `The parameters of the tool "${name}" are not an object. Turn that tool off.`)
    }
    names.add(name)
  }

  const taken = new Set(names)
  return tools.map((tool) => {
    const alias = isSafe(tool.name, rules) ? tool.name : invent(tool.name, taken)
    taken.add(alias)
    const full = tool.description.trim() ? tool.description : `The ${tool.name} tool.`
    const room = new Uint8Array(Math.min(rules.maxDescriptionBytes, Buffer.byteLength(full)))
    const { read } = new TextEncoder().encodeInto(full, room)
    return {
      tool,
      alias,
      description: full.slice(0, read),
      overflow: full.slice(read),
      inputSchema: { ...tool.parameters, type: 'object' },
    }
  })
}

function isSafe(name: string, { reserved }: ToolRules): boolean {
  return /^[a-z]\w*$/i.test(name) && name.length <= MAX_NAME && !reserved.has(name.toLowerCase())
}

function invent(name: string, taken: ReadonlySet<string>): string {
  const readable = `dsh_${name.replaceAll(/\W/g, '_')}`
  let alias = readable
  while (alias.length > MAX_NAME || taken.has(alias)) {
    alias = `${readable.slice(0, MAX_NAME - 9)}_${createHash('sha256').update(alias).digest('hex').slice(0, 8)}`
  }
  return alias
}
