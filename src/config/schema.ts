/** The options that all backends share, with their defaults and bounds. Each backend's own are in its folder. */
import Schema from '@deepseek-ai/schemastery'

/** The loader row's id, which is also the settings namespace. */
export const NAMESPACE = 'llm-local-agents'

/** A longer timer would fire at once. */
const milliseconds = (fallback: number): Schema<number> =>
  Schema.natural()
    .min(1)
    .max(2 ** 31 - 1)
    .default(fallback)

export const sharedSchema = Schema.object({
  dataDir: Schema.string().default(''),
  settleMs: milliseconds(400),
  parkTimeoutMs: milliseconds(120_000),
  idleTimeoutMs: milliseconds(900_000),
  prewarm: Schema.boolean().default(true),
  keepTranscripts: Schema.boolean().default(true),
  inspector: Schema.object({
    enabled: Schema.boolean().default(false),
    port: Schema.natural().max(65_535).default(0),
  }),
})

/** Every backend's section begins with these. */
export const commonOptions = {
  enabled: Schema.boolean().default(true),
  maxSessions: Schema.natural().min(1).max(256).default(8),
  requestTimeoutMs: milliseconds(300_000),
}

export interface CommonOptions {
  enabled: boolean
  maxSessions: number
  requestTimeoutMs: number
}

/** Schemastery's object types also admit any other key, as `any`. This keeps the declared ones. */
type KnownKeys<Section> = { [Key in keyof Section as string extends Key ? never : Key]: Section[Key] }

export type Parsed<Section extends (raw: never) => unknown> = KnownKeys<ReturnType<Section>>

export type Settings = Parsed<typeof sharedSchema>

/** The whole config: the shared options, and a section for each backend. */
export function schemaFor(backends: readonly { section: string; schema: Schema }[]): Schema {
  const sections = backends.map(({ section, schema }) => [section, schema])
  return Schema.object({ ...sharedSchema.dict, ...Object.fromEntries(sections) })
}
