/** The few facts of an event that the timeline and the log show. */
import type { AnyEventObject } from 'xstate'
import type { CatalogEvent } from '../../machines/catalog-setup.ts'
import type { PoolEvent } from '../../machines/pool.ts'
import type { AgentCommand, HostCommand } from '../../machines/protocol.ts'
import type { RebuildInput } from '../../machines/rebuild-setup.ts'
import type { RequestEvent, RequestInput } from '../../machines/request.ts'
import type { ServerEvent } from '../../machines/server-setup.ts'
import type { SessionEvent } from '../../machines/session-setup.ts'
import type { ToolCallEvent, ToolCallInput } from '../../machines/tool-call.ts'
import type { TurnEvent } from '../../machines/turn-setup.ts'
import { type Message, charactersOf } from '../conversation/message.ts'
import type { Entry } from './entry.ts'

type Observed =
  | SessionEvent
  | TurnEvent
  | ToolCallEvent
  | PoolEvent
  | AgentCommand
  | HostCommand
  | CatalogEvent
  | RequestEvent
  | ServerEvent

const sizeOf = (messages: readonly Message[]): number => messages.reduce((sum, each) => sum + charactersOf(each), 0)

/** XState types an inspected event as any object. Ours are the only machines that the recorder watches. */
const isObserved = (event: AnyEventObject): event is Observed =>
  !event.type.startsWith('xstate.') || event.type === 'xstate.done.actor.turn'

export function detailOf(event: AnyEventObject): Entry['detail'] {
  if (!isObserved(event)) return {}
  switch (event.type) {
    case 'host.requested':
      return {
        model: event.request.key.model,
        messages: event.request.messages.length,
        tools: event.request.key.tools.length,
      }
    case 'agent.prompt':
      return { messages: event.prompt.messages.length, characters: sizeOf(event.prompt.messages) }
    case 'bridge.called':
      return { tool: event.call.name, characters: event.call.arguments.length }
    case 'bridge.answer':
      return { characters: charactersOf(event.answer.result), followUps: event.answer.followUps.length }
    case 'agent.spoke':
    case 'gateway.spoke':
    case 'step.write':
      return { kind: event.output.kind }
    case 'step.finish':
      return {
        calls: event.calls.length,
        ...(event.calls.length > 0 && {
          tools: event.calls
            .map(({ name, isUnknown }) => (isUnknown ? 'an unknown tool' : name))
            .join(', ')
            .slice(0, 200),
        }),
      }
    case 'agent.progressed':
      return event.doing ? { kind: event.doing } : {}
    case 'agent.measured':
    case 'step.measure':
      return { kind: Object.keys(event.measure).join(', ') }
    case 'agent.replied':
      return { ending: event.ending }
    case 'agent.failed':
    case 'source.failed':
    case 'gateway.failed':
    case 'process.failed':
    case 'server.failed':
    case 'step.fail':
      return { code: event.failure.code }
    case 'xstate.done.actor.turn':
      return { outcome: String(event.output.outcome) }
    case 'process.progressed':
      return { percent: event.percent }
    case 'client.asked':
    case 'client.left':
    case 'server.admitted':
      return { client: event.id }
    case 'host.asked':
      return { session: event.id, use: event.use }
    case 'session.idled':
    case 'session.left':
      return { session: event.id }
    default:
      return {}
  }
}

/** What a machine was started for. */
export function purposeOf(input: Partial<RebuildInput & ToolCallInput & RequestInput>): Entry['detail'] {
  if (input.model && input.messages) return { model: input.model, messages: input.messages }
  if (input.reason && input.method) return { reason: input.reason, method: input.method }
  return input.name && input.parkTimeoutMs ? { tool: input.name, timeoutMs: input.parkTimeoutMs } : {}
}
