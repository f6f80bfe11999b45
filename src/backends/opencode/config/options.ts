/** The `opencode` section of the settings. A `comment` is the example that the message for a bad value gives. */
import Schema from '@deepseek-ai/schemastery'
import { isMapping } from '../../../config/check.ts'
import { type Parsed, commonOptions } from '../../../config/schema.ts'
import { type Words, optionName, say } from '../../../messages/text.ts'

export const optionsSchema = Schema.object({
  ...commonOptions,
  opencodePath: Schema.string().default(''),
  useOwnSetup: Schema.boolean().default(false),
  freeOnly: Schema.boolean().default(true),
  modelAllowlist: Schema.array(Schema.string()).default([]).comment('[local/my-model]'),
  // It may hold API keys, which DSH must not send to the browser.
  providers: Schema.dict(Schema.any()).default({}).role('secret').comment('"local: http://127.0.0.1:8080"'),
  passEnv: Schema.array(Schema.string().pattern(/^[A-Za-z_]\w*$/))
    .default([])
    .comment('[MY_API_KEY, MY_OTHER_KEY]'),
})

export type OpenCodeOptions = Parsed<typeof optionsSchema>

/** What the settings page calls each option. */
export const LABELS = {
  enabled: say`Use OpenCode`,
  opencodePath: say`Program`,
  useOwnSetup: say`Use the providers and logins of my own OpenCode`,
  freeOnly: say`Allow no paid model unless it is ticked`,
  providers: say`Providers`,
}

export const option = (key: keyof typeof LABELS): Words => optionName(`opencode.${key}`, LABELS[key])

/** The variables that OpenCode is given: those that are listed, and those that a provider names. */
export function variablesOf({ providers, passEnv }: OpenCodeOptions): string[] {
  const named = [...JSON.stringify(withQuotes(providers)).matchAll(/\{env:([A-Za-z_]\w*)/g)].map(
    ([, name = '']) => name,
  )
  return [...new Set([...passEnv, ...named])]
}

/** Without quotes, YAML reads `{env:NAME}` as a section. This returns the value as if each placeholder had been quoted. */
export function withQuotes(typed: unknown): unknown {
  return JSON.parse(JSON.stringify(typed ?? null), (_, value: unknown) => {
    const [entry, ...more] = isMapping(value) ? Object.entries(value) : []
    return entry?.[1] === null && more.length === 0 && /^(env|file):/.test(entry[0]) ? `{${entry[0]}}` : value
  })
}
