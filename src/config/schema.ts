/** Every option, with its default and its bounds. */
import Schema from '@deepseek-ai/schemastery'

/** The loader row's id, which is also the settings namespace. */
export const NAMESPACE = 'llm-local-agents'

/** A longer timer would fire at once. */
const milliseconds = (fallback: number): Schema<number> =>
  Schema.natural()
    .min(1)
    .max(2 ** 31 - 1)
    .default(fallback)

const everyBackend = {
  enabled: Schema.boolean().default(true),
  maxSessions: Schema.natural().min(1).max(256).default(8),
  requestTimeoutMs: milliseconds(300_000),
}

export const settingsSchema = Schema.object({
  dataDir: Schema.string().default(''),
  settleMs: milliseconds(400),
  parkTimeoutMs: milliseconds(120_000),
  idleTimeoutMs: milliseconds(900_000),
  prewarm: Schema.boolean().default(true),
  inspector: Schema.object({
    enabled: Schema.boolean().default(false),
    port: Schema.natural().max(65_535).default(0),
  }),
  kiro: Schema.object({
    ...everyBackend,
    cliPath: Schema.string().default('kiro-cli'),
    engine: Schema.union(['auto', 'v2', 'v3']).default('auto'),
    modelCacheTtlSeconds: Schema.natural().max(31_536_000).default(300),
  }),
  opencode: Schema.object({
    ...everyBackend,
    opencodePath: Schema.string().default(''),
    freeOnly: Schema.boolean().default(true),
    modelAllowlist: Schema.array(Schema.string()).default([]),
    // It may hold API keys, which DSH must not send to the browser.
    providers: Schema.dict(Schema.object({})).default({}).role('secret'),
    passEnv: Schema.array(Schema.string().pattern(/^[A-Za-z_]\w*$/)).default([]),
  }),
})

/** Schemastery's object types also admit any other key, as `any`. */
type Declared<Section> = { [Key in keyof Section as string extends Key ? never : Key]: Section[Key] }

type Parsed = Declared<ReturnType<typeof settingsSchema>>

export type Settings = { [Key in keyof Parsed]: Parsed[Key] extends object ? Declared<Parsed[Key]> : Parsed[Key] }
