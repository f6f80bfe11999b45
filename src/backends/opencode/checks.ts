/** The doctor's checks on OpenCode. They download it only if the one on PATH turns out to be unfit. */
import { closest } from 'fastest-levenshtein'
import type { Check } from '../backend.ts'
import { isConfigured, lastLogin } from './home.ts'
import type { Entry } from './models.ts'
import type { OpenCodeEnvironment } from './options.ts'
import type { Programs } from './program.ts'
import { checkAccepted } from './providers.ts'
import type { Servers } from './servers.ts'

export interface CheckParts {
  environment: OpenCodeEnvironment
  programs: Programs
  servers: Servers
  entries: () => Promise<Entry[]>
}

const SOURCES = { settings: 'from opencode.opencodePath', path: 'on PATH', managed: 'the managed copy' }

export function checksOf({ environment, programs, servers, entries }: CheckParts): Check[] {
  const settings = environment.settings()
  const { providers, passEnv, modelAllowlist } = environment.options()

  async function program(): Promise<string> {
    const found = await programs.find(environment.scope)
    if (!found) throw new Error('OpenCode 2.x is not installed. Run "dsh-llm-local-agents opencode install".')
    return `${found.path} (${SOURCES[found.source]}), version ${found.version}`
  }

  /** The `server` chart checks this at each start, so a query that is admitted proves it. */
  async function isolation(): Promise<string> {
    await servers.query(async () => {})
    return `our plugin is loaded, and there is no tool of OpenCode’s own, in ${await program()}`
  }

  async function login(): Promise<string> {
    const unset = passEnv.find((name) => !environment.env[name])
    if (unset) throw new Error(`${unset}, of opencode.passEnv, is not set. Export it before starting DSH.`)
    if (!isConfigured(environment)) {
      throw new Error(
        'No provider is set up. Add one under opencode.providers, or run "dsh-llm-local-agents opencode login".',
      )
    }
    return `${lastLogin(settings) === undefined ? 'none stored' : 'stored'}; variables passed: ${passEnv.length}`
  }

  async function declared(): Promise<string> {
    const all = await entries()
    checkAccepted(Object.keys(providers), all)
    const ids = all.map(({ id }) => id)
    const unknown = modelAllowlist.find((id) => !ids.includes(id))
    if (unknown === undefined) return `declared: ${Object.keys(providers).length}, all accepted`
    const hint = ids.length > 0 ? `Did you mean "${closest(unknown, ids)}"?` : 'Set up its provider.'
    throw new Error(`"${unknown}", of opencode.modelAllowlist, is no model that OpenCode has. ${hint}`)
  }

  return [
    { name: 'program', run: program },
    { name: 'login', run: login },
    { name: 'isolation', run: isolation },
    { name: 'providers', run: declared },
  ]
}
