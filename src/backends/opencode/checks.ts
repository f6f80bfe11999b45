/** The doctor's checks on OpenCode. They download it only if the one on PATH turns out to be unfit. */
import { closest } from 'fastest-levenshtein'
import { Fault, failureOf } from '../../conversation/failure.ts'
import { type Text, lines, optionName, say, sentences } from '../../messages/text.ts'
import type { Check, Services, Warning } from '../backend.ts'
import { option } from './config/options.ts'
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

const ALLOWLIST = optionName('opencode.modelAllowlist', say`Models`)

const SOURCES = {
  settings: say`from ${option('opencodePath')}`,
  path: say`on PATH`,
  own: say`your own`,
  managed: say`the managed copy`,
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
  const check = (models: ProviderModels): Promise<Text | Warning> =>
    checkProvider(models, { catalogs, scope, thorough })

  async function find(): Promise<Program> {
    const found = await programs.find(scope, config)
    if (!found) {
      throw new Fault('CLI_NOT_FOUND', say`OpenCode 2.x is not installed. Run "dsh-llm-local-agents opencode install".`)
    }
    return found
  }

  async function program(): Promise<Text> {
    const { path, source, version } = await find()
    return say`${path} (${SOURCES[source]}), version ${version}`
  }

  /** The `server` chart checks this at each start, so a query that is admitted proves it. */
  async function isolation(): Promise<Text> {
    await scope.during((own) => supervisor.admit(catalogs, own))
    return say`our plugin is loaded, and there is no tool of OpenCode’s own, in ${await program()}`
  }

  async function login(): Promise<Text> {
    const unset = passEnv.find((name) => !config.keys[name])
    if (unset) throw new Fault('INVALID_CONFIG', say`${'opencode.passEnv'}: ${unsetVariable(unset)}`)
    const database = await databaseOf(config)
    if (!database && !useOwnSetup && config.hasLogin) throw new Fault('INVALID_CONFIG', damagedLogin(settings))
    const count = database ? await countLogins(scope, config, await find(), database) : 0
    const passed = passEnv.length
    if (useOwnSetup) return say`${count || say`none`} stored in your own OpenCode; variables passed: ${passed}.`
    return sentences(say`${count || say`none`} stored; variables passed: ${passed}.`, ownOpenCodeHint(config.env))
  }

  async function declared(name: string): Promise<Text | Warning> {
    const fault = config.faults.get(name)
    const models = (await listed()).find((each) => each.name === name)
    if (fault || !models) throw fault
    return check(models)
  }

  /** The user's own config may hold a server that they seldom start. That fails the check only if nothing else works. */
  async function ownServers(): Promise<Text | Warning> {
    const all = await listed()
    const theirs = all.filter((each) => !each.declared && each.server)
    const results = await Promise.allSettled(theirs.map(check))
    const outcomes = results.map((result) =>
      result.status === 'fulfilled' ? result.value : { warning: failureOf(result.reason).message },
    )
    const found = outcomes.map((each, at) => say`${theirs[at]?.name ?? ''}: ${'warning' in each ? each.warning : each}`)
    const text = found.length > 0 ? lines(...found) : say`none on your own network`
    const failed = theirs.filter((_, at) => results[at]?.status === 'rejected')
    const others = all.filter((each) => !failed.includes(each)).flatMap(({ entries }) => entries)
    if (failed.length > 0 && others.every((entry) => blockedReason(entry, options))) {
      throw new Fault('INVALID_CONFIG', text)
    }
    return outcomes.some((each) => 'warning' in each) ? { warning: text } : text
  }

  async function allowlist(): Promise<Text> {
    const entries = (await listed()).flatMap((each) => each.entries)
    const [unknown] = unmatched(options, entries)
    if (unknown === undefined) return say`each entry matches a model`
    const hint =
      entries.length > 0
        ? say`Did you mean "${closest(
            unknown,
            entries.map(({ id }) => id),
          )}"?`
        : say`Set up its provider.`
    throw new Fault('INVALID_CONFIG', say`${ALLOWLIST} names "${unknown}", but OpenCode has no such model. ${hint}`)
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
