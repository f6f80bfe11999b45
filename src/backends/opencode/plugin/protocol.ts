/**
 * What passes between DSH's process and our plugin inside OpenCode. The plugin serves HTTP on loopback:
 * `POST /request` takes a `GatewayRequest`, and answers with one `GatewayEvent` a line. Hanging up cancels it.
 */
import * as z from 'zod/mini'

export const PLUGIN_ID = 'dsh-llm-local-agents'

/** The bearer token of the plugin's server. */
export const TOKEN_VARIABLE = 'LOCAL_AGENTS_GATEWAY_TOKEN'

/** The OpenCode agent that every request runs under, and the prefix of the inert tools that it may use. */
export const AGENT = 'dsh'
export const SLOT_PREFIX = 'dsh_slot_'

/** The title of each session. It names the process's scratch folder, since several processes may share a database. */
export const TITLE_VARIABLE = 'LOCAL_AGENTS_SESSION_TITLE'

/** The line that the plugin prints once it is ready, or if this OpenCode lacks something that it needs. */
export const announcementSchema = z.union([
  z.object({ gateway: z.object({ origin: z.string(), foreignTools: z.array(z.string()) }) }),
  z.object({ gatewayError: z.string() }),
])

const json = z.record(z.string(), z.unknown())
const providerMetadata = z.optional(z.record(z.string(), json))
const text = z.object({ type: z.literal('text'), text: z.string() })

/** OpenCode's own message parts, but for `image`, which only the plugin can turn into one. */
const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'reasoning']), text: z.string(), providerMetadata }),
  z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() }),
  z.object({ type: z.literal('tool-call'), id: z.string(), name: z.string(), input: z.unknown(), providerMetadata }),
  z.object({
    type: z.literal('tool-result'),
    id: z.string(),
    name: z.string(),
    result: z.discriminatedUnion('type', [
      z.object({ type: z.enum(['text', 'error']), value: z.string() }),
      z.object({
        type: z.literal('content'),
        value: z.array(z.union([text, z.object({ type: z.literal('file'), uri: z.string(), mime: z.string() })])),
      }),
    ]),
  }),
])

const messageSchema = z.object({ role: z.enum(['user', 'assistant', 'tool']), content: z.array(partSchema) })

export const requestSchema = z.object({
  /** OpenCode's session id, by which providers route to a cache. Two requests under way never share one. */
  sessionID: z.string(),
  model: z.object({ providerID: z.string(), id: z.string(), variant: z.optional(z.string()) }),
  /** What the model's server has said of itself. OpenCode may not know the model, or may have a wrong address for it. */
  served: z.optional(
    z.object({ address: z.string(), contextWindow: z.number(), seesImages: z.boolean(), reportsProgress: z.boolean() }),
  ),
  /** Whether a chat-completions stream goes through `repair.ts`. */
  repairsStream: z.boolean(),
  system: z.string(),
  tools: z.array(z.object({ name: z.string(), description: z.string(), input: z.unknown() })),
  messages: z.array(messageSchema),
  options: z.object({
    temperature: z.optional(z.number()),
    stop: z.optional(z.array(z.string())),
    maxTokens: z.optional(z.number()),
  }),
  /** The most tokens that the model and its window allow. It caps `maxTokens`, also when OpenCode chooses that. Without it, no limit is sent. */
  outputLimit: z.optional(z.number()),
})

/** A negative or fractional token count is corrected, and does not fail the reply. */
const count = z.pipe(
  z.number(),
  z.transform((value) => Math.max(0, Math.round(value))),
)

const tokensSchema = z.object({
  input: count,
  output: count,
  reasoning: count,
  cache: z.object({ read: count, write: count }),
})

/** `native` is what the provider wants back with that part, such as a signature. */
export const native = z.optional(json)

export const spokenSchema = z.object({
  type: z.enum(['text', 'reasoning']),
  length: z.int().check(z.nonnegative()),
  native,
})
export const calledSchema = z.object({ type: z.literal('tool-call'), id: z.string(), native })

export const errorSchema = z.object({
  type: z.string(),
  message: z.string(),
  status: z.optional(z.number()),
  response: z.optional(z.object({ body: z.string() })),
  retryAfterMs: z.optional(z.number()),
})

export const stepEndedSchema = z.object({ finish: z.string(), tokens: tokensSchema })

export const stepFailedSchema = z.object({
  error: errorSchema,
  rawFinish: z.optional(z.string()),
  tokens: z.optional(tokensSchema),
})

export const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['accepted', 'progressed', 'keptAlive']) }),
  z.object({ type: z.literal('delta'), kind: z.enum(['text', 'reasoning']), text: z.string() }),
  z.extend(stepEndedSchema, {
    type: z.literal('finished'),
    /** In the provider's order. Text and reasoning have been sent as deltas, so only their lengths are here. */
    parts: z.array(z.union([spokenSchema, z.extend(calledSchema, { name: z.string(), arguments: z.string() })])),
    /** The key of `providerMetadata` under which OpenCode looks for this model's `native` data. */
    metadataKey: z.optional(z.string()),
  }),
  z.extend(stepFailedSchema, { type: z.literal('failed') }),
])

export type GatewayPart = z.infer<typeof partSchema>
export type GatewayMessage = z.infer<typeof messageSchema>
export type GatewayRequest = z.infer<typeof requestSchema>
export type GatewayEvent = z.infer<typeof eventSchema>
export type Finished = Extract<GatewayEvent, { type: 'finished' }>
export type Failed = Extract<GatewayEvent, { type: 'failed' }>
export type Tokens = z.infer<typeof tokensSchema>
