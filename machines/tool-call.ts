/** One call that the agent made at the bridge, from its arrival until the agent gets something back. */
import { assertEvent, sendTo, setup } from 'xstate'
import type { Answer } from '../src/conversation/plan.ts'
import { type AgentCommand, agent } from './protocol.ts'
import { type TimerEvent, machineTypes } from './support.ts'
import { waits } from './waiting.ts'

export interface ToolCallInput {
  id: string
  name: string
  parkTimeoutMs: number
}

export type ToolCallEvent =
  | TimerEvent
  | { type: 'turn.offered' }
  | { type: 'turn.parked' }
  | { type: 'turn.answered'; answer: Answer }
  | { type: 'turn.withdrew' }
  | { type: 'bridge.dropped' }

export const toolCallMachine = setup({
  types: machineTypes<{ context: ToolCallInput; input: ToolCallInput; events: ToolCallEvent }>(),
  delays: { parkTimeout: ({ context }) => context.parkTimeoutMs },
  actions: {
    answer: sendTo(agent, ({ event }): AgentCommand => {
      assertEvent(event, 'turn.answered')
      return { type: 'bridge.answer', answer: event.answer }
    }),
    release: sendTo(agent, ({ context }): AgentCommand => ({ type: 'bridge.release', id: context.id })),
    // Unlike `sendParent`, this lets `xstate/graph` run the chart with no parent.
    reportExpiry: sendTo(
      ({ self }) => self._parent ?? self,
      ({ context }) => ({ type: 'call.expired', id: context.id }),
    ),
  },
}).createMachine({
  id: 'tool-call',
  context: ({ input }) => input,
  initial: 'open',
  states: {
    open: {
      description: 'The agent waits on its request. The timeout runs from its arrival.',
      meta: waits(
        'tools',
        'a result',
        'it goes to the agent',
        'the tool runs on, and its result will go as a new prompt',
      ),
      after: { parkTimeout: 'overdue' },
      on: { 'bridge.dropped': 'overdue', 'turn.withdrew': 'withdrawn' },
      initial: 'held',
      states: {
        held: {
          description: 'No step has taken it yet.',
          meta: waits('dsh', 'its next step', 'the call is offered in it'),
          on: { 'turn.offered': 'offered' },
        },
        offered: {
          description: 'It will go to DSH when the open step ends.',
          meta: waits('model', 'the rest of the batch', 'DSH runs the call'),
          on: { 'turn.parked': 'parked' },
        },
        parked: {
          description: 'DSH is running the tool.',
          meta: waits('tools', 'a result', 'it goes to the agent'),
          on: { 'turn.answered': { target: '#tool-call.answered', actions: 'answer' } },
        },
      },
    },
    answered: { description: 'The result was written to the agent.', type: 'final' },
    overdue: {
      description: 'The wait is over for the agent, though not for the tool. The turn is being cancelled.',
      meta: waits('cli', 'it to confirm the cancel', 'the call is released'),
      entry: 'reportExpiry',
      on: { 'turn.withdrew': 'expired' },
    },
    expired: { description: 'The agent is told that the result will follow.', type: 'final', entry: 'release' },
    withdrawn: { description: 'Its turn ended first.', type: 'final', entry: 'release' },
  },
})
