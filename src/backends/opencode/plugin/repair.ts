/**
 * Repairs the framing of a chat-completions stream, because OpenCode's parser is stricter than that of DSH's own provider.
 * It changes ids, indexes, finish reasons and the shape of chunks. It never changes what the model wrote.
 */
import * as z from 'zod/mini'
import { catch as orElse } from 'zod/mini'
import { isRecord, parseObject } from '../../../system/json.ts'
import { Calls } from './calls.ts'

/** A field that may be absent, null or of a shape that we do not know. */
const maybe = <Schema extends z.ZodMiniType>(schema: Schema): z.ZodMiniCatch<z.ZodMiniOptional<Schema>> =>
  orElse(z.optional(schema), undefined)

const callDelta = z.looseObject({
  index: maybe(z.number()),
  id: maybe(z.string()),
  function: maybe(z.object({ name: maybe(z.string()), arguments: maybe(z.unknown()) })),
})

const delta = z.looseObject({ content: maybe(z.unknown()), tool_calls: maybe(z.array(callDelta)) })

/** A server that does not stream sends `message` in place of `delta`. */
const choice = z.looseObject({ delta: maybe(delta), message: maybe(delta), finish_reason: maybe(z.string()) })

const chunkSchema = z.looseObject({ choices: maybe(z.array(choice)), error: maybe(z.unknown()) })

/** Other names for the finish reasons that OpenCode knows. It fails a reply with any other, which may be cut off. */
const FINISH_REASONS = {
  stop: /^(stop(_sequence)?|end(_turn)?|eos(_token)?|completed?|finish(ed)?|done|normal|tool_(calls?|use)|function_call)$/i,
  length: /^((model_)?length|max_(output_)?tokens|token_limit)$/i,
  content_filter: /^(content_filter(ed)?|safety|refusal|sensitive|recitation)$/i,
  network_error: /^(abort(ed)?|cancell?ed|(network_)?error|insufficient_system_resource)$/i,
}

const DONE = '[DONE]'

export class Repair {
  readonly #write: (data: string) => void
  /** The calls and the finish reason are held until the end, since DSH gets no call before then anyway. */
  #calls = new Calls()
  #hasDeltas = false
  #finish: string | undefined

  constructor(write: (data: string) => void) {
    this.#write = write
  }

  /** Takes the data of one event. Returns whether it shows progress, which an empty chunk does not. */
  read(data: string): boolean {
    if (/^(null)?$/.test(data.trim())) return false
    const chunk = chunkSchema.safeParse(parseObject(data)).data
    if (!chunk) {
      if (data.startsWith(DONE)) this.end()
      this.#write(data)
      return true
    }
    const [{ delta: streamed, message, finish_reason: finish, ...rest } = {}] = chunk.choices ?? []
    // Some servers that do stream repeat the whole reply as a `message` at the end.
    this.#hasDeltas ||= streamed !== undefined
    const { tool_calls: calls = [], content, ...fields } = (this.#hasDeltas ? streamed : message) ?? {}
    for (const [position, call] of calls.entries()) {
      this.#calls.add({ ...call, index: call.index ?? (calls.length > 1 ? position : undefined) })
    }
    if (finish && (this.#finish ?? 'stop') === 'stop') {
      this.#finish = Object.entries(FINISH_REASONS).find(([, names]) => names.test(finish))?.[0] ?? finish
    }
    const spoken = { ...fields, ...(Array.isArray(content) ? joinParts(content) : { content }) }
    const error = typeof chunk.error === 'string' && chunk.error ? { message: chunk.error } : chunk.error || undefined
    this.#write(JSON.stringify({ ...chunk, error, choices: [{ ...rest, delta: spoken }] }))
    const hasOutput = Object.entries(spoken).some(([name, value]) => name !== 'role' && value)
    return hasOutput || calls.length > 0 || 'prompt_progress' in chunk
  }

  /** Writes what was held. A stream that had no finish reason gets none, since it may have been cut off. */
  end(): void {
    if (!this.#finish) return
    const choices = [{ delta: { tool_calls: this.#calls.assemble() }, finish_reason: this.#finish }]
    this.#write(JSON.stringify({ choices }))
    this.#calls = new Calls()
    this.#finish = undefined
  }
}

/** Mistral's models give `content` as a list of parts, and the text of a thinking part as a list again. */
function joinParts(parts: unknown[]): { content: string; reasoning_content: string } {
  const textOf = (part: unknown): string => {
    if (Array.isArray(part)) return part.map(textOf).join('')
    return isRecord(part) ? textOf(part.text) : typeof part === 'string' ? part : ''
  }
  return {
    content: textOf(parts),
    reasoning_content: textOf(parts.map((part) => isRecord(part) && part.thinking)),
  }
}
