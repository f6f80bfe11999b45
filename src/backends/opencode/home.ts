/** The isolated home, environment and configuration that OpenCode runs in. */
import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Settings } from '../../config/schema.ts'
import type { Command } from '../../system/child.ts'
import { bypassProxyForLoopback, pickVariables, thisComputer } from '../../system/programs.ts'
import type { Scope } from '../../system/scope.ts'
import { makeScratch } from '../../system/scratch.ts'
import type { Environment } from '../backend.ts'
import { providerBlock } from './providers.ts'

export interface Home extends Omit<Command, 'program' | 'args'> {
  agents: string
  password: string
  /** The file that sessions are written to, if they are. */
  database: string | undefined
}

const ALLOWED =
  /^(PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|LANG|LC_\w+|TZ|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i

const keptRoot = ({ dataDir }: Settings): string => join(dataDir, 'opencode')

/** OpenCode keeps a login in its database. Until there is one, the database stays in memory. */
export const loginDatabase = (settings: Settings): string => join(keptRoot(settings), 'login.db')

/** Touched by each login, since the database itself changes with every session. */
export const loginStamp = (settings: Settings): string => join(keptRoot(settings), 'last-login')

export function lastLogin(settings: Settings): number | undefined {
  return existsSync(loginStamp(settings)) ? statSync(loginStamp(settings)).mtimeMs : undefined
}

export function isConfigured(settings: Settings): boolean {
  const { providers, passEnv } = settings.opencode
  return Object.keys(providers).length > 0 || passEnv.length > 0 || lastLogin(settings) !== undefined
}

export function makeHome(scope: Scope, { env, settings: read }: Environment): Home {
  const settings = read()
  const scratch = makeScratch(scope, settings.dataDir)
  const folder = (...path: string[]): string => {
    mkdirSync(join(...path), { recursive: true, mode: 0o700 })
    return join(...path)
  }
  const home = folder(keptRoot(settings), 'home')
  const temporary = folder(scratch, 'tmp')
  // OpenCode and git look upwards for a repository, and must not find the user's dotfiles or project.
  folder(scratch, '.git')
  const password = randomBytes(24).toString('base64url')
  const database = lastLogin(settings) === undefined ? undefined : loginDatabase(settings)
  const { passEnv } = settings.opencode
  return {
    scratch,
    cwd: folder(scratch, 'work'),
    agents: folder(scratch, 'config', 'opencode', 'agents'),
    password,
    database,
    env: {
      ...bypassProxyForLoopback(pickVariables(env, (name) => ALLOWED.test(name) || passEnv.includes(name))),
      HOME: home,
      USERPROFILE: home,
      APPDATA: home,
      LOCALAPPDATA: home,
      TMPDIR: temporary,
      TEMP: temporary,
      TMP: temporary,
      XDG_CACHE_HOME: folder(keptRoot(settings), 'cache'),
      XDG_CONFIG_HOME: join(scratch, 'config'),
      XDG_DATA_HOME: join(scratch, 'data'),
      XDG_STATE_HOME: join(scratch, 'state'),
      GIT_CEILING_DIRECTORIES: dirname(scratch),
      OPENCODE_DB: database ?? ':memory:',
      OPENCODE_SERVER_PASSWORD: password,
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
      OPENCODE_DISABLE_CLAUDE_CODE: '1',
      OPENCODE_DISABLE_FREE_MODELS: '1',
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        ...CONFIG,
        plugins: pluginsOff(settings),
        provider: providerBlock(settings.opencode, thisComputer(env).home),
      }),
    },
  }
}

/**
 * Skills are the user's, and `claude-agent` runs another agent from PATH. The rest probe their usual ports, and would
 * offer whatever answers there as a free model, so each runs only for a provider of its name.
 */
function pluginsOff({ opencode }: Settings): string[] {
  const probing = ['ollama', 'lmstudio', 'vllm'].filter((name) => !(name in opencode.providers))
  return ['-opencode.tool.skill', ...['claude-agent', ...probing].map((name) => `-opencode.provider.${name}`)]
}

const CONFIG = {
  autoupdate: false,
  share: 'disabled',
  snapshot: false,
  lsp: false,
  formatter: false,
  compaction: { auto: false, prune: false },
  tool_output: { max_lines: 10_000_000, max_bytes: 1_000_000_000 },
  // A session that somehow missed its own agent file gets one that can do nothing.
  default_agent: 'locked',
  agent: {
    title: { disable: true },
    summary: { disable: true },
    locked: { mode: 'primary', prompt: 'You have no tools.', permission: { '*': 'deny' } },
  },
}
