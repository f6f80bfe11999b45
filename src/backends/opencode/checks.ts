/** The doctor's checks on OpenCode. None of them downloads it. */
import { closest } from 'fastest-levenshtein'
import type { Check, Environment } from '../backend.ts'
import { isConfigured, lastLogin } from './home.ts'
import type { Entry } from './models.ts'
import { findProgram } from './program.ts'
import { checkAccepted } from './providers.ts'

export function checksOf(environment: Environment, entries: () => Promise<Entry[]>): Check[] {
  const settings = environment.settings()
  const { providers, passEnv, modelAllowlist } = settings.opencode

  async function program(): Promise<string> {
    const found = await findProgram(environment)
    if (!found) throw new Error('OpenCode 2.x is not installed. Run "dsh-llm-local-agents opencode install".')
    return `${found.program} (${found.how}), version ${found.version}`
  }

  async function login(): Promise<string> {
    const unset = passEnv.find((name) => !environment.env[name])
    if (unset) throw new Error(`${unset}, of opencode.passEnv, is not set. Export it before starting DSH.`)
    if (!isConfigured(settings)) {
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
    { name: 'providers', run: declared },
  ]
}
