/** The user's provider block. OpenCode drops a provider that it cannot read, and a key that it cannot find, in silence. */
import { existsSync, readFileSync } from 'node:fs'
import { isMapping } from '../../config/check.ts'
import { Fault } from '../../conversation/failure.ts'
import { thisComputer } from '../../system/programs.ts'
import { suggestsSecret } from '../../system/secrets.ts'
import type { OpenCodeEnvironment, Options } from './options.ts'

/** OpenCode asks a server of one of these names for its models. */
export const DISCOVERING = ['ollama', 'lmstudio', 'vllm']

export function discoveringProviders({ providers }: Options): string[] {
  return DISCOVERING.filter((name) => name in providers)
}

/** As OpenCode's JSON, with `~` the user's home and not the isolated one, and a bare `model:` an empty section. */
export function providerBlock({ providers }: Options, home: string): unknown {
  return JSON.parse(JSON.stringify(providers), (key, value: unknown) => {
    if (typeof value === 'string') return value.replaceAll('{file:~/', () => `{file:${home}/`)
    if (key !== 'models' || !isMapping(value)) return value
    return Object.fromEntries(Object.entries(value).map(([id, model]) => [id, model ?? {}]))
  })
}

/** The keys that the settings give OpenCode: those in the provider block, the files that it names, and the variables that it may see. */
export function secretsOf({ options, env }: OpenCodeEnvironment): string[] {
  const valuesIn = (value: unknown, name: string): string[] => {
    if (isMapping(value)) return Object.entries(value).flatMap(([key, inner]) => valuesIn(inner, key))
    if (typeof value !== 'string') return []
    const files = [...value.matchAll(/\{file:([^}]+)\}/g)]
      .map(([, file = '']) => file)
      .filter((file) => existsSync(file))
    // A header's value may be "Bearer <key>".
    const typed = suggestsSecret(name) ? value.split(' ').slice(-1) : []
    return [...typed, ...files.map((file) => readFileSync(file, 'utf8').trim())]
  }
  const block = providerBlock(options(), thisComputer(env).home)
  return [...valuesIn(block, ''), ...options().passEnv.flatMap((name) => env[name] ?? [])]
}

export function declaresPrice(provider: unknown, id: string): boolean {
  const model = isMapping(provider) && isMapping(provider.models) ? provider.models[id] : undefined
  return isMapping(model) && isMapping(model.cost)
}

export function checkVariables({ providers, passEnv }: Options): void {
  for (const [, name = ''] of JSON.stringify(providers).matchAll(/\{env:(\w+)\}/g)) {
    if (passEnv.includes(name)) continue
    throw new Fault('INVALID_CONFIG', `opencode.providers uses {env:${name}}. Add ${name} to opencode.passEnv.`)
  }
}

/** The first declared provider of which OpenCode lists no model. */
export function droppedProvider(declared: string[], models: { id: string }[]): string | undefined {
  return declared.find((name) => !models.some(({ id }) => id.startsWith(`${name}/`)))
}

export function checkAccepted(declared: string[], models: { id: string }[]): void {
  const dropped = droppedProvider(declared, models)
  if (dropped === undefined) return
  throw new Fault(
    'INVALID_CONFIG',
    `OpenCode lists no model for opencode.providers.${dropped}. Check that its server is up, that it has "npm", "options.baseURL" and a key, that "models" is a section and not a list, and that each "limit" has both "context" and "output".`,
  )
}
