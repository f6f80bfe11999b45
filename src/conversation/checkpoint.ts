/** A checkpoint names a launch key and a history up to a final reply. DSH stores it with that reply. */
import { isDeepStrictEqual } from 'node:util'
import { digest } from './digest.ts'
import type { Message } from './message.ts'
import type { LaunchKey, Request } from './request.ts'

/** Asked for in place of a checkpoint when there is no step yet to name one. */
export const LATEST = 'latest'

export interface ResumePoint {
  checkpoint: string
  /** The history that it names. */
  messages: readonly Message[]
}

/** DSH sends the same objects at every step, so each is hashed once. */
const digests = new WeakMap<Message, string>()

export function keyDigest({ model, effort, system, tools, cwd, seesImages, setup }: LaunchKey): string {
  return digest(model, effort, system, tools, cwd, seesImages, setup)
}

export function checkpointOf(key: LaunchKey, messages: readonly Message[]): string {
  return digest(keyDigest(key), messages.map(messageDigest))
}

export function replayStateFor(checkpoint: string): object {
  return { version: 1, checkpoint }
}

/** The checkpoint of the request's last reply, if only input follows it and nothing that it names has changed. */
export function resumePointOf({ key, messages }: Request): ResumePoint | undefined {
  const end = messages.findLastIndex(({ role }) => role !== 'user')
  const last = messages[end]
  if (last?.role !== 'assistant' || end === messages.length - 1) return undefined
  const history = messages.slice(0, end + 1)
  const checkpoint = checkpointOf(key, history)
  return isDeepStrictEqual(last.replayState, replayStateFor(checkpoint)) ? { checkpoint, messages: history } : undefined
}

function messageDigest(message: Message): string {
  const known = digests.get(message) ?? digest(contentOf(message))
  digests.set(message, known)
  return known
}

/** What an agent is given of a message. */
function contentOf(message: Message): unknown[] {
  if (message.role === 'assistant') {
    return [message.text, message.calls.map((call) => [call.id, call.name, call.arguments])]
  }
  const parts = message.parts.map((part) => (part.type === 'text' ? part.text : [part.image.id]))
  return message.role === 'user' ? [parts, message.source] : [parts, message.callId, message.isError]
}
