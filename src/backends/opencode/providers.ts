/** The user's provider block. OpenCode drops a provider that it cannot read, and a key that it cannot find, in silence. */
import { isMapping } from '../../config/check.ts'
import type { Settings } from '../../config/schema.ts'
import { Fault } from '../../conversation/failure.ts'

type Section = Settings['opencode']

/** As OpenCode's JSON, with `~` the user's home and not the isolated one, and a bare `model:` an empty section. */
export function providerBlock({ providers }: Section, home: string): unknown {
  return JSON.parse(JSON.stringify(providers), (key, value: unknown) => {
    if (typeof value === 'string') return value.replaceAll('{file:~/', () => `{file:${home}/`)
    if (key !== 'models' || !isMapping(value)) return value
    return Object.fromEntries(Object.entries(value).map(([id, model]) => [id, model ?? {}]))
  })
}

export function declaresPrice(provider: unknown, id: string): boolean {
  const model = isMapping(provider) && isMapping(provider.models) ? provider.models[id] : undefined
  return isMapping(model) && isMapping(model.cost)
}

export function checkVariables({ providers, passEnv }: Section): void {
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
