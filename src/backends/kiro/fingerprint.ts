/** What a V3 session has been sent and has said. A load is trusted only if the frames that it replays give the same. */
import { createHash } from 'node:crypto'
import * as z from 'zod'
import { callUpdateIn } from '../../actors/agent/acp-messages.ts'
import { isRecord } from '../../system/json.ts'

export const fingerprintSchema = z.object({ prompts: z.string(), replies: z.string(), calls: z.array(z.string()) })

export type Fingerprint = z.infer<typeof fingerprintSchema>

/** A replay joins the chunks anew, and may trim each message, so white space is left out. */
class TextDigest {
  readonly #hash = createHash('sha256')
  #pending = ''

  add(text: string): void {
    this.#pending += text
  }

  read(): string {
    this.#hash.update(this.#pending.replaceAll(/\s+/g, ''), 'utf16le')
    this.#pending = ''
    return this.#hash.copy().digest('hex')
  }
}

export class Fingerprinter {
  readonly prompts = new TextDigest()
  readonly replies = new TextDigest()
  /** Those that have ended. */
  readonly calls = new Set<string>()

  addReplayed(update: Record<string, unknown>): void {
    const { sessionUpdate, content } = update
    const text = isRecord(content) && typeof content.text === 'string' ? content.text : ''
    if (sessionUpdate === 'user_message_chunk') this.prompts.add(text)
    if (sessionUpdate === 'agent_message_chunk') this.replies.add(text)
    const call = callUpdateIn(update)
    if (call.type === 'agent.callEnded') this.calls.add(call.id)
  }

  read(): Fingerprint {
    return { prompts: this.prompts.read(), replies: this.replies.read(), calls: [...this.calls] }
  }

  /** A replay also has Kiro's own calls, such as those that load a tool. */
  matches({ prompts, replies, calls }: Fingerprint): boolean {
    return prompts === this.prompts.read() && replies === this.replies.read() && calls.every((id) => this.calls.has(id))
  }
}
