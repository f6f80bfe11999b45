/** The tool table as a CLI may be given it: safe names that map back to DSH's, and schemas it will not drop. */
import { createHash } from 'node:crypto'
import { say } from '../messages/text.ts'
import { Fault } from './failure.ts'
import type { Tool } from './step.ts'

export const MAX_TOOLS = 512

/** Providers allow 64 characters, and the longest prefix that an agent adds is `mcp_dsh_`. */
const MAX_ALIAS = 56

export interface ToolRules {
  /** Whether a tool can keep this name. */
  accepts(name: string): boolean
  maxDescriptionBytes: number
  /** Rewrites a tool whose schema the agent would reject. */
  adapt?(tool: Tool): Tool
}

/** For an agent with these built-ins, in lower case. A tool so named is dropped, and the built-in runs instead. */
export function namesBeside(builtIns: readonly string[]): ToolRules['accepts'] {
  return (name) => /^[a-z]\w*$/i.test(name) && name.length <= MAX_ALIAS && !builtIns.includes(name.toLowerCase())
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
    throw new Fault('INVALID_REQUEST', say`DSH offers ${tools.length} tools; the limit is ${MAX_TOOLS}. Turn some off.`)
  }
  const names = new Set<string>()
  for (const { name, parameters } of tools) {
    if (names.has(name)) throw new Fault('INVALID_REQUEST', say`Two tools are named "${name}". Turn one off.`)
    if (![parameters.type ?? 'object'].flat().includes('object')) {
      throw new Fault(
        'INVALID_REQUEST',
        say`The parameters of the tool "${name}" are not an object. Turn that tool off.`,
      )
    }
    names.add(name)
  }

  const taken = new Set(names)
  return tools.map((tool) => {
    const alias = rules.accepts(tool.name) ? tool.name : invent(tool.name, taken)
    taken.add(alias)
    const { description, parameters } = rules.adapt?.(tool) ?? tool
    const full = description.trim() ? description : `The ${tool.name} tool.`
    const room = new Uint8Array(Math.min(rules.maxDescriptionBytes, Buffer.byteLength(full)))
    const { read } = new TextEncoder().encodeInto(full, room)
    return {
      tool,
      alias,
      description: full.slice(0, read),
      overflow: full.slice(read),
      inputSchema: { ...parameters, type: 'object' },
    }
  })
}

function invent(name: string, taken: ReadonlySet<string>): string {
  const readable = `dsh_${name.replaceAll(/\W/g, '_')}`
  let alias = readable
  while (alias.length > MAX_ALIAS || taken.has(alias)) {
    alias = `${readable.slice(0, MAX_ALIAS - 9)}_${createHash('sha256').update(alias).digest('hex').slice(0, 8)}`
  }
  return alias
}
