/** Reads the user's providers, with the variables and files that they name. */
import { isMapping } from '../../../config/check.ts'
import { toBoolean } from '../../../config/coerce.ts'
import { Fault } from '../../../conversation/failure.ts'
import { type Text, say } from '../../../messages/text.ts'
import { suggestsSecret } from '../../../system/secrets.ts'
import { type OpenCodeOptions, withQuotes } from './options.ts'
import { type ProviderEntry, readProvider } from './provider-entry.ts'

export interface Providers {
  providers: readonly ProviderEntry[]
  /** The error of each provider whose entry has a mistake. The other providers still work. */
  faults: ReadonlyMap<string, Fault>
  /** The keys in the entries, and the values of their placeholders. */
  secrets: readonly string[]
}

/** What `{env:…}` and `{file:…}` stand for. */
export interface Placeholders {
  variable(name: string): string | undefined
  file(name: string): { path: string; text: string | undefined }
}

const PLACEHOLDER = /\{(env|file):([^}]+)\}/g

/** The providers that are not turned off, as they were typed. */
export const entriesOf = ({ providers }: OpenCodeOptions): [name: string, entry: unknown][] =>
  Object.entries<unknown>(providers).filter(([, entry]) => toBoolean(entry) !== false)

export const unsetVariable = (name: string): Text =>
  say`${name} is not set. Store it in DSH’s credential store, or export it before you start DSH.`

export function readProviders(options: OpenCodeOptions, placeholders: Placeholders): Providers {
  const providers: ProviderEntry[] = []
  const faults = new Map<string, Fault>()
  const expand = (text: string): string =>
    text.replaceAll(PLACEHOLDER, (_, kind: string, name: string) =>
      kind === 'env' ? (placeholders.variable(name) ?? '') : (placeholders.file(name).text?.trim() ?? ''),
    )
  for (const [name, typed] of entriesOf(options)) {
    try {
      providers.push(readProvider(name, withPlaceholdersChecked(withQuotes(typed), name, placeholders), expand))
    } catch (error) {
      if (!(error instanceof Fault)) throw error
      faults.set(name, error)
    }
  }
  return { providers, faults, secrets: secretsIn(withQuotes(options.providers), '', expand) }
}

/** OpenCode would send an empty key for a variable that is not set, and would look for `~` in its isolated home. */
function withPlaceholdersChecked(entry: unknown, provider: string, placeholders: Placeholders): unknown {
  const lacking = (fault: Text): Fault =>
    new Fault('INVALID_CONFIG', say`${`opencode.providers.${provider}`}: ${fault}`)
  function check(whole: string, kind: string, name: string): string {
    if (kind === 'env' && !placeholders.variable(name)) throw lacking(unsetVariable(name))
    if (kind === 'env') return whole
    const { path, text } = placeholders.file(name)
    if (text === undefined) throw lacking(say`there is no readable file ${path}.`)
    return `{file:${path}}`
  }
  return JSON.parse(JSON.stringify(entry), (_, value: unknown) =>
    typeof value === 'string' ? value.replaceAll(PLACEHOLDER, check) : value,
  )
}

function secretsIn(value: unknown, name: string, expand: (text: string) => string): string[] {
  if (isMapping(value)) return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, key, expand))
  if (typeof value !== 'string') return []
  const filled = [...value.matchAll(PLACEHOLDER)].map(([placeholder]) => expand(placeholder))
  // A header's value may be "Bearer <key>".
  return [...filled, ...(suggestsSecret(name) ? value.split(' ').slice(-1) : [])]
}
