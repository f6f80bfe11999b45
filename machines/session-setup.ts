/** The session chart's data and events, and what each guard, delay and action means. */
import { assertEvent, assign, enqueueActions, sendTo, setup } from 'xstate'
import { LATEST, resumePointOf } from '../src/conversation/checkpoint.ts'
import { type Failure, isRetried } from '../src/conversation/failure.ts'
import type { Reply } from '../src/conversation/message.ts'
import {
  type Ledger,
  type Plan,
  type RebuildReason,
  type Staleness,
  continuation,
  keyChange,
  plan,
} from '../src/conversation/plan.ts'
import type { LaunchKey, Limits, Request } from '../src/conversation/request.ts'
import { type AgentCommand, type AgentFact, type HostCommand, agent, host } from './protocol.ts'
import type { RebuildInput, RebuildOutput } from './rebuild-setup.ts'
import { rebuildMachine } from './rebuild.ts'
import { type TimerEvent, LATE_OUTPUT_MS, machineTypes, placeholder, required } from './support.ts'
import type { TurnEvent, TurnInput, TurnOutput } from './turn-setup.ts'
import { turnMachine } from './turn.ts'

export type SessionEvent =
  | TimerEvent
  | AgentFact
  /** DSH opened a chat, and this is a guess at the key that it will ask for. */
  | { type: 'host.opened'; key: LaunchKey }
  | { type: 'host.requested'; request: Request }
  | { type: 'host.finished'; reply: Reply; checkpoint: string | undefined }
  | { type: 'host.aborted' }
  | { type: 'host.closed' }
  | { type: 'pool.evicted' }
  | { type: 'xstate.done.actor.turn'; output: TurnOutput }
  | { type: 'xstate.done.actor.rebuild'; output: RebuildOutput }

export interface SessionContext {
  limits: Limits
  /** The step that DSH is waiting on. */
  step: Request | undefined
  /** The key that was last asked for, or guessed. */
  key: LaunchKey | undefined
  plan: Plan | undefined
  /** Unchanged until a step ends well, so that a step which the agent never got can be planned again. */
  ledger: Ledger | undefined
  stale: RebuildReason | undefined
  /** The agent compacted between two steps, and DSH has not heard that the window is full. */
  owesOverflow: boolean
  /** As in the last step. */
  prewarm: boolean
}

function requestOf(event: SessionEvent): Request {
  assertEvent(event, 'host.requested')
  return event.request
}

function turnOutput(event: SessionEvent): TurnOutput {
  assertEvent(event, 'xstate.done.actor.turn')
  return event.output
}

function rebuildOutput(event: SessionEvent): RebuildOutput {
  assertEvent(event, 'xstate.done.actor.rebuild')
  return event.output
}

function failureIn(event: SessionEvent): Failure | undefined {
  assertEvent(event, ['agent.failed', 'xstate.done.actor.turn', 'xstate.done.actor.rebuild'])
  const carrier = 'output' in event ? event.output : event
  return 'failure' in carrier ? carrier.failure : undefined
}

const reasonOf = (next: Plan | undefined): RebuildReason | undefined =>
  next && 'reason' in next ? next.reason : undefined

const rebuildReason = ({ plan: next, stale }: SessionContext): RebuildReason => reasonOf(next) ?? stale ?? 'first'

export function rebuildInput(context: SessionContext): RebuildInput {
  const { plan: next, step, key, ledger, limits } = context
  return {
    method: next?.kind === 'retune' ? 'retune' : ledger?.messages.length ? 'respawn' : 'start',
    reason: rebuildReason(context),
    key: required(key),
    checkpoint: step ? resumePointOf(step)?.checkpoint : LATEST,
    requestTimeoutMs: limits.requestTimeoutMs,
  }
}

export function turnInput({ plan: next, limits }: SessionContext): TurnInput {
  return { prompt: required(next?.kind === 'prompt' ? next.prompt : undefined), limits }
}

