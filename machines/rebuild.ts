/** Gets an agent session that matches a launch key. A new one is empty, so its first prompt replays DSH's history. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { Capacity, RebuildReason } from '../src/conversation/plan.ts'
import type { LaunchKey } from '../src/conversation/request.ts'
import { startTimedOut } from './failures.ts'
import { type AgentCommand, type LaunchFact, agent } from './protocol.ts'
import { machineTypes, required } from './support.ts'

export interface RebuildInput {
  /** `start`: no agent is running, or only a spare that is not worth waiting for. */
  method: 'start' | 'respawn' | 'retune'
  reason: RebuildReason
  key: LaunchKey
  requestTimeoutMs: number
}

export type RebuildOutput = { capacity: Capacity; retuned: boolean } | { failure: Failure }

interface RebuildContext extends RebuildInput {
  result: RebuildOutput | undefined
}

const rebuildSetup = setup({
  types: machineTypes<{ context: RebuildContext; input: RebuildInput; output: RebuildOutput; events: LaunchFact }>(),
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
    noteTimeout: assign((_, awaited: string) => ({ result: { failure: startTimedOut(awaited) } })),
    adoptFailure: assign(({ event }) => {
      assertEvent(event, 'agent.failed')
      return { result: { failure: event.failure } }
    }),
  },
})

/** Each stage of a start has its own timeout, whose message says what was awaited. */
const awaiting = (what: string) =>
  ({ startTimeout: { target: '#rebuild.failed', actions: { type: 'noteTimeout', params: what } } }) as const

export const rebuildMachine = rebuildSetup.createMachine({
  id: 'rebuild',
  context: ({ input }) => ({ ...input, result: undefined }),
  output: ({ context }) => required(context.result),
  initial: 'choosing',
  states: {
    choosing: {
      description: 'Picks the cheapest way that is safe.',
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
      description: 'A new agent is starting.',
      entry: 'startAgent',
      on: {
        'agent.ready': { target: 'done', actions: { type: 'succeed', params: false } },
        'agent.failed': { target: 'failed', actions: 'adoptFailure' },
      },
      initial: 'checking',
      states: {
        checking: {
          description: 'The program is being found, and asked for its version and its login.',
          after: awaiting('its version and login'),
          on: { 'start.checked': 'launching' },
        },
        launching: {
          description: 'The process is starting, and has not answered "initialize".',
          after: awaiting('its process to answer'),
          on: { 'start.launched': 'creating' },
        },
        creating: {
          description: 'The agent is creating a session.',
          after: awaiting('a new session'),
          on: { 'start.created': 'verifying' },
        },
        verifying: {
          description: 'Waits for proof that the agent runs under our profile, with no tool of its own.',
          after: awaiting('proof that it has no tool of its own'),
          on: { 'start.verified': 'connecting' },
        },
        connecting: {
          description: 'The agent is connecting to the bridge, and listing DSH’s tools.',
          after: awaiting('it to list DSH’s tools'),
          on: { 'start.connected': 'tuning' },
        },
        tuning: {
          description: 'The model and the effort are being set.',
          after: awaiting('it to set the model'),
        },
      },
    },
    done: { description: 'The agent is ready for a prompt.', type: 'final' },
    failed: { description: 'There is no usable agent.', type: 'final' },
  },
})
