/** What a provider wants back with a reply of its own, which DSH stores with that reply and gives back with it. */
import * as z from 'zod/mini'
import type { Message, Reply } from '../../../conversation/message.ts'
import { type Finished, calledSchema, spokenSchema } from '../plugin/protocol.ts'

/** What the server counted for the prompt that this reply answered, and what we had estimated for it. */
const countSchema = z.object({ tokens: z.number(), estimate: z.number().check(z.positive()), isLimitSoft: z.boolean() })

export type PromptCount = z.infer<typeof countSchema>

const stateSchema = z.object({
  version: z.literal(1),
  model: z.string(),
  metadataKey: z.optional(z.string()),
  /** The reply's parts in the provider's order, with the provider's own call ids. DSH's message has their content. */
  parts: z.array(z.union([spokenSchema, calledSchema])),
  prompt: z.optional(countSchema),
})

export type ReplayState = z.infer<typeof stateSchema>

/** Plain text with no count needs none. */
export function replayStateOf(
  model: string,
  { parts, metadataKey }: Finished,
  prompt?: PromptCount,
): ReplayState | undefined {
  if (!prompt && parts.every(({ type, native }) => type === 'text' && !native)) return undefined
  return stateSchema.parse({ version: 1, model, parts, ...(metadataKey && { metadataKey }), ...(prompt && { prompt }) })
}

export const promptCountIn = (reply: Reply, model: string): PromptCount | undefined =>
  replayStateIn(reply, model)?.prompt

/** The reply's state, if that model wrote it, and the reply is still as it was written. */
export function replayStateIn(reply: Reply, model: string): ReplayState | undefined {
  const state = reply.replayState === undefined ? undefined : stateSchema.safeParse(reply.replayState).data
  if (state?.model !== model || refused.has(reply)) return undefined
  const sizes = { text: 0, reasoning: 0, 'tool-call': 0 }
  for (const part of state.parts) sizes[part.type] += part.type === 'tool-call' ? 1 : part.length
  const fits =
    sizes.text === reply.text.length &&
    sizes.reasoning === (reply.reasoning ?? '').length &&
    sizes['tool-call'] === reply.calls.length
  return fits ? state : undefined
}

/** The replies whose signatures a provider has refused, as it does after a change of key or account. */
const refused = new WeakSet<Reply>()

export const isRefused = (reply: Reply): boolean => refused.has(reply)

/** Stops sending back what the model stored in these messages. Returns whether there was anything. */
export function refuseSignatures(messages: readonly Message[], model: string): boolean {
  const signed = messages
    .filter((message) => message.role === 'assistant')
    .filter((reply) => replayStateIn(reply, model)?.parts.some(({ native }) => native))
  for (const reply of signed) refused.add(reply)
  return signed.length > 0
}
