/** One ACP prompt, across as many DSH steps as the model makes tool rounds. */
import { failures } from './failures.ts'
import { turnSetup } from './turn-setup.ts'

const cancelled = { type: 'conclude', params: 'cancelled' } as const
const expired = { type: 'conclude', params: 'expired' } as const

/** The step stays open, and the session sends the results again; unless the model has spoken without them. */
const onLostAnswer = [
  { guard: 'spokeWithoutAnswer', target: '#turn.ended', actions: { type: 'fail', params: failures.undelivered } },
  { guard: 'lostAnswer', target: '#turn.cancelling', actions: expired },
] as const

export const turnMachine = turnSetup.createMachine({
  id: 'turn',
  context: ({ input }) => ({
    ...input,
    batch: [],
    heldCalls: [],
    heldOutput: [],
    announced: [],
    answered: [],
    split: false,
    outcome: 'completed',
    intact: true,
    spoke: false,
    failure: undefined,
  }),
  output: ({ context: { outcome, intact, spoke, failure } }) => ({ outcome, intact, spoke, failure }),
  entry: 'sendPrompt',
  initial: 'attached',
  states: {
    attached: {
      description: 'A step is open, and takes what the model produces. Every sign of life restarts the timers.',
      on: {
        'agent.spoke': { target: '.streaming', actions: 'writeOutput' },
        'agent.progressed': '.streaming',
        'agent.announced': { target: '.streaming', actions: 'noteAnnouncement' },
        'agent.callEnded': [
          ...onLostAnswer,
          { guard: 'gaveUpOnCall', target: 'cancelling', actions: ['finishStep', expired] },
          { target: '.streaming', actions: 'dropAnnouncement' },
        ],
        'bridge.called': { target: '.streaming', actions: ['holdCall', 'offerHeld'] },
        'bridge.dropped': [...onLostAnswer, { guard: 'isOpenCall', actions: 'reportDrop' }],
        'call.expired': { target: 'cancelling', actions: ['finishStep', expired] },
        'agent.retracted': {
          guard: 'hasSpoken',
          target: 'ended',
          actions: { type: 'fail', params: failures.retracted },
        },
        'agent.replied': [
          { guard: 'isTruncated', target: 'ended', actions: { type: 'conclude', params: 'truncated' } },
          { guard: 'brokeOff', target: 'ended', actions: { type: 'fail', params: failures.brokeOff } },
          { guard: 'hasSpoken', target: 'ended', actions: 'finishStep' },
          { target: 'ended', actions: { type: 'fail', params: failures.empty } },
        ],
        'agent.failed': { target: 'ended', actions: 'adoptFailure' },
        'host.aborted': { target: 'cancelling', actions: [cancelled, 'spoil'] },
      },
      initial: 'streaming',
      states: {
        streaming: {
          description: 'The model has called no tool in this step.',
          always: [
            { guard: 'batchIsComplete', target: 'settled' },
            { guard: 'hasCalls', target: 'settling' },
          ],
          after: { requestTimeout: { target: '#turn.ended', actions: { type: 'fail', params: failures.silent } } },
        },
        settling: {
          description: 'The model has called a tool; more calls of the same batch may follow.',
          after: { settleWindow: { target: '#turn.parked', actions: 'finishStep' } },
        },
        settled: {
          description: 'The announced calls and those at the bridge match.',
          after: { batchGrace: { target: '#turn.parked', actions: 'finishStep' } },
        },
      },
    },
    parked: {
      description: 'DSH is running the tools. Whatever comes now is held, and opens the next step.',
      on: {
        'host.resumed': { target: 'attached', actions: ['answerCalls', 'offerHeld'] },
        'host.diverged': { target: 'cancelling', actions: { type: 'conclude', params: 'diverged' } },
        'host.aborted': [
          { guard: 'holdsSomething', target: 'cancelling', actions: [cancelled, 'spoil'] },
          { target: 'cancelling', actions: cancelled },
        ],
        'agent.spoke': { actions: 'holdOutput' },
        'agent.announced': { actions: 'noteAnnouncement' },
        'bridge.called': { actions: 'holdCall' },
        'agent.callEnded': [
          { guard: 'lostAnswer', target: 'cancelling', actions: [expired, 'spoil'] },
          { guard: 'gaveUpOnCall', target: 'cancelling', actions: expired },
          { actions: 'dropAnnouncement' },
        ],
        'bridge.dropped': [
          { guard: 'lostAnswer', target: 'cancelling', actions: [expired, 'spoil'] },
          { guard: 'isOpenCall', actions: 'reportDrop' },
        ],
        'call.expired': { target: 'cancelling', actions: expired },
        'agent.retracted': { target: 'cancelling', actions: [expired, 'spoil'] },
        'agent.replied': { target: 'ended', actions: expired },
        'agent.failed': { target: 'ended', actions: 'adoptFailure' },
      },
    },
    cancelling: {
      description: 'All further output is discarded, so that a repeated call is never offered.',
      entry: ['cancelPrompt', 'withdrawCalls'],
      after: { cancelTimeout: { target: 'ended', actions: 'spoil' } },
      on: {
        'bridge.called': { actions: 'refuseCall' },
        'agent.replied': 'ended',
        'agent.failed': { target: 'ended', actions: 'spoil' },
      },
    },
    ended: { description: 'The prompt is over; the output says how.', type: 'final', entry: 'withdrawCalls' },
  },
})
