/** The doctor's checks on OpenCode. They download it only if the one on PATH turns out to be unfit. */
import { closest } from 'fastest-levenshtein'
import { messageOf } from '../../conversation/failure.ts'
import type { Check, Services, Warning } from '../backend.ts'
import { ownOpenCodeHint } from './config/own-opencode.ts'
import { entriesOf, unsetVariable } from './config/providers.ts'
import { countLogins } from './login/commands.ts'
import { damagedLogin } from './login/database.ts'
import { blockedReason, unmatched } from './models/allowlist.ts'
import type { Catalogs, ProviderModels } from './models/catalogs.ts'
import { checkProvider } from './provider-check.ts'
import { databaseOf } from './server/home.ts'
import type { Program, Programs } from './server/program.ts'
import type { Supervisor } from './server/supervisor.ts'

export interface BackendParts {
  catalogs: Catalogs
  services: Services
  supervisor: Supervisor
  programs: Programs
}

const SOURCES = {
  settings: 'from opencode.opencodePath',
  path: 'on PATH',
  own: 'your own',
  managed: 'the managed copy',
}

export function checksOf(
  { catalogs, services: { scope }, supervisor, programs }: BackendParts,
  thorough: boolean,
): Check[] {
  const { config } = catalogs
  const { settings, options } = config
  const { passEnv, modelAllowlist, useOwnSetup } = options
  let listing: Promise<ProviderModels[]> | undefined
  const listed = (): Promise<ProviderModels[]> => (listing ??= catalogs.all('now'))
  const check = (models: ProviderModels): Promise<string | Warning> =>
    checkProvider(models, { catalogs, scope, thorough })

  async function find(): Promise<Program> {
    const found = await programs.find(scope, config)
    if (!found) throw new Error('OpenCode 2.x is not installed. Run "dsh-llm-local-agents opencode install".')
    return found
  }

  async function program(): Promise<string> {
    const { path, source, version } = await find()
    return `${path} (${SOURCES[source]}), version ${version}`
  }

  /** The `server` chart checks this at each start, so a query that is admitted proves it. */
  async function isolation(): Promise<string> {
    await scope.during((own) => supervisor.admit(catalogs, own))
    return `our plugin is loaded, and there is no tool of OpenCode’s own, in ${await program()}`
  }

  async function login(): Promise<string> {
    const unset = passEnv.find((name) => !config.keys[name])
    if (unset) throw new Error(`opencode.passEnv: ${unsetVariable(unset)}`)
    const database = await databaseOf(config)
    if (!database && !useOwnSetup && config.hasLogin) throw new Error(damagedLogin(settings))
    const count = database ? await countLogins(scope, config, await find(), database) : 0
    const where = useOwnSetup ? ' in your own OpenCode' : ''
    return `${count || 'none'} stored${where}; variables passed: ${passEnv.length}.${useOwnSetup ? '' : ownOpenCodeHint(config.env)}`
  }

  async function declared(name: string): Promise<string | Warning> {
    const fault = config.faults.get(name)
    const models = (await listed()).find((each) => each.name === name)
    if (fault || !models) throw fault
    return check(models)
  }

  /** The user's own config may hold a server that they seldom start. That fails the check only if nothing else works. */
  async function ownServers(): Promise<string | Warning> {
    const all = await listed()
    const theirs = all.filter((each) => !each.declared && each.server)
    const results = await Promise.allSettled(theirs.map(check))
    const lines = results.map((result, at) => {
      const outcome = result.status === 'fulfilled' ? result.value : { warning: messageOf(result.reason) }
      return {
        isFine: typeof outcome === 'string',
        text: `${theirs[at]?.name}: ${typeof outcome === 'string' ? outcome : outcome.warning}`,
      }
    })
    const text = lines.map((line) => line.text).join('\n') || 'none on your own network'
    const failed = theirs.filter((_, at) => results[at]?.status === 'rejected')
    const others = all.filter((each) => !failed.includes(each)).flatMap(({ entries }) => entries)
    if (failed.length > 0 && others.every((entry) => blockedReason(entry, options))) throw new Error(text)
    return lines.every(({ isFine }) => isFine) ? text : { warning: text }
  }

  async function allowlist(): Promise<string> {
    const entries = (await listed()).flatMap((each) => each.entries)
    const [unknown] = unmatched(options, entries)
    if (unknown === undefined) return 'each entry matches a model'
    const hint =
      entries.length > 0
        ? `Did you mean "${closest(
            unknown,
            entries.map(({ id }) => id),
          )}"?`
        : 'Set up its provider.'
    throw new Error(`"${unknown}", of opencode.modelAllowlist, is no model that OpenCode has. ${hint}`)
  }

  const independent: Check[] = [
    { name: 'login', run: login },
    ...entriesOf(options).map(([name]) => ({ name: `provider ${name}`, run: () => declared(name) })),
    ...(useOwnSetup ? [{ name: 'own servers', run: ownServers }] : []),
  ]
  return [
    { name: 'program', run: program },
    { name: 'isolation', run: isolation },
    ...independent.map((check) => ({ ...check, standsAlone: true })),
    ...(modelAllowlist.length > 0 ? [{ name: 'allowlist', run: allowlist }] : []),
  ]
}
