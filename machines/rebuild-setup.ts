/** The rebuild chart's data, and what each guard, delay and action means. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { RebuildReason, Traits } from '../src/conversation/plan.ts'
import type { LaunchKey } from '../src/conversation/request.ts'
import { type AgentCommand, type LaunchFact, agent } from './protocol.ts'
import { machineTypes, required } from './support.ts'

export interface RebuildInput {
  /** `start`: no agent is running, or none that is worth waiting for. */
  method: 'start' | 'respawn' | 'retune'
  reason: RebuildReason
  key: LaunchKey
  /** Where a transcript must be for the new agent to load it. */
  checkpoint: string | undefined
  requestTimeoutMs: number
}

export type RebuildOutput = { traits: Traits; retuned: boolean } | { failure: Failure }

export interface RebuildContext extends RebuildInput {
  /** Whether the agent that is starting was to load a transcript. */
  loads: boolean
  /** What it means if the service never takes the login. */
  rejection: Failure | undefined
  result: RebuildOutput | undefined
}

const atMost =
  (ms: number) =>
  ({ context }: { context: RebuildContext }): number =>
    Math.min(context.requestTimeoutMs, ms)

export const rebuildSetup = setup({
  types: machineTypes<{
    context: RebuildContext
    input: RebuildInput
    output: RebuildOutput
    events: LaunchFact | { type: 'agent.compacted' }
  }>(),
  delays: {
    drainWindow: 250,
    retuneTimeout: atMost(10_000),
    // Kiro has been seen to take 50 s.
    startTimeout: atMost(120_000),
    loadTimeout: atMost(30_000),
    // In recordings of a healthy Kiro, these answers came within half a second.
    evidenceTimeout: atMost(8000),
  },
  guards: {
    canRetune: ({ context }) => context.method === 'retune',
    hasOldAgent: ({ context }) => context.method === 'respawn',
    wasLoading: ({ context }) => context.loads,
  },
  actions: {
    stopAgent: sendTo(agent, { type: 'agent.stop' } satisfies AgentCommand),
    startAgent: sendTo(agent, ({ context: { key, checkpoint } }): AgentCommand => ({
      type: 'agent.start',
      key,
      checkpoint,
    })),
    retuneAgent: sendTo(agent, ({ context }): AgentCommand => ({ type: 'agent.retune', tuning: context.key })),
    noteLoading: assign({ loads: true }),
    giveUpLoading: assign({ loads: false, checkpoint: undefined }),
    succeed: assign(({ event }, retuned: boolean) => {
      assertEvent(event, 'agent.ready')
      return { result: { traits: event.traits, retuned } }
    }),
    noteFailure: assign((_, failure: Failure) => ({ result: { failure } })),
    adoptFailure: assign(({ event }) => {
      assertEvent(event, 'agent.failed')
      return { result: { failure: event.failure } }
    }),
    expectRejection: assign(({ event }) => {
      assertEvent(event, 'start.authenticating')
      return { rejection: event.failure }
    }),
    noteRejection: assign(({ context }) => ({ result: { failure: required(context.rejection) } })),
  },
})
