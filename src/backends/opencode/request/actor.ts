/** The `gateway` actor of one request: it takes a place at the server, posts the request, and reports the reply. */
import { createHash, randomUUID } from 'node:crypto'
import { type CallbackActorLogic, fromCallback } from 'xstate'
import type { GatewayCommand, GatewayFact } from '../../../../machines/request.ts'
import type { Admission } from '../../../../machines/server-setup.ts'
import { Fault, failureOf } from '../../../conversation/failure.ts'
import type { StepRequest } from '../../../conversation/step.ts'
import { say } from '../../../messages/text.ts'
import { type Tap, parseObject } from '../../../system/json.ts'
import { lineReader } from '../../../system/lines.ts'
import type { Scope } from '../../../system/scope.ts'
import { Disconnected, call } from '../server/http.ts'
import { type GatewayMessage, type GatewayRequest, eventSchema } from '../plugin/protocol.ts'
import type { Place } from '../server/supervisor.ts'
import type { Translation } from './translation.ts'

export const MAX_REQUEST_BYTES = 128 * 2 ** 20

export interface RequestParts {
  request: StepRequest
  translate: () => Translation
  /** Joins the queue of the server that the step's settings call for. */
  ask: (hear: (admission: Admission) => void) => Place
  /** The OpenCode session ids of this backend's requests under way. */
  sessionIds: Set<string>
  scope: Scope
  tap: Tap | undefined
}

export function requestActor(parts: RequestParts): CallbackActorLogic<GatewayCommand> {
  const { ask, scope } = parts
  return fromCallback<GatewayCommand>(({ receive, sendBack }) => {
    const report = (fact: GatewayFact): void => {
      if (!scope.signal.aborted) sendBack(fact)
    }
    let place: Place | undefined

    receive((command) => {
      if (command.type === 'server.ask') place = ask(report)
      else if (command.type === 'server.replace') place?.replaceServer()
      else if (place) {
        send(parts, place, report).catch((error: unknown) =>
          report(
            error instanceof Disconnected
              ? { type: 'gateway.disconnected' }
              : { type: 'gateway.failed', failure: failureOf(error) },
          ),
        )
      }
    })
  })
}

async function send(parts: RequestParts, place: Place, report: (fact: GatewayFact) => void): Promise<void> {
  const { translate, scope, tap } = parts
  const translation = translate()
  const request = await translation.toRequest(claimSessionId(parts), scope.signal)
  const body = encode(request)
  if (body.length > MAX_REQUEST_BYTES) {
    const limit = `${MAX_REQUEST_BYTES / 2 ** 20} MiB`
    throw new Fault('CONTEXT_WINDOW_EXCEEDED', say`The conversation is over ${limit}. Start a new chat.`)
  }
  tap?.('client', request)
  const read = lineReader()
  for await (const chunk of call(place.gateway(), '/request', { method: 'POST', body, signal: scope.signal })) {
    for (const line of read(chunk)) {
      const event = eventSchema.parse(parseObject(line))
      tap?.('agent', event)
      report(translation.toFact(event))
    }
  }
  // The reply's end closes the scope, so this is heard only if there was none.
  report({ type: 'gateway.disconnected' })
}

const encoded = new WeakMap<GatewayMessage, Buffer>()

/** The request as JSON. A message that `history.ts` gives again is not serialised again. */
function encode({ messages, ...rest }: GatewayRequest): Buffer {
  const items = messages.map((message, at) => {
    const item = encoded.get(message) ?? Buffer.from(`,${JSON.stringify(message)}`)
    encoded.set(message, item)
    return at === 0 ? item.subarray(1) : item
  })
  return Buffer.concat([Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"messages":[`), ...items, Buffer.from(']}')])
}

/**
 * Providers route by OpenCode's session id to the cache that holds a conversation, so a chat keeps one, also across a
 * restart. A title shares no prefix with its chat, and must not take the id from the first step beside it.
 */
function claimSessionId({ request: { sessionId, purpose }, sessionIds, scope }: RequestParts): string {
  const idFor = (name: string): string => `ses_${createHash('sha256').update(name).digest('hex')}`
  const own = idFor(purpose === 'session-title' ? randomUUID() : (sessionId ?? randomUUID()))
  const id = sessionIds.has(own) ? idFor(randomUUID()) : own
  scope.signal.throwIfAborted()
  sessionIds.add(id)
  scope.signal.addEventListener('abort', () => sessionIds.delete(id))
  return id
}
