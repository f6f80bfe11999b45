/**
 * One reader for both generations of DSH's request: the system prompt as an option or as messages, results as blocks
 * or with the role `tool`, and messages with or without an id and a source.
 */
import * as z from 'zod'
import { Fault } from '../conversation/failure.ts'
import type { Message, Part } from '../conversation/message.ts'
import type { StepRequest } from '../conversation/step.ts'
import { say } from '../messages/text.ts'

const optional = <Schema extends z.ZodType>(schema: Schema): z.ZodOptional<z.ZodNullable<Schema>> => schema.nullish()

const requestSchema = z.object({
  model: z.string(),
  sessionId: optional(z.string()),
  maxTokens: optional(z.number()),
  reasoningEffort: optional(z.string()),
  system: optional(z.string()),
  purpose: optional(z.string()),
  temperature: optional(z.number()),
  stop: optional(z.array(z.string())),
  tools: optional(
    z.array(
      z.object({
        name: z.string(),
        description: z.string().catch(''),
        parameters: z.record(z.string(), z.unknown()).default({}),
      }),
    ),
  ),
  messages: z.custom<object[]>((list) => Array.isArray(list) && list.every((each) => typeof each === 'object' && each)),
})

const contentSchema = z.union([
  z.array(z.looseObject({ type: z.string() })),
  z.string().transform((text) => [{ type: 'text', text }]),
])

type DshContent = z.infer<typeof contentSchema>

const messageSchema = z.object({
  role: z.string(),
  content: contentSchema,
  source: optional(
    z.object({
      kind: z.string(),
      plugin: optional(z.string()),
      callId: optional(z.string()),
      replayState: optional(z.object({ response: z.unknown() })).catch(undefined),
    }),
  ),
  toolCallId: optional(z.string()),
  isError: optional(z.boolean()),
})

const textSchema = z.object({ text: z.string() })
const callSchema = z.object({ id: z.string().default(''), name: z.string(), arguments: z.string() })
const resultSchema = messageSchema.pick({ content: true, toolCallId: true, isError: true })
const attachmentSchema = z.object({
  attachmentId: z.string(),
  mediaType: z.string(),
  bytes: z.number(),
  width: z.number(),
  height: z.number(),
})

/** A string is a piece of the system prompt. */
type Piece = Message | string

/** DSH sends the same frozen objects at every step. Mapping each to the same result lets the planner compare by identity. */
const known = new WeakMap<object, Piece[]>()

export function normalise(options: unknown): StepRequest {
  const request = read(requestSchema, options)
  const system = request.system ? [request.system] : []
  const messages: Message[] = []
  for (const raw of request.messages) {
    let pieces = known.get(raw)
    if (!pieces) {
      pieces = piecesOf(read(messageSchema, raw))
      if (Object.isFrozen(raw)) known.set(raw, pieces)
    }
    for (const piece of pieces) {
      if (typeof piece === 'string') system.push(piece)
      else messages.push(piece)
    }
  }
  if (messages.length === 0) throw new Fault('INVALID_REQUEST', say`The request has no messages. Send a message.`)
  return {
    sessionId: request.sessionId ?? undefined,
    purpose: request.purpose ?? undefined,
    model: request.model,
    effort: request.reasoningEffort ?? undefined,
    system: system.join('\n\n'),
    tools: request.tools ?? [],
    messages,
    temperature: request.temperature ?? undefined,
    stop: request.stop ?? undefined,
    maxTokens: request.maxTokens ?? undefined,
  }
}

function piecesOf(message: z.infer<typeof messageSchema>): Piece[] {
  const { role, content, source } = message
  const ofType = <Value>(type: string, schema: z.ZodType<Value>): Value[] =>
    content.filter((block) => block.type === type).map((block) => read(schema, block))
  const toResult = ({ toolCallId, isError, content: blocks }: z.infer<typeof resultSchema>): Message => ({
    role: 'tool',
    callId: toolCallId ?? source?.callId ?? '',
    isError: isError ?? false,
    parts: partsOf(blocks),
  })
  const texts = (type = 'text'): string[] => ofType(type, textSchema).map(({ text }) => text)

  if (role === 'system') return texts().filter(Boolean)
  if (role === 'assistant') {
    const [text, reasoning] = [texts().join(''), texts('reasoning').join('')]
    return [
      { role, text, calls: ofType('tool-call', callSchema), reasoning, replayState: source?.replayState?.response },
    ]
  }
  const results = ofType('tool-result', resultSchema).map(toResult)
  if (role === 'tool' && results.length === 0) return [toResult(message)]
  const parts = partsOf(content)
  return parts.length > 0
    ? [...results, { role: 'user', source: source?.plugin ?? source?.kind ?? role, parts }]
    : results
}

/** Tool changes are left out, since the full table comes with every request. */
const NOT_CONTENT = new Set(['tool-result', 'reasoning', 'tool-addition', 'tool-removal'])

function partsOf(content: DshContent): Part[] {
  return content
    .filter(({ type }) => !NOT_CONTENT.has(type))
    .map((block): Part => {
      if (block.type === 'text') return { type: 'text', text: read(textSchema, block).text }
      if (block.type !== 'image' || !('attachment' in block)) return { type: 'text', text: JSON.stringify(block) }
      if (block.offloaded) return { type: 'text', text: '[An older image was left out here to save room.]' }
      const { attachmentId: id, ...facts } = read(attachmentSchema, block.attachment)
      return { type: 'image', image: { id, ...facts, attachment: block.attachment } }
    })
}

function read<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  throw new Fault(
    'INVALID_REQUEST',
    say`This DSH sends a request that the plugin cannot read; update the plugin. ${z.prettifyError(parsed.error)}`,
  )
}
