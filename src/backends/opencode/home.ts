/** The isolated home, environment and configuration that OpenCode runs in. */
import { copyFileSync, existsSync, mkdirSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import type { Settings } from '../../config/schema.ts'
import type { Command } from '../../system/child.ts'
import { bypassProxyForLoopback, pickVariables, thisComputer } from '../../system/programs.ts'
import type { Scope } from '../../system/scope.ts'
import { makeScratch } from '../../system/scratch.ts'
import type { OpenCodeEnvironment, Options } from './options.ts'
import { AGENT, SLOT_PREFIX } from './plugin/protocol.ts'
import { DISCOVERING, providerBlock } from './providers.ts'

export interface Home extends Omit<Command, 'program' | 'args'> {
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

export function isConfigured({ settings, options }: OpenCodeEnvironment): boolean {
  const { providers, passEnv } = options()
  return Object.keys(providers).length > 0 || passEnv.length > 0 || lastLogin(settings()) !== undefined
}

export function makeHome(scope: Scope, { env, settings: read, options }: OpenCodeEnvironment): Home {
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
  const database = lastLogin(settings) === undefined ? undefined : loginDatabase(settings)
  const { passEnv } = options()
  return {
    scratch,
    cwd: folder(scratch, 'work'),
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
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
      OPENCODE_DISABLE_CLAUDE_CODE: '1',
      OPENCODE_DISABLE_FREE_MODELS: '1',
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        ...CONFIG,
        plugins: builtInPlugins(options()),
        provider: providerBlock(options(), thisComputer(env).home),
      }),
    },
  }
}

/** OpenCode loads every file in this folder. */
export function installPlugin({ scratch }: Home): void {
  const folder = join(scratch, 'config', 'opencode', 'plugins')
  mkdirSync(folder, { recursive: true })
  copyFileSync(createRequire(import.meta.url).resolve('#opencode-plugin'), join(folder, 'dsh.js'))
}

/**
 * Of OpenCode's built-in plugins, only those run that reach a provider, sign in, or apply our config or a policy.
 * `claude-agent` would run another agent from PATH. Those that discover models probe their usual ports, and would offer
 * whatever answers there, so each runs only for a provider of its name.
 */
function builtInPlugins({ providers }: Options): string[] {
  const kept = [
    'provider.*',
    'models.dev',
    'wellknown',
    'config.provider',
    'config.agent',
    'config.compaction',
    'config.policy',
  ]
  const unwanted = ['claude-agent', ...DISCOVERING.filter((name) => !(name in providers))]
  return ['-opencode.*', ...kept.map((id) => `opencode.${id}`), ...unwanted.map((id) => `-opencode.provider.${id}`)]
}

const CONFIG = {
  autoupdate: false,
  share: 'disabled',
  snapshot: false,
  lsp: false,
  formatter: false,
  compaction: { auto: false, prune: false },
  // After an idle hour, OpenCode would unload the folder, and our plugin with it.
  experimental: { location_idle_timeout: false },
  default_agent: AGENT,
  agent: { [AGENT]: { mode: 'primary', prompt: 'Unused.', permission: { '*': 'deny', [`${SLOT_PREFIX}*`]: 'allow' } } },
}
