/** Reads one model reply from OpenCode's session events. */
import * as z from 'zod/mini'
import { type Failed, type Finished, type GatewayEvent, native, stepEndedSchema, stepFailedSchema } from './protocol.ts'

const spoken = z.object({ ordinal: z.number(), delta: z.optional(z.string()), text: z.optional(z.string()), native })
const started = z.object({ id: z.string(), name: z.string() })
const written = z.object({ id: z.string(), text: z.string() })
const called = z.object({ id: z.string(), input: z.unknown(), executed: z.optional(z.boolean()), native })

type ReplyPart = Finished['parts'][number]

export class ReplyReader {
  readonly #send: (event: GatewayEvent) => void
  /** In the order in which they began. */
  readonly #parts = new Map<string, ReplyPart>()

  constructor(send: (event: GatewayEvent) => void) {
    this.#send = send
  }

  /** Returns the end of the reply if this event ends it. */
  read(type: string, data: unknown): Finished | Failed | undefined {
    const [, kind] = type.split('.')
    if (kind === 'text' || kind === 'reasoning') this.#readOutput(kind, spoken.parse(data))
    else if (kind === 'tool') this.#readCall(type, data)
    else if (type === 'session.step.ended') {
      return { type: 'finished', ...stepEndedSchema.parse(data), parts: [...this.#parts.values()] }
    } else if (type === 'session.step.failed' || type === 'session.execution.failed') {
      return { type: 'failed', ...stepFailedSchema.parse(data) }
    } else if (type === 'session.execution.interrupted') {
      return { type: 'failed', error: { type: 'gateway', message: 'OpenCode interrupted the request' } }
    }
    return undefined
  }

  #readOutput(kind: 'text' | 'reasoning', event: z.infer<typeof spoken>): void {
    const key = `${kind} ${event.ordinal}`
    const part = this.#parts.get(key) ?? { type: kind, length: 0 }
    if (part.type === 'tool-call') return
    this.#parts.set(key, part)
    // The last event has the whole text. A provider may not have sent all of it as deltas.
    const text = event.delta ?? event.text?.slice(part.length) ?? ''
    part.length += text.length
    part.native = event.native ?? part.native
    if (text) this.#send({ type: 'delta', kind, text })
  }

  /** The first two events come also for an unknown name or bad JSON. */
  #readCall(type: string, data: unknown): void {
    if (type === 'session.tool.input.started') {
      const { id, name } = started.parse(data)
      this.#parts.set(`call ${id}`, { type: 'tool-call', id, name, arguments: '' })
    } else if (type === 'session.tool.input.ended') {
      const { id, text } = written.parse(data)
      Object.assign(this.#parts.get(`call ${id}`) ?? {}, { arguments: text })
    } else if (type === 'session.tool.called') {
      const { id, input, executed, native: signature } = called.parse(data)
      const part = this.#parts.get(`call ${id}`)
      // A provider's own tool, such as its web search, has already run there.
      if (executed) this.#parts.delete(`call ${id}`)
      else if (part?.type === 'tool-call') {
        // Gemini sends arguments as an object, so they never arrive as text.
        Object.assign(part, { arguments: part.arguments || JSON.stringify(input), native: signature })
      }
    }
  }
}
