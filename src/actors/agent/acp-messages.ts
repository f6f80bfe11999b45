/** The parts of ACP that every backend reads the same way. Unknown fields and kinds are ignored. */
import * as z from 'zod'
import { TRY_AGAIN } from '../../../machines/failures.ts'
import type { Ending } from '../../../machines/protocol.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Output } from '../../conversation/step.ts'
import { say } from '../../messages/text.ts'
import { isRecord, maybe } from '../../system/json.ts'
import { BRIDGE_NAME } from '../bridge/route.ts'
import type { Launch, DriverReport } from './driver.ts'

export function updateIn(params: unknown): Record<string, unknown> {
  return isRecord(params) && isRecord(params.update) ? params.update : {}
}

/** Checked by hand: this runs for every few characters that the model writes. */
export function outputIn({ sessionUpdate, content }: Record<string, unknown>): Output | undefined {
  if (!isRecord(content) || typeof content.text !== 'string') return undefined
  if (sessionUpdate === 'agent_message_chunk') return { kind: 'text', text: content.text }
  return sessionUpdate === 'agent_thought_chunk' ? { kind: 'reasoning', text: content.text } : undefined
}

export function callUpdateIn({ toolCallId: id, status, content, rawOutput }: Record<string, unknown>): DriverReport {
  if (typeof id !== 'string' || (status !== 'completed' && status !== 'failed')) return { type: 'agent.progressed' }
  return { type: 'agent.callEnded', id, error: status === 'failed' ? JSON.stringify([content, rawOutput]) : undefined }
}

export const configOptions = z
  .array(
    z.object({
      id: z.string(),
      currentValue: z.unknown().optional(),
      options: maybe(z.array(z.object({ value: z.string(), _meta: z.unknown().optional() }))),
    }),
  )
  .catch([])

export type ConfigOptions = z.infer<typeof configOptions>

export function mcpServersOf({ bridge }: Launch, extension: object = {}): object[] {
  if (!bridge) return []
  // `headers` must be an array: given an object, Kiro exits 0 without a word.
  const headers = [{ name: 'Authorization', value: bridge.authorization }]
  return [{ type: 'http', name: BRIDGE_NAME, url: bridge.url, headers, ...extension }]
}

export function endingOf(stopReason: string): Ending {
  switch (stopReason) {
    case 'end_turn':
      return 'complete'
    case 'max_tokens':
    case 'max_turn_requests':
      return 'truncated'
    case 'cancelled':
      return 'cancelled'
    case 'refusal':
      throw new Fault('REFUSED', say`The model refused this request. Reword it, or choose another model.`)
    default:
      throw new Fault('SERVER', say`The agent ended its reply for an unknown reason, "${stopReason}". ${TRY_AGAIN}`)
  }
}

const offered = z.object({ options: z.array(z.object({ optionId: z.string(), kind: z.string() })) })

/** Chooses by kind, and never "always", which the agent would remember. */
export function permissionReply(params: unknown, allow: boolean): object {
  const wanted = allow ? 'allow_once' : 'reject_once'
  const option = offered.safeParse(params).data?.options.find(({ kind }) => kind === wanted)
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } }
}
