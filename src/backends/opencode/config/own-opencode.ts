/** Where the user's own OpenCode keeps its config and its logins. OpenCode reads these files; we only name them. */
import { existsSync } from 'node:fs'
import { isAbsolute, join } from 'node:path'
import { type Text, say } from '../../../messages/text.ts'
import { thisComputer } from '../../../system/programs.ts'
import { option } from './options.ts'

export interface OwnOpenCode {
  /** The config files, from the highest precedence to the lowest. */
  configs: string[]
  database: string | undefined
}

export function findOwnOpenCode(env: NodeJS.ProcessEnv): OwnOpenCode {
  const { home } = thisComputer(env)
  const folder = env.OPENCODE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || join(home, '.config'), 'opencode')
  const data = join(env.XDG_DATA_HOME || join(home, '.local', 'share'), 'opencode')
  const name = env.OPENCODE_DB || 'opencode.db'
  const database = isAbsolute(name) ? name : join(data, name)
  const configs = [env.OPENCODE_CONFIG ?? '', join(folder, 'opencode.jsonc'), join(folder, 'opencode.json')]
  return { configs: configs.filter((file) => existsSync(file)), database: existsSync(database) ? database : undefined }
}

/** A sentence to end a message with, if the user has an OpenCode of their own. */
export function ownOpenCodeHint(env: NodeJS.ProcessEnv): Text | undefined {
  const { configs, database } = findOwnOpenCode(env)
  if (configs.length === 0 && database === undefined) return undefined
  return say`You have an OpenCode of your own. To use its providers and logins, turn on ${option('useOwnSetup')}.`
}
