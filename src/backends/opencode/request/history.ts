/** DSH's messages as OpenCode's. Where there is a choice, it is made as DSH's own providers make it. */
import { isMapping } from '../../../config/check.ts'
import { digest } from '../../../conversation/digest.ts'
import { type Block, omissionNote } from '../../../conversation/images.ts'
import {
  type Call,
  type Input,
  type Message,
  type Part,
  type Reply,
  type Result,
  imagesOf,
} from '../../../conversation/message.ts'
import { parseObject } from '../../../system/json.ts'
import type { GatewayMessage, GatewayPart } from '../plugin/protocol.ts'
import { isRefused, replayStateIn } from './replay-state.ts'

/** 20 MiB as base64, the budget of DSH's own providers. Past 25 MiB, OpenCode would drop images by itself. */
export const MAX_IMAGE_BYTES = 15 * 2 ** 20

export interface Recipient {
  model: string
  /** The provider's own name for the model. */
  modelId: string
  /** The name under which the model is shown a tool. */
  aliasOf(name: string): string
  /** Gives an image's bytes, or a note in its place. */
  load(parts: Part[]): Promise<Block[]>
}

type ToolCallPart = Extract<GatewayPart, { type: 'tool-call' }>

export async function toGatewayMessages(history: readonly Message[], recipient: Recipient): Promise<GatewayMessage[]> {
  /** Each call as it is sent, by DSH's id for it. */
  const calls = new Map<string, ToolCallPart>()
  const messages: GatewayMessage[] = []
  for (const message of withinImageBudget(history)) {
    const converted = await convert(message, calls, recipient)
    if (converted.content.length > 0) messages.push(converted)
    if (message.role !== 'assistant') continue
    const sent = converted.content.filter((part) => part.type === 'tool-call')
    for (const [at, { id }] of message.calls.entries()) if (sent[at]) calls.set(id, sent[at])
  }
  return messages
}

/** DSH sends the same messages at every step. Giving the same object again lets `encode` skip it too. */
const known = new WeakMap<Message, { key: string; converted: GatewayMessage }>()

async function convert(
  message: Message,
  calls: Map<string, ToolCallPart>,
  recipient: Recipient,
): Promise<GatewayMessage> {
  const call = message.role === 'tool' ? calls.get(message.callId) : undefined
  // All that the conversion depends on, besides the message.
  const key = JSON.stringify(
    message.role === 'assistant'
      ? [
          recipient.model,
          recipient.modelId,
          isRefused(message),
          message.calls.map(({ name }) => recipient.aliasOf(name)),
        ]
      : [call?.id, call?.name],
  )
  const last = known.get(message)
  if (last?.key === key) return last.converted
  const converted =
    message.role === 'assistant' ? replyMessage(message, recipient) : await inputMessage(message, call, recipient)
  if (imagesOf(message).length === 0) known.set(message, { key, converted })
  return converted
}

function replyMessage(reply: Reply, recipient: Recipient): GatewayMessage {
  return { role: 'assistant', content: replyParts(reply, recipient).map((part) => withSafeId(part, recipient.modelId)) }
}

async function inputMessage(
  message: Input | Result,
  call: ToolCallPart | undefined,
  recipient: Recipient,
): Promise<GatewayMessage> {
  const blocks = joinTexts(await recipient.load(message.parts))
  return message.role === 'tool' ? resultMessage(message, blocks, call) : { role: 'user', content: blocks }
}

/** The newest images are kept. One that is too large by itself gets its note when it is loaded. */
function withinImageBudget(history: readonly Message[]): Message[] {
  const sizes = history.flatMap(imagesOf).map(({ bytes }) => (bytes > MAX_IMAGE_BYTES ? 0 : bytes))
  let excess = sizes.reduce((sum, bytes) => sum + bytes, -MAX_IMAGE_BYTES)
  const fit = (part: Part): Part => {
    if (part.type === 'text' || excess <= 0 || part.image.bytes > MAX_IMAGE_BYTES) return part
    excess -= part.image.bytes
    return omissionNote('the request has room only for newer images. Read it again, or ask for it, if it is needed')
  }
  return history.map((message) =>
    excess <= 0 || message.role === 'assistant' ? message : { ...message, parts: message.parts.map(fit) },
  )
}

/** Providers refuse a lone surrogate, which cutting a long output can leave behind. */
function joinTexts(blocks: Block[]): Block[] {
  const joined: Block[] = []
  for (const block of blocks) {
    const last = joined.at(-1)
    if (block.type === 'image') joined.push(block)
    else if (last?.type === 'text') last.text += block.text.toWellFormed()
    else if (block.text) joined.push({ type: 'text', text: block.text.toWellFormed() })
  }
  return joined
}

function resultMessage({ callId, isError }: Result, blocks: Block[], call: ToolCallPart | undefined): GatewayMessage {
  const [first = { type: 'text', text: '(no output)' }] = blocks
  const value = blocks.map((block) =>
    block.type === 'text'
      ? block
      : ({ type: 'file', uri: `data:${block.mimeType};base64,${block.data}`, mime: block.mimeType } as const),
  )
  const result =
    first.type === 'text' && blocks.length <= 1
      ? ({ type: isError ? 'error' : 'text', value: first.text } as const)
      : ({ type: 'content', value } as const)
  return {
    role: 'tool',
    content: [{ type: 'tool-result', id: call?.id ?? callId, name: call?.name ?? 'unknown', result }],
  }
}

/** A model gets its own reply back as it wrote it. Of any other reply it gets the reasoning as text, and no signature. */
function replyParts(reply: Reply, recipient: Recipient): GatewayPart[] {
  const state = replayStateIn(reply, recipient.model)
  if (!state) {
    const texts = [reply.reasoning ?? '', reply.text].filter((text) => text.trim())
    return [
      ...texts.map((text) => ({ type: 'text', text: text.toWellFormed() }) as const),
      ...reply.calls.map((call) => toolCall(call, recipient)),
    ]
  }
  const rest = { text: reply.text, reasoning: reply.reasoning ?? '', calls: [...reply.calls] }
  return state.parts.flatMap((part): GatewayPart[] => {
    const providerMetadata = part.native && state.metadataKey ? { [state.metadataKey]: part.native } : undefined
    if (part.type === 'tool-call') {
      return rest.calls.splice(0, 1).map((call) => ({ ...toolCall(call, recipient), id: part.id, providerMetadata }))
    }
    const text = rest[part.type].slice(0, part.length).toWellFormed()
    rest[part.type] = rest[part.type].slice(part.length)
    return text.trim() || providerMetadata ? [{ type: part.type, text, providerMetadata }] : []
  })
}

/** Providers want an object, so arguments that are not one go back as `{}`. The call's result says what was wrong. */
function toolCall({ id, name, arguments: json }: Call, recipient: Recipient): ToolCallPart {
  const input = parseObject(json)
  return {
    type: 'tool-call',
    id,
    name: recipient.aliasOf(name),
    input: isMapping(input) ? input : {},
  }
}

/** For these models OpenCode keeps only the first nine letters and digits of an id, which many ids have in common. */
const SHORT_ID_MODELS = /mistral|devstral|codestral|pixtral|mixtral/i

function withSafeId(part: GatewayPart, model: string): GatewayPart {
  const isCut = part.type === 'tool-call' && part.id.length > 9 && SHORT_ID_MODELS.test(model)
  return isCut ? { ...part, id: digest(part.id).slice(0, 9) } : part
}
