/**
 * The planner compares texts, which a trace does not have. So that a replay can reach the same plan, a trace says how a
 * request was related to what the agent held.
 */
import { isDeepStrictEqual } from 'node:util'
import { type AnyEventObject, type AnyMachineSnapshot, type SnapshotFrom } from 'xstate'
import type { SessionContext, SessionEvent } from '../../machines/session-setup.ts'
import type { sessionMachine } from '../../machines/session.ts'
import { resumePointOf } from '../conversation/checkpoint.ts'
import { type Message, charactersOf, imagesOf } from '../conversation/message.ts'
import { continuation } from '../conversation/plan.ts'
import type { Request } from '../conversation/request.ts'

export interface Relation {
  /** The parts of the launch key that differ from the agent's, among those that a trace hides. */
  changed: string[]
  /** Whether the history merely extends the agent's. */
  continues: boolean
  /** Present if the last reply has a checkpoint that fits the request. `loaded`: the agent was loaded at that one. */
  checkpoint?: 'loaded' | 'other'
  /** The messages after the last reply. A tool result has a `callId`. */
  news: { callId?: string; isError?: boolean; characters: number; images: number }[]
}

const HIDDEN_PARTS = ['setup', 'system', 'cwd', 'tools'] as const

const isSession = (snapshot: AnyMachineSnapshot): snapshot is SnapshotFrom<typeof sessionMachine> =>
  snapshot.machine.id === 'session'

const isSessionEvent = (event: AnyEventObject): event is SessionEvent =>
  event.type === 'host.requested' || event.type === 'agent.ready'

/** What is added to the redacted event. `before` is the state in which the actor receives it. */
export function relationOf(before: AnyMachineSnapshot, event: AnyEventObject): object | undefined {
  if (!isSession(before) || !isSessionEvent(event)) return undefined
  const context: SessionContext = before.context
  if (event.type === 'host.requested') return { relation: relate(context, event.request) }
  if (event.type !== 'agent.ready' || !event.traits.loaded || !context.step) return undefined
  return { isLoadedForStep: resumePointOf(context.step)?.checkpoint === event.traits.loaded }
}

function relate({ ledger, key }: SessionContext, request: Request): Relation {
  const { messages } = request
  const earlierKey = ledger?.key ?? key ?? request.key
  const continues = Boolean(ledger?.messages.length && continuation(ledger.messages, messages))
  const point = resumePointOf(request)
  return {
    changed: HIDDEN_PARTS.filter((part) => !isDeepStrictEqual(earlierKey[part], request.key[part])),
    continues,
    ...(point && { checkpoint: point.checkpoint === ledger?.traits.loaded ? 'loaded' : 'other' }),
    news: messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1).map(outline),
  }
}

const outline = (message: Message): Relation['news'][number] => ({
  ...(message.role === 'tool' && { callId: message.callId, isError: message.isError }),
  characters: charactersOf(message),
  images: imagesOf(message).length,
})
