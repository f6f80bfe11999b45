/** Reads an agent profile from where Kiro does, as strictly as Kiro does. */
import { existsSync, readFileSync, globSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export const BUILT_INS =
  'code glob goal grep introspect knowledge read shell subagent todo_list use_aws web_fetch web_search write'.split(' ')

const V2_KEYS = new Set(
  'name description prompt tools allowedTools includeMcpJson resources hooks mcpServers'.split(' '),
)

export const kiroHome = () => process.env.KIRO_HOME ?? join(homedir(), '.kiro')

export function readJson(file) {
  try {
    return JSON.parse(readFileSync(file, 'utf8'))
  } catch {
    return undefined
  }
}

const agentsFolder = () => process.env.KIRO_AGENT_CONFIG_DIR ?? join(kiroHome(), 'agents')

/** V3 offers each as a mode. */
export const profileNames = () => globSync('*', { cwd: agentsFolder() }).map((file) => file.replace(/\.json$/, ''))

export function loadProfile(name, v3, additionalDirectories = []) {
  const local = (v3 ? additionalDirectories : [process.cwd()]).map((folder) => join(folder, '.kiro', 'agents'))
  const folders = [...local, agentsFolder()]
  const profile = folders.map((folder) => readJson(join(folder, `${name}.json`))).find(Boolean)
  if (profile?.name !== name) return undefined
  const valid = v3
    ? !profile?.allowedTools || profile.permissions
    : Object.keys(profile ?? {}).every((key) => V2_KEYS.has(key))
  return valid ? profile : undefined
}

export function builtInsOf(profile, v3) {
  if (!profile?.tools || profile.tools.includes('*')) return BUILT_INS
  const denied = profile.permissions?.rules.some((rule) => rule.capability === 'builtin' && rule.effect === 'deny')
  return [...BUILT_INS.filter((name) => profile.tools.includes(name)), ...(v3 && !denied ? ['disclose_context'] : [])]
}

/** The user's and the project's files that would reach the model. */
export function inherited(cwd) {
  const places = [
    join(kiroHome(), 'steering'),
    join(kiroHome(), 'settings', 'mcp.json'),
    join(cwd, 'AGENTS.md'),
    join(cwd, '.kiro', 'hooks'),
  ]
  return places.filter((place) => existsSync(place))
}
