/** The rebuild chart's data, and what each guard, delay and action means. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { RebuildReason, Traits } from '../src/conversation/plan.ts'
import type { LaunchKey } from '../src/conversation/request.ts'
import { failures } from './failures.ts'
import { type AgentCommand, type LaunchFact, agent } from './protocol.ts'
import { type TimerEvent, machineTypes, required } from './support.ts'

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
  hasFallback: boolean
  /** Why the first engine has failed to launch, if it has. */
  launchFailure: Failure | undefined
  /** The failure if the evidence that is awaited never comes: of isolation, and then of the login. */
  rejection: Failure | undefined
  result: RebuildOutput | undefined
}

const atMost =
  (ms: number) =>
  ({ context }: { context: RebuildContext }): number =>
    Math.min(context.requestTimeoutMs, ms)

export type RebuildEvent = TimerEvent | LaunchFact | { type: 'agent.compacted' }

function failureIn(event: RebuildEvent): Failure {
  assertEvent(event, 'agent.failed')
  return event.failure
}

export const rebuildSetup = setup({
  types: machineTypes<{
    context: RebuildContext
    input: RebuildInput
    output: RebuildOutput
    events: RebuildEvent
  }>(),
  delays: {
    drainWindow: 250,
    retuneTimeout: atMost(10_000),
    checkTimeout: atMost(30_000),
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
    willLoad: ({ event }) => (assertEvent(event, 'start.launched'), event.loads),
    isLoginUnproven: ({ event }) => (assertEvent(event, 'start.verified'), event.rejection !== undefined),
    /** How an engine fails on a machine that cannot run it is not documented, so one early exit may be an accident. */
    deservesSecondTry: ({ context, event }) =>
      context.hasFallback && !context.launchFailure && failureIn(event).code === 'TRANSPORT',
    mayFallBack: ({ context, event }) =>
      context.hasFallback && ['TRANSPORT', 'INVALID_CONFIG'].includes(failureIn(event).code),
    needsLogin: ({ event }) => failureIn(event).code === 'LOGIN_REQUIRED',
  },
  actions: {
    stopAgent: sendTo(agent, { type: 'agent.stop' } satisfies AgentCommand),
    startAgent: sendTo(agent, ({ context: { key, checkpoint } }): AgentCommand => ({
      type: 'agent.start',
      key,
      checkpoint,
    })),
    launchAgent: sendTo(agent, { type: 'agent.launch', fallbackFor: undefined } satisfies AgentCommand),
    launchFallback: sendTo(agent, ({ context }): AgentCommand => ({
      type: 'agent.launch',
      fallbackFor: context.launchFailure,
    })),
    openSession: sendTo(agent, { type: 'agent.open' } satisfies AgentCommand),
    verifyAgent: sendTo(agent, { type: 'agent.verify' } satisfies AgentCommand),
    authenticateAgent: sendTo(agent, { type: 'agent.authenticate' } satisfies AgentCommand),
    connectAgent: sendTo(agent, { type: 'agent.connect' } satisfies AgentCommand),
    tuneAgent: sendTo(agent, { type: 'agent.tune' } satisfies AgentCommand),
    noteCheck: assign(({ event }) => {
      assertEvent(event, 'start.checked')
      return { hasFallback: event.hasFallback, launchFailure: undefined }
    }),
    noteLaunchFailure: assign({ launchFailure: ({ event }) => failureIn(event) }),
    blameFirstEngine: assign(({ context }) => ({ result: { failure: required(context.launchFailure) } })),
    retuneAgent: sendTo(agent, ({ context }): AgentCommand => ({ type: 'agent.retune', tuning: context.key })),
    noteLoading: assign({ loads: true }),
    giveUpLoading: assign({ loads: false, checkpoint: undefined }),
    succeed: assign(({ event }, retuned: boolean) => {
      assertEvent(event, 'agent.ready')
      return { result: { traits: event.traits, retuned } }
    }),
    noteFailure: assign((_, failure: Failure) => ({ result: { failure } })),
    adoptFailure: assign(({ event }) => ({ result: { failure: failureIn(event) } })),
    expectSilence: assign({ rejection: failures.unverified }),
    expectRejection: assign(({ event }) => {
      assertEvent(event, ['start.doubted', 'start.verified'])
      return { rejection: 'failure' in event ? event.failure : event.rejection }
    }),
    noteRejection: assign(({ context }) => ({ result: { failure: required(context.rejection) } })),
  },
})
