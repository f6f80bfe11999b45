/** Turns one OpenCode session's updates into reports. */
import { z } from 'zod'
import type { Measure } from '../../../machines/protocol.ts'
import { callUpdateIn, outputIn, updateIn } from '../../actors/agent/acp-messages.ts'
import type { Launch } from '../../actors/agent/driver.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { failureOf } from '../../conversation/failure.ts'
import { maybe } from '../../system/json.ts'
import { isolationFault, retriedFailure } from './errors.ts'
import type { Tenant } from './server.ts'

const count = z.int().nonnegative()

export const promptResult = z.object({
  stopReason: z.string(),
  usage: maybe(
    z.object({
      totalTokens: count,
      inputTokens: count,
      outputTokens: count,
      thoughtTokens: count.catch(0),
      cachedReadTokens: count.catch(0),
      cachedWriteTokens: count.catch(0),
    }),
  ),
})

export class Dialect implements Tenant {
  sessionId: string | undefined
  readonly #launch: Launch
  /** The model's current message. A new one with no tool call between means that OpenCode asked it to go on. */
  #messageId: unknown
  #contextTokens: number | undefined
  /** Calls to a tool that is not ours. OpenCode announces them, and must then fail them. */
  readonly #foreignCalls = new Set<unknown>()

  constructor(launch: Launch) {
    this.#launch = launch
  }

  beginTurn(): void {
    this.#messageId = undefined
    this.#contextTokens = undefined
    this.#foreignCalls.clear()
  }

  /** The response sums all the model calls of a turn, so its breakdown describes the context only if there was one. */
  endTurn({ usage }: z.infer<typeof promptResult>): void {
    if (!usage?.totalTokens || usage.totalTokens !== this.#contextTokens) return
    const exact: Measure['exact'] = {
      inputTokens: usage.inputTokens,
      outputTokens: usage.outputTokens + usage.thoughtTokens,
      reasoningTokens: usage.thoughtTokens,
      cacheReadTokens: usage.cachedReadTokens,
      cacheWriteTokens: usage.cachedWriteTokens,
    }
    this.#launch.report({ type: 'agent.measured', measure: { tokens: usage.totalTokens, exact } })
  }

  notified(params: unknown): void {
    const { report } = this.#launch
    const update = updateIn(params)
    const output = outputIn(update)
    if (output) {
      if (output.kind === 'text') this.#noteMessage(update.messageId)
      return report({ type: 'agent.spoke', output })
    }
    switch (update.sessionUpdate) {
      case 'tool_call':
        return this.#announce(update)
      case 'tool_call_update':
        if (update.status === 'completed' && this.#foreignCalls.has(update.toolCallId)) {
          return this.lost(isolationFault('it ran a tool of its own'))
        }
        return report(callUpdateIn(update))
      case 'usage_update':
        this.#contextTokens = count.safeParse(update.used).data
        if (this.#contextTokens) report({ type: 'agent.measured', measure: { tokens: this.#contextTokens } })
        return
      case 'session_info_update': {
        const failure = retriedFailure(update._meta)
        if (failure) report({ type: 'agent.failed', failure })
      }
    }
  }

  askedPermission(): void {
    this.lost(isolationFault('it asked to run a tool of its own'))
  }

  lost(error: unknown): void {
    this.#launch.report({ type: 'agent.failed', failure: failureOf(error) })
  }

  #noteMessage(id: unknown): void {
    if (this.#messageId !== undefined && id !== this.#messageId) {
      this.#launch.report({ type: 'agent.replied', ending: 'truncated' })
    }
    this.#messageId = id
  }

  #announce({ toolCallId: id, name, title }: Record<string, unknown>): void {
    this.#messageId = undefined
    if (typeof id !== 'string') return
    if (String(name ?? title).startsWith(`${BRIDGE_NAME}_`)) return this.#launch.report({ type: 'agent.announced', id })
    this.#foreignCalls.add(id)
    this.#launch.report({ type: 'agent.progressed' })
  }
}
