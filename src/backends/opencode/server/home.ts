/** The isolated home, environment and configuration that OpenCode runs in. */
import { mkdirSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { Command } from '../../../system/child.ts'
import { writePrivate } from '../../../system/files.ts'
import { makeMarkedFolder } from '../../../system/ownership.ts'
import { bypassProxyForLoopback, pickVariables } from '../../../system/programs.ts'
import type { Scope } from '../../../system/scope.ts'
import { makeScratch } from '../../../system/scratch.ts'
import { hostOf, isPrivate } from '../config/address.ts'
import { type ProviderEntry, USUAL_ADDRESSES } from '../config/provider-entry.ts'
import { isDamaged, keptRoot, loginDatabase } from '../login/database.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import type { OwnOpenCode } from '../config/own-opencode.ts'
import { PLUGIN_SOURCE } from './plugin-source.ts'
import { AGENT, SLOT_PREFIX, TITLE_VARIABLE } from '../plugin/protocol.ts'
import { VERSION } from './release.ts'
import type { KEPT_FOLDERS } from '../stored.ts'

export type OpenCodeHome = Omit<Command, 'program' | 'args'>

const ALLOWED =
  /^(PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|LANG|LC_\w+|TZ|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i

/** In the user's own set-up, a provider may take its key from any variable but DSH's own. */
const NOT_THEIRS = /^(DSH_|OPENCODE_(CONFIG|SERVER_|PERMISSION))/

/** OpenCode keeps its logins, and writes its sessions, in one database. With no login, that stays in memory. */
export async function databaseOf({ settings, own, hasLogin }: OpenCodeConfig): Promise<string | undefined> {
  if (own) return own.database
  const file = loginDatabase(settings)
  return hasLogin && !(await isDamaged(file)) ? file : undefined
}

export function makeHome(scope: Scope, config: OpenCodeConfig, database?: string): OpenCodeHome {
  const { env, keys, settings, own, providers } = config
  const scratch = makeScratch(scope, settings.dataDir)
  const folder = (...path: string[]): string => {
    mkdirSync(join(...path), { recursive: true, mode: 0o700 })
    return join(...path)
  }
  const kept = (name: (typeof KEPT_FOLDERS)[number]): string => makeMarkedFolder(join(keptRoot(settings), name))
  const home = kept('home')
  // OpenCode records each folder that it has worked in as a project. We use one fixed folder, so that the user's own database gains only one project.
  const base = own ? kept('DSH') : scratch
  const temporary = folder(base, 'tmp')
  // OpenCode and git look upwards for a repository, and must not find the user's dotfiles or project.
  folder(base, '.git')
  const blocks = (form: ProviderEntry['form']): object =>
    Object.fromEntries(providers.flatMap((each) => (each.form === form ? [[each.name, each.block]] : [])))
  const inherited = own
    ? { ...pickVariables(env, (name) => !NOT_THEIRS.test(name)), OPENCODE_CONFIG: linkOwnConfig(scratch, own) }
    : {
        ...pickVariables(env, (name) => ALLOWED.test(name)),
        HOME: home,
        USERPROFILE: home,
        APPDATA: home,
        LOCALAPPDATA: home,
      }
  const ownHosts = providers
    .map(({ address }) => address)
    .filter(isPrivate)
    .map(hostOf)
  return {
    scratch,
    cwd: folder(base, 'work'),
    env: {
      ...bypassProxyForLoopback({ ...keys, ...inherited }, ownHosts),
      TMPDIR: temporary,
      TEMP: temporary,
      TMP: temporary,
      XDG_CACHE_HOME: kept('cache'),
      XDG_CONFIG_HOME: join(scratch, 'config'),
      XDG_DATA_HOME: join(scratch, 'data'),
      XDG_STATE_HOME: join(scratch, 'state'),
      GIT_CEILING_DIRECTORIES: dirname(base),
      [TITLE_VARIABLE]: `DSH ${basename(scratch)}`,
      OPENCODE_DB: database ?? ':memory:',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
      OPENCODE_DISABLE_CLAUDE_CODE: '1',
      OPENCODE_DISABLE_FREE_MODELS: '1',
      // Nothing here searches or watches files.
      OPENCODE_DISABLE_FFF: '1',
      OPENCODE_DISABLE_FILEWATCHER: '1',
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        ...CONFIG,
        plugins: builtInPlugins(config),
        provider: blocks('provider'),
        providers: blocks('providers'),
      }),
    },
  }
}

const configFolder = (scratch: string): string => join(scratch, 'config', 'opencode')

/**
 * Returns the config file to name. OpenCode imports a config's plugins even if a later config removes them, so a policy
 * bars them. Among policies the first file wins, and it reads the one in its config folder first.
 */
function linkOwnConfig(scratch: string, { configs }: OwnOpenCode): string | undefined {
  const policies = [
    { action: 'mcp.use', resource: '*', effect: 'deny' },
    { action: 'plugin.use', resource: '*', effect: 'deny' },
    { action: 'plugin.use', resource: join(configFolder(scratch), 'plugins', '*'), effect: 'allow' },
  ]
  writePrivate(join(configFolder(scratch), 'opencode.json'), JSON.stringify({ experimental: { policies } }))
  const [first, second] = configs
  if (second) symlinkSync(second, join(configFolder(scratch), 'opencode.jsonc'))
  return first
}

/** The variables that give OpenCode an empty catalog of hosted models. */
export function withoutCatalog({ scratch }: OpenCodeHome): NodeJS.ProcessEnv {
  const file = join(scratch, 'catalog.json')
  writePrivate(file, '{}')
  return { OPENCODE_MODELS_PATH: file, OPENCODE_DISABLE_MODELS_FETCH: '1' }
}

/**
 * Has OpenCode's JavaScript engine collect garbage sooner and leave out its last compiler tier, which saves about 80 MB in a long task.
 * Its runtime does not start with an option that it lacks, so only the tested version gets them.
 */
export function engineOptions(version: string): NodeJS.ProcessEnv {
  if (version !== VERSION) return {}
  // The growth factor is heeded only with less than 16 GiB of memory.
  return { BUN_JSC_smallHeapGrowthFactor: '1.6', BUN_JSC_forceRAMSize: String(2 ** 31), BUN_JSC_useFTLJIT: '0' }
}

/** OpenCode loads every file in this folder. */
export function installPlugin({ scratch }: OpenCodeHome): void {
  writePrivate(join(configFolder(scratch), 'plugins', 'dsh.js'), PLUGIN_SOURCE)
}

/**
 * Of OpenCode's built-in plugins, only those run that reach a provider, sign in, or apply our config or a policy.
 * `claude-agent` would run another agent from PATH. Those that discover models probe their usual ports, and would offer
 * whatever answers there. They run only where a login may let them see more than we do, and only if the user has them.
 */
function builtInPlugins({ options: { providers, useOwnSetup }, hasLogin }: OpenCodeConfig): string[] {
  const discovers = (name: string): boolean => useOwnSetup || (name in providers && hasLogin)
  const kept = [
    'provider.*',
    'models.dev',
    'wellknown',
    'config.provider',
    'config.agent',
    'config.compaction',
    'config.policy',
  ]
  const unwanted = ['claude-agent', ...[...USUAL_ADDRESSES.keys()].filter((name) => !discovers(name))]
  return ['-opencode.*', ...kept.map((id) => `opencode.${id}`), ...unwanted.map((id) => `-opencode.provider.${id}`)]
}

const CONFIG = {
  autoupdate: false,
  // With `useOwnSetup` we share the user's database, and would run the prompts and commands that they have scheduled.
  automations: false,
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
