/** The user's providers as a whole, and the keys that they name. */
import { isMapping } from '../../../config/check.ts'
import { toBoolean } from '../../../config/coerce.ts'
import { expandHome } from '../../../config/paths.ts'
import { Fault } from '../../../conversation/failure.ts'
import { readText } from '../../../system/files.ts'
import { thisComputer } from '../../../system/programs.ts'
import { suggestsSecret } from '../../../system/secrets.ts'
import { type ProviderEntry, readProvider } from './provider-entry.ts'
import type { Target } from '../models/listing/client.ts'
import type { OpenCodeEnvironment, OpenCodeOptions } from './options.ts'

export interface Providers {
  usable: ProviderEntry[]
  /** A mistake holds up only the provider that it is in. */
  faults: Map<string, Fault>
}

const PLACEHOLDER = /\{(env|file):([^}]+)\}/g

/** Those that are not turned off. */
export const entriesOf = ({ providers }: OpenCodeOptions): [name: string, entry: unknown][] =>
  Object.entries<unknown>(providers).filter(([, entry]) => toBoolean(entry) !== false)

/** The variables that OpenCode is given: those listed, and those that a provider names. */
export function variablesOf({ providers, passEnv }: OpenCodeOptions): string[] {
  const named = [...JSON.stringify(providers).matchAll(/\{"?env:([A-Za-z_]\w*)/g)].map(([, name = '']) => name)
  return [...new Set([...passEnv, ...named])]
}

export const unsetVariable = (name: string): string =>
  `${name} is not set. Store it in DSH’s credential store, or export it before you start DSH.`

/** Replaces `{env:…}` and `{file:…}`, as OpenCode does. */
function expand(text: string, { env, key }: OpenCodeEnvironment): string {
  return text.replaceAll(PLACEHOLDER, (_, kind: string, name: string) => {
    if (kind === 'env') return key(name) ?? ''
    return readText(expandHome(name, thisComputer(env).home))?.trim() ?? ''
  })
}

/** How to ask a provider's server. An address from the user's own OpenCode may have a secret in its path. */
export function targetOf(
  address: string,
  declared: ProviderEntry | undefined,
  environment: OpenCodeEnvironment,
): Target {
  const headers = Object.entries(declared?.headers ?? {}).map(([name, value]) => [name, expand(value, environment)])
  return { address, shown: declared?.shownAddress ?? new URL(address).origin, headers: Object.fromEntries(headers) }
}

export function readProviders(environment: OpenCodeEnvironment): Providers {
  const providers: Providers = { usable: [], faults: new Map() }
  for (const [name, typed] of entriesOf(environment.options())) {
    try {
      const entry = withPlaceholdersChecked(typed, name, environment)
      providers.usable.push(readProvider(name, entry, (text) => expand(text, environment)))
    } catch (error) {
      if (!(error instanceof Fault)) throw error
      providers.faults.set(name, error)
    }
  }
  return providers
}

/** Without quotes, YAML reads `{env:NAME}` as a section. */
function asIfQuoted(value: unknown): unknown {
  const [entry, ...more] = isMapping(value) ? Object.entries(value) : []
  return entry?.[1] === null && more.length === 0 && /^(env|file):/.test(entry[0]) ? `{${entry[0]}}` : value
}

/** OpenCode would send an empty key for a variable that is not set, and would look for `~` in its isolated home. */
function withPlaceholdersChecked(typed: unknown, provider: string, { env, key }: OpenCodeEnvironment): unknown {
  const lacking = (fault: string): Fault => new Fault('INVALID_CONFIG', `opencode.providers.${provider}: ${fault}`)
  function check(whole: string, kind: string, name: string): string {
    if (kind === 'env' && !key(name)) throw lacking(unsetVariable(name))
    if (kind === 'env') return whole
    const file = expandHome(name, thisComputer(env).home)
    if (readText(file) === undefined) throw lacking(`there is no readable file ${file}.`)
    return `{file:${file}}`
  }
  return JSON.parse(JSON.stringify(typed ?? null), (_, value: unknown) => {
    const text = asIfQuoted(value)
    return typeof text === 'string' ? text.replaceAll(PLACEHOLDER, check) : text
  })
}

/** The keys that the settings give OpenCode: those in the providers, the files that they name, and the variables. */
export function secretsOf(environment: OpenCodeEnvironment): string[] {
  const valuesIn = (typed: unknown, name: string): string[] => {
    const value = asIfQuoted(typed)
    if (isMapping(value)) return Object.entries(value).flatMap(([key, inner]) => valuesIn(inner, key))
    if (typeof value !== 'string') return []
    const filled = [...value.matchAll(PLACEHOLDER)].map(([placeholder]) => expand(placeholder, environment))
    // A header's value may be "Bearer <key>".
    return [...filled, ...(suggestsSecret(name) ? value.split(' ').slice(-1) : [])]
  }
  const { providers, passEnv } = environment.options()
  return [...valuesIn(providers, ''), ...passEnv.flatMap((name) => environment.key(name) ?? [])]
}
