/** The turn chart's data and events, and what each guard, delay and action means. */
import { assertEvent, assign, enqueueActions, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { Call } from '../src/conversation/message.ts'
import type { Answer, Prompt } from '../src/conversation/plan.ts'
import type { Limits } from '../src/conversation/request.ts'
import type { Output } from '../src/conversation/step.ts'
import { type AgentCommand, type Ending, type HostCommand, type TurnFact, agent, host } from './protocol.ts'
import { type TimerEvent, LATE_OUTPUT_MS, machineTypes } from './support.ts'
import { type ToolCallEvent, toolCallMachine } from './tool-call.ts'

export type TurnEvent =
  | TimerEvent
  | TurnFact
  | { type: 'host.resumed'; answers: Answer[]; limits: Limits }
  | { type: 'host.diverged' }
  | { type: 'host.aborted' }
  | { type: 'call.expired'; id: string }

export interface TurnInput {
  prompt: Prompt
  limits: Limits
}

export type CancelReason = 'cancelled' | 'expired' | 'diverged' | 'compacted'

export interface TurnOutput {
  /** The name of the final state. */
  outcome: 'completed' | 'truncated' | 'failed' | CancelReason | undefined
  /** Whether the agent's history may differ from DSH's in a way that a later prompt cannot put right. */
  historyIsStale: boolean
  /** Whether DSH has been sent output in the open step. */
  spoke: boolean
  failure: Failure | undefined
}

export interface TurnContext extends TurnInput, TurnOutput {
  /** The calls of the open step, or of the last one. */
  batch: Call[]
  /** What came while no step was open. */
  heldCalls: Call[]
  heldOutput: Output[]
  /** The agent's own ids for the calls that it has announced and we have not answered. */
  announced: string[]
  /** Ids, the agent's and ours, of the calls answered last. */
  answered: string[]
  /** Whether those calls were only part of the agent's batch. */
  split: boolean
  /** Whether the last thing that the model did in the open step was to write text. */
  endsWithText: boolean
  /** The rounds of tool calls that DSH has not seen, in the open step or in this part of the prompt. */
  unseenRounds: number
  cancelReason: CancelReason | undefined
}

/** DSH's own guard against loops cannot count such rounds, and each is paid for. */
const MAX_UNSEEN_ROUNDS = 2

/** Calls that are not announced cannot be grouped into rounds, so this many count as one. */
const CALLS_PER_ROUND = 4

const openCalls = (context: TurnContext): Call[] => [...context.batch, ...context.heldCalls]

function endingOf(event: TurnEvent): Ending {
  assertEvent(event, 'agent.replied')
  return event.ending
}

/** Whether the agent reports as failed or dropped a call whose result we have just written. */
function lostAnswer({ answered }: TurnContext, event: TurnEvent): boolean {
  assertEvent(event, ['bridge.dropped', 'agent.callEnded'])
  return answered.includes(event.id) && (event.type === 'bridge.dropped' || event.how !== 'delivered')
}

export const turnSetup = setup({
  types: machineTypes<{ context: TurnContext; input: TurnInput; output: TurnOutput; events: TurnEvent }>(),
  actors: { toolCall: toolCallMachine },
  delays: {
    requestTimeout: ({ context }) => context.limits.requestTimeoutMs,
    /** Short once as many calls have reached the bridge as the agent has announced. */
    settleWindow: ({ context: { batch, announced, limits } }) =>
      batch.length === announced.length ? 2 : limits.settleMs,
    lateOutputWindow: LATE_OUTPUT_MS,
    releaseDelay: 500,
    cancelTimeout: 5000,
  },
  guards: {
    wasStopped: ({ context }) => context.cancelReason === 'cancelled',
    hasDiverged: ({ context }) => context.cancelReason === 'diverged',
    hasCompacted: ({ context }) => context.cancelReason === 'compacted',
    /** An agent compacts between model calls, so the last one has ended. Unless it gave calls or text, the model meant to go on. */
    replyIsWhole: ({ context }) => context.batch.length > 0 || context.endsWithText,
    keepsGoingUnseen: ({ context }) => context.unseenRounds >= MAX_UNSEEN_ROUNDS,
    isUnannounced: ({ context }) => context.announced.length === 0,
    /** Parallel calls are one round, which is over when the last of them has ended. */
    endsRound: ({ context: { announced }, event }) => {
      assertEvent(event, 'agent.callEnded')
      return announced.length === 1 && announced.includes(event.id)
    },
    holdsCalls: ({ context }) => context.heldCalls.length > 0,
    hasSpoken: ({ context }) => context.spoke,
    holdsSomething: ({ context }) => context.heldCalls.length > 0 || context.heldOutput.length > 0,
    isTruncated: ({ event }) => endingOf(event) === 'truncated',
    /** The prompt ended although we did not cancel it, or with calls unanswered. */
    brokeOff: ({ context, event }) => endingOf(event) === 'cancelled' || context.batch.length > 0,
    isOpenCall: ({ context, event }) => {
      assertEvent(event, 'bridge.dropped')
      return openCalls(context).some(({ id }) => id === event.id)
    },
    lostAnswer: ({ context, event }) => lostAnswer(context, event),
    spokeWithoutAnswer: ({ context, event }) => context.spoke && lostAnswer(context, event),
    /** A rejected call never reaches the bridge. One that timed out did, and so did any, once all of them have. */
    gaveUpOnCall: ({ context, event }) => {
      assertEvent(event, 'agent.callEnded')
      const waiting = openCalls(context).length
      const reached = event.how === 'timed-out' ? waiting > 0 : waiting >= context.announced.length
      return event.how !== 'delivered' && reached && context.announced.includes(event.id)
    },
  },
  actions: {
    sendPrompt: sendTo(agent, ({ context }): AgentCommand => ({ type: 'agent.prompt', prompt: context.prompt })),
    sendNextPart: sendTo(agent, { type: 'agent.sendNextPart' } satisfies AgentCommand),
    cancelPrompt: sendTo(agent, { type: 'agent.cancel' } satisfies AgentCommand),
    writeOutput: enqueueActions(({ event, enqueue }) => {
      assertEvent(event, 'agent.spoke')
      enqueue.sendTo(host, { type: 'step.write', output: event.output } satisfies HostCommand)
      enqueue.assign({ spoke: true, endsWithText: event.output.kind === 'text' })
    }),
    noteProgress: assign({ endsWithText: false }),
    holdOutput: assign(({ context, event }) => {
      assertEvent(event, 'agent.spoke')
      return { heldOutput: [...context.heldOutput, event.output] }
    }),
    noteAnnouncement: assign(({ context, event }) => {
      assertEvent(event, 'agent.announced')
      return { announced: [...new Set([...context.announced, event.id])], endsWithText: false }
    }),
    dropAnnouncement: assign(({ context, event }) => {
      assertEvent(event, 'agent.callEnded')
      return { announced: context.announced.filter((id) => id !== event.id) }
    }),
    holdCall: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'bridge.called')
      const { id, name } = event.call
      enqueue.spawnChild('toolCall', { id, input: { id, name, parkTimeoutMs: context.limits.parkTimeoutMs } })
      enqueue.assign({ heldCalls: [...context.heldCalls, event.call] })
    }),
    offerHeld: enqueueActions(({ context, enqueue }) => {
      for (const output of context.heldOutput) {
        enqueue.sendTo(host, { type: 'step.write', output } satisfies HostCommand)
      }
      for (const { id } of context.heldCalls) enqueue.sendTo(id, { type: 'turn.offered' } satisfies ToolCallEvent)
      const spoke = context.spoke || context.heldOutput.length > 0
      enqueue.assign({ batch: openCalls(context), heldCalls: [], heldOutput: [], spoke })
    }),
    finishStep: enqueueActions(({ context, enqueue }) => {
      for (const { id } of context.batch) {
        enqueue.sendTo(id, { type: 'turn.parked' } satisfies ToolCallEvent)
      }
      enqueue.sendTo(host, { type: 'step.finish', calls: context.batch } satisfies HostCommand)
      enqueue.assign({ spoke: false, endsWithText: false, unseenRounds: 0 })
    }),
    answerCalls: enqueueActions(({ context: { batch, announced, heldCalls, split: wasSplit }, event, enqueue }) => {
      assertEvent(event, 'host.resumed')
      for (const answer of event.answers) {
        enqueue.sendTo(answer.result.callId, { type: 'turn.answered', answer } satisfies ToolCallEvent)
        enqueue.stopChild(answer.result.callId)
      }
      const owed = announced.slice(batch.length)
      const split = owed.length > 0 || heldCalls.length > 0
      enqueue.assign({
        limits: event.limits,
        batch: [],
        announced: owed,
        answered: [...announced.slice(0, batch.length), ...batch.map(({ id }) => id)],
        split,
        // Until it has the last result of a batch, a cancel can cost the agent the earlier ones.
        historyIsStale: split || wasSplit,
      })
    }),
    reportDrop: enqueueActions(({ event, enqueue }) => {
      assertEvent(event, 'bridge.dropped')
      enqueue.sendTo(event.id, { type: 'bridge.dropped' } satisfies ToolCallEvent)
    }),
    withdrawCalls: enqueueActions(({ context, enqueue }) => {
      for (const { id } of openCalls(context)) {
        enqueue.sendTo(id, { type: 'turn.withdrew' } satisfies ToolCallEvent)
      }
      enqueue.assign({ batch: [], heldCalls: [], heldOutput: [] })
    }),
    refuseCall: sendTo(agent, ({ event }): AgentCommand => {
      assertEvent(event, 'bridge.called')
      return { type: 'bridge.release', id: event.call.id }
    }),
    refuseEarlyCall: sendTo(agent, ({ event }): AgentCommand => {
      assertEvent(event, 'bridge.called')
      return { type: 'bridge.release', id: event.call.id, isEarly: true }
    }),
    countRound: assign({ unseenRounds: ({ context }) => context.unseenRounds + 1 }),
    countCall: assign({ unseenRounds: ({ context }) => context.unseenRounds + 1 / CALLS_PER_ROUND }),
    forgetRounds: assign({ unseenRounds: 0, announced: [] }),
    noteCancelReason: assign((_, cancelReason: CancelReason) => ({ cancelReason })),
    noteOutcome: assign((_, outcome: TurnOutput['outcome']) => ({ outcome })),
    markHistoryStale: assign({ historyIsStale: true }),
    noteFailure: assign((_, failure: Failure) => ({ failure })),
    adoptFailure: assign(({ event }) => {
      assertEvent(event, 'agent.failed')
      return { failure: event.failure }
    }),
  },
})
