/** Gets an agent session that matches a launch key. A new one is empty, so its first prompt replays DSH's history. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { Capacity, RebuildReason } from '../src/conversation/plan.ts'
import type { LaunchKey } from '../src/conversation/request.ts'
import { failures } from './failures.ts'
import { type AgentCommand, type LaunchFact, agent, typed } from './protocol.ts'

export interface RebuildInput {
  /** `start`: no agent is running, or only a spare that is not worth waiting for. */
  method: 'start' | 'respawn' | 'retune'
  reason: RebuildReason
  key: LaunchKey
  requestTimeoutMs: number
}

export type RebuildOutput = { capacity: Capacity; retuned: boolean } | { failure: Failure }

interface RebuildContext extends RebuildInput {
  result: RebuildOutput
}

export const rebuildMachine = setup({
  types: typed<{ context: RebuildContext; input: RebuildInput; output: RebuildOutput; events: LaunchFact }>(),
  delays: {
    drainWindow: 250,
    retuneTimeout: ({ context }) => Math.min(context.requestTimeoutMs, 10_000),
    // Kiro has been seen to take 50 s.
    startTimeout: ({ context }) => Math.min(context.requestTimeoutMs, 120_000),
  },
  guards: {
    canRetune: ({ context }) => context.method === 'retune',
    hasOldAgent: ({ context }) => context.method === 'respawn',
  },
  actions: {
    stopAgent: sendTo(agent, { type: 'agent.stop' } satisfies AgentCommand),
    startAgent: sendTo(agent, ({ context }): AgentCommand => ({ type: 'agent.start', key: context.key })),
    retuneAgent: sendTo(agent, ({ context }): AgentCommand => ({ type: 'agent.retune', tuning: context.key })),
    succeed: assign(({ event }, retuned: boolean) => {
      assertEvent(event, 'agent.ready')
      return { result: { capacity: event.capacity, retuned } }
    }),
    adoptFailure: assign(({ event }) => {
      assertEvent(event, 'agent.failed')
      return { result: { failure: event.failure } }
    }),
  },
}).createMachine({
  id: 'rebuild',
  context: ({ input }) => ({ ...input, result: { failure: failures.neverReady } }),
  output: ({ context }) => context.result,
  initial: 'choosing',
  states: {
    choosing: {
      description: 'The cheapest way that is safe.',
      always: [
        { guard: 'canRetune', target: 'retuning' },
        { guard: 'hasOldAgent', target: 'draining' },
        { target: 'respawning' },
      ],
    },
    retuning: {
      description: 'The running agent changes model or effort and keeps its history.',
      entry: 'retuneAgent',
      after: { retuneTimeout: 'draining' },
      on: {
        'agent.ready': { target: 'done', actions: { type: 'succeed', params: true } },
        'agent.failed': 'draining',
      },
    },
    draining: {
      description: 'The old agent is stopping. A stubborn one is killed in the background.',
      entry: 'stopAgent',
      after: { drainWindow: 'respawning' },
      on: { 'agent.stopped': 'respawning' },
    },
    respawning: {
      description: 'A new agent is starting, and its isolation is being checked.',
      entry: 'startAgent',
      on: {
        'agent.progressed': '.waiting',
        'agent.ready': { target: 'done', actions: { type: 'succeed', params: false } },
        'agent.failed': { target: 'failed', actions: 'adoptFailure' },
      },
      initial: 'waiting',
      states: {
        waiting: {
          description: 'Each stage of the start has its own timeout.',
          after: { startTimeout: '#rebuild.failed' },
        },
      },
    },
    done: { description: 'The agent is ready for a prompt.', type: 'final' },
    failed: { description: 'There is no usable agent.', type: 'final' },
  },
})
