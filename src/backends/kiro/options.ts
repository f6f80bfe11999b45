/** The `kiro` section of the settings. */
import Schema from '@deepseek-ai/schemastery'
import { type Parsed, commonOptions } from '../../config/schema.ts'
import type { Environment } from '../backend.ts'

export const ENGINES = ['auto', 'v2', 'v3'] as const

export const optionsSchema = Schema.object({
  ...commonOptions,
  cliPath: Schema.string().default('kiro-cli'),
  engine: Schema.union(ENGINES).default('auto'),
  modelCacheTtlSeconds: Schema.natural().max(31_536_000).default(300),
})

export type KiroEnvironment = Environment<Parsed<typeof optionsSchema>>