export const sessionSetup = setup({
  types: machineTypes<{ context: SessionContext; input: Limits; events: SessionEvent }>(),
  actors: {
    agent: placeholder<AgentCommand>(),
    host: placeholder<HostCommand>(),
    turn: turnMachine,
    rebuild: rebuildMachine,
  },
  delays: {
    idleTimeout: ({ context }) => context.limits.idleTimeoutMs,
    lateOutputWindow: LATE_OUTPUT_MS,
    costTimeout: 1000,
    stopTimeout: 4000,
  },
  guards: {
    hasStep: ({ context }) => context.step !== undefined,
    isUnused: ({ context }) => context.step === undefined,
    guessedWrong: ({ context, event }) => keyChange(required(context.key), requestOf(event).key) !== undefined,
    needsRebuild: ({ context }) => reasonOf(context.plan) !== undefined,
    /** A replay would make the agent compact again, unless DSH has shortened its history meanwhile. */
    mustReportOverflow: ({ context: { owesOverflow, ledger, step } }) =>
      owesOverflow && continuation(required(ledger).messages, required(step).messages) !== undefined,
    failed: ({ event }) => failureIn(event) !== undefined,
    /** The agent would not take late results as a prompt. A new one gets them in its replay. */
    redeliveryFailed: ({ context: { plan: last }, event }) => {
      const { failure, spoke } = turnOutput(event)
      return failure !== undefined && !spoke && last?.kind === 'prompt' && last.prompt.interrupted.length > 0
    },
    /** After a cancel, a repeated call may still be on its way to the bridge. */
    nothingCanTrail: ({ context, event }) =>
      required(context.ledger).traits.marksTurnEnd && turnOutput(event).outcome === 'completed',
    /** The fix for any other failure, such as a new login or an update, would miss a process that started before it. */
    wantsReplacement: ({ context: { prewarm, step }, event }) => {
      const failure = failureIn(event)
      return prewarm && !step && (!failure || isRetried(failure) || failure.code === 'CONTEXT_WINDOW_EXCEEDED')
    },
    wasTruncated: ({ event }) => turnOutput(event).outcome === 'truncated',
    historyIsStale: ({ event }) => turnOutput(event).outcome !== 'completed' && turnOutput(event).historyIsStale,
    /** Output after a cancel is expected. With no call open it is text that DSH's history lacks. */
    replyWasFinal: ({ context }) => {
      const last = required(context.ledger).messages.at(-1)
      return last?.role !== 'assistant' || last.calls.length === 0
    },
  },
  actions: {
    takeGuess: assign(({ event }) => {
      assertEvent(event, 'host.opened')
      return { key: event.key, plan: undefined }
    }),
    takeStep: assign(({ event }) => {
      const step = requestOf(event)
      return { step, key: step.key, limits: step.limits, prewarm: step.prewarm }
    }),
    /** The agent is still in the prompt that we walk away from, so not even a retune can keep it. */
    abandonTurn: assign({ stale: ({ context }) => reasonOf(context.plan) }),
    forgetPlan: assign({ plan: undefined }),
    makePlan: assign({ plan: ({ context }) => plan({ ...context, parked: false }, required(context.step)) }),
    /** A plan that needs a rebuild is not for the turn: the chart leaves the turn instead. */
    planInTurn: enqueueActions(({ context, enqueue }) => {
      const next = plan({ ...context, parked: true }, required(context.step))
      enqueue.assign({ plan: next })
      if (next.kind === 'prompt') enqueue.sendTo('turn', { type: 'host.diverged' } satisfies TurnEvent)
      if (next.kind !== 'resume') return
      enqueue.sendTo('turn', {
        type: 'host.resumed',
        answers: next.answers,
        limits: context.limits,
      } satisfies TurnEvent)
    }),
    tellTurn: sendTo('turn', ({ event }) => event),
    tellRebuild: sendTo('rebuild', ({ event }) => event),
    commitStep: enqueueActions(({ context: { ledger, step }, event, enqueue }) => {
      assertEvent(event, 'host.finished')
      const { reply, checkpoint } = event
      const messages = [...required(step).messages, reply]
      enqueue.assign({ ledger: { ...required(ledger), messages }, step: undefined, plan: undefined })
      if (checkpoint) enqueue.sendTo(agent, { type: 'agent.save', checkpoint } satisfies AgentCommand)
    }),
    openLedger: assign(({ context, event }) => {
      const output = rebuildOutput(event)
      const { traits, retuned } = required('traits' in output ? output : undefined)
      const key = required(context.key)
      if (retuned) return { ledger: { ...required(context.ledger), key } }
      const ledger = { key, traits, reason: rebuildReason(context), messages: [] }
      return { ledger, stale: undefined, owesOverflow: false }
    }),
    closeLedger: assign({ ledger: undefined, owesOverflow: false }),
    markStale: assign(({ context }, stale: Staleness) => ({ stale: context.stale ?? stale })),
    markStaleByOutcome: assign(({ context, event }) => ({
      stale: context.stale ?? (turnOutput(event).outcome === 'cancelled' ? 'stopped' : 'undelivered'),
    })),
    markFailed: assign(({ context, event }) => ({
      stale: context.stale ?? (required(failureIn(event)).code === 'TRANSPORT' ? 'died' : 'failed'),
    })),
    noteCompaction: enqueueActions(({ context, enqueue }) => {
      if (context.step) enqueue.sendTo(host, { type: 'step.measure', measure: { full: true } } satisfies HostCommand)
      enqueue.assign({
        stale: 'compacted',
        owesOverflow: context.stale === 'compacted' ? context.owesOverflow : !context.step,
      })
    }),
    reportMeasure: sendTo(host, ({ event }): HostCommand => {
      assertEvent(event, 'agent.measured')
      return { type: 'step.measure', measure: event.measure }
    }),
    /** How full an abandoned agent's context is says nothing of the step that is open now. */
    reportCost: sendTo(host, ({ event }): HostCommand => {
      assertEvent(event, 'agent.measured')
      const { fraction: _, ...cost } = event.measure
      return { type: 'step.measure', measure: cost }
    }),
    /** With the given failure, or else the event's. */
    failStep: enqueueActions(({ context, event, enqueue }, failure: Failure | undefined) => {
      if (!context.step) return
      enqueue.sendTo(host, { type: 'step.fail', failure: required(failure ?? failureIn(event)) } satisfies HostCommand)
      enqueue.assign({ step: undefined })
    }),
    truncateStep: enqueueActions(({ enqueue }) => {
      enqueue.sendTo(host, { type: 'step.truncate' } satisfies HostCommand)
      enqueue.assign({ step: undefined })
    }),
    refuseCall: sendTo(agent, ({ event }): AgentCommand => {
      assertEvent(event, 'bridge.called')
      return { type: 'bridge.release', id: event.call.id }
    }),
    cancelPrompt: sendTo(agent, { type: 'agent.cancel' } satisfies AgentCommand),
    stopAgent: sendTo(agent, { type: 'agent.stop' } satisfies AgentCommand),
  },
})
