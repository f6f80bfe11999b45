/** The `kiro` section of the settings. */
import Schema from '@deepseek-ai/schemastery'
import { type Parsed, commonOptions } from '../../config/schema.ts'
import { type Words, optionName, say } from '../../messages/text.ts'
import type { Configuration } from '../backend.ts'

export const API_KEY = 'KIRO_API_KEY'

export const ENGINES = ['auto', 'v2', 'v3'] as const

export const optionsSchema = Schema.object({
  ...commonOptions,
  cliPath: Schema.string().default('kiro-cli'),
  engine: Schema.union(ENGINES).default('auto'),
  // Kiro's predecessor cut a message there without a word, and no source shows that Kiro does not.
  maxPromptBytes: Schema.natural().min(10_000).max(50_000_000).default(400_000),
  modelCacheTtlSeconds: Schema.natural().max(31_536_000).default(300),
})

/** What the settings page calls each option. */
export const LABELS = {
  enabled: say`Use Kiro CLI`,
  cliPath: say`Program`,
  engine: say`Engine`,
  maxSessions: say`Sessions kept warm`,
}

export const option = (key: keyof typeof LABELS): Words => optionName(`kiro.${key}`, LABELS[key])

export type KiroConfig = Configuration<Parsed<typeof optionsSchema>>

/** The key decides which account pays, and which models it has. A login has no key, and so adds nothing to a digest. */
export const accountOf = ({ keys }: KiroConfig): string[] => [keys[API_KEY] ?? []].flat()
