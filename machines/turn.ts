/** One ACP prompt, across as many DSH steps as the model makes tool rounds. */
import type { Failure } from '../src/conversation/failure.ts'
import { failures } from './failures.ts'
import { type CancelReason, turnSetup } from './turn-setup.ts'
import { BETWEEN_STEPS, STEP_FAILS, waits } from './waiting.ts'

const because = (reason: CancelReason) => ({ type: 'noteCancelReason', params: reason }) as const
const fail = (failure: Failure) =>
  ({ target: '#turn.failed', actions: { type: 'noteFailure', params: failure } }) as const
const end = (outcome: 'completed' | 'truncated' | 'failed' | CancelReason, description: string) =>
  ({ description, type: 'final', entry: [{ type: 'noteOutcome', params: outcome }, 'withdrawCalls'] }) as const

/** The step stays open, and the session sends the results again; unless the model has spoken without them. */
const onLostAnswer = [
  { guard: 'spokeWithoutAnswer', ...fail(failures.undelivered) },
  { guard: 'lostAnswer', target: '#turn.cancelling', actions: because('expired') },
] as const

const onGivingUp = {
  guard: 'gaveUpOnCall',
  target: '#turn.cancelling',
  actions: ['finishStep', because('expired')],
} as const

/** Each of these enters the state anew, which restarts its timer. */
const signsOfLife = (target: 'streaming' | 'settling', ...onCallEnded: (typeof onGivingUp)[]) =>
  ({
    'agent.spoke': { target, reenter: true, actions: 'writeOutput' },
    'agent.progressed': { target, reenter: true, actions: 'noteProgress' },
    'agent.announced': { target, reenter: true, actions: 'noteAnnouncement' },
    'agent.callEnded': [...onLostAnswer, ...onCallEnded, { target, reenter: true, actions: 'dropAnnouncement' }],
    'bridge.called': { target: 'settling', reenter: true, actions: ['holdCall', 'offerHeld'] },
  }) as const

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
    endsWithText: false,
    unseenRounds: 0,
    cancelReason: undefined,
    outcome: undefined,
    historyIsStale: false,
    spoke: false,
    failure: undefined,
  }),
  output: ({ context: { outcome, historyIsStale, spoke, failure } }) => ({ outcome, historyIsStale, spoke, failure }),
  entry: 'sendPrompt',
  initial: 'attached',
  states: {
    attached: {
      description: 'A step is open, and takes what the model produces. Every sign of life restarts the timers.',
      on: {
        'bridge.dropped': [...onLostAnswer, { guard: 'isOpenCall', actions: 'reportDrop' }],
        'call.expired': { target: 'cancelling', actions: ['finishStep', because('expired')] },
        'agent.split': 'preloading',
        'agent.stuck': [{ guard: 'keepsGoingUnseen', ...fail(failures.stuck) }, { actions: 'countRound' }],
        // It would go on from a summary that DSH lacks, and may answer again.
        'agent.compacted': [
          {
            guard: 'replyIsWhole',
            target: 'cancelling',
            actions: ['finishStep', because('compacted'), 'markHistoryStale'],
          },
          fail(failures.overflowed),
        ],
        'agent.retracted': { guard: 'hasSpoken', ...fail(failures.retracted) },
        'agent.replied': [
          { guard: 'isTruncated', target: 'truncated' },
          { guard: 'brokeOff', ...fail(failures.brokeOff) },
          { guard: 'hasSpoken', target: 'completed', actions: 'finishStep' },
          fail(failures.empty),
        ],
        'agent.failed': { target: 'failed', actions: 'adoptFailure' },
        'host.aborted': { target: 'cancelling', actions: [because('cancelled'), 'markHistoryStale'] },
      },
      initial: 'streaming',
      states: {
        streaming: {
          description: 'The model has called no tool in this step.',
          meta: waits('model', 'more of its reply', 'it goes to DSH', STEP_FAILS),
          after: { requestTimeout: fail(failures.silent) },
          on: signsOfLife('streaming'),
        },
        settling: {
          description: 'The model has called a tool; more calls of the same batch may follow.',
          meta: waits('model', 'further calls of the same batch', 'they join the batch', 'DSH is given the calls'),
          after: { settleWindow: { target: '#turn.parked', actions: 'finishStep' } },
          on: signsOfLife('settling', onGivingUp),
        },
      },
    },
    preloading: {
      description: 'The prompt goes in parts. What the model says to all but the last is discarded.',
      exit: 'forgetRounds',
      on: {
        'bridge.called': [
          { guard: 'keepsGoingUnseen', ...fail(failures.impatient) },
          { guard: 'isUnannounced', actions: ['countCall', 'refuseEarlyCall'] },
          { actions: 'refuseEarlyCall' },
        ],
        'agent.announced': [
          { guard: 'keepsGoingUnseen', ...fail(failures.impatient) },
          { actions: 'noteAnnouncement' },
        ],
        'agent.callEnded': [
          { guard: 'endsRound', actions: ['countRound', 'dropAnnouncement'] },
          { actions: 'dropAnnouncement' },
        ],
        'agent.stuck': [{ guard: 'keepsGoingUnseen', ...fail(failures.impatient) }, { actions: 'countRound' }],
        'agent.compacted': fail(failures.overflowed),
        'agent.failed': { target: 'failed', actions: 'adoptFailure' },
        'host.aborted': { target: 'cancelled', actions: 'markHistoryStale' },
      },
      initial: 'sending',
      states: {
        sending: {
          description: 'The model is reading a part.',
          meta: waits('model', 'it to read one part of a long prompt', 'the next part is sent', STEP_FAILS),
          after: { requestTimeout: fail(failures.silent) },
          on: {
            'agent.progressed': { target: 'sending', reenter: true },
            'agent.replied': [{ guard: 'brokeOff', ...fail(failures.brokeOff) }, { target: 'pausing' }],
          },
        },
        pausing: {
          description: 'Waits for chunks that trail the response.',
          meta: waits('cli', 'any output that trails its reply', 'that is discarded', 'the next part is sent'),
          after: { lateOutputWindow: { target: '#turn.attached', actions: 'sendNextPart' } },
        },
      },
    },
    parked: {
      description: 'DSH is running the tools. Whatever comes now is held, and opens the next step.',
      meta: BETWEEN_STEPS.tools,
      on: {
        'host.resumed': [
          { guard: 'holdsCalls', target: 'attached.settling', actions: ['answerCalls', 'offerHeld'] },
          { target: 'attached', actions: ['answerCalls', 'offerHeld'] },
        ],
        'host.diverged': { target: 'cancelling', actions: because('diverged') },
        'host.aborted': [
          { guard: 'holdsSomething', target: 'cancelling', actions: [because('cancelled'), 'markHistoryStale'] },
          { target: 'cancelling', actions: because('cancelled') },
        ],
        'agent.spoke': { actions: 'holdOutput' },
        'agent.announced': { actions: 'noteAnnouncement' },
        'bridge.called': { actions: 'holdCall' },
        'agent.callEnded': [
          { guard: 'lostAnswer', target: 'cancelling', actions: [because('expired'), 'markHistoryStale'] },
          { guard: 'gaveUpOnCall', target: 'cancelling', actions: because('expired') },
          { actions: 'dropAnnouncement' },
        ],
        'bridge.dropped': [
          { guard: 'lostAnswer', target: 'cancelling', actions: [because('expired'), 'markHistoryStale'] },
          { guard: 'isOpenCall', actions: 'reportDrop' },
        ],
        'call.expired': { target: 'cancelling', actions: because('expired') },
        'agent.retracted': { target: 'cancelling', actions: [because('expired'), 'markHistoryStale'] },
        'agent.replied': 'expired',
        'agent.failed': { target: 'failed', actions: 'adoptFailure' },
      },
    },
    cancelling: {
      description: 'All further output is discarded, so that a repeated call is never offered.',
      meta: waits('cli', 'it to confirm the cancel', 'the turn ends', 'the agent is replaced'),
      entry: 'cancelPrompt',
      after: { cancelTimeout: { target: '.over', actions: 'markHistoryStale' } },
      on: { 'agent.replied': '.over', 'agent.failed': { target: '.over', actions: 'markHistoryStale' } },
      onDone: [
        { guard: 'wasStopped', target: 'cancelled' },
        { guard: 'hasDiverged', target: 'diverged' },
        { guard: 'hasCompacted', target: 'compacted' },
        { target: 'expired' },
      ],
      initial: 'holding',
      states: {
        holding: {
          description: 'Calls stay open, since a release that overtook the cancel would set off a paid model call.',
          meta: waits('cli', 'it to confirm the cancel', 'the turn ends', 'its open calls are released'),
          after: { releaseDelay: 'releasing' },
          on: { 'bridge.called': { actions: 'holdCall' } },
        },
        releasing: {
          description: 'The calls are released, since the agent may need that in order to cancel.',
          meta: waits('cli', 'it to confirm the cancel', 'the turn ends'),
          entry: 'withdrawCalls',
          on: { 'bridge.called': { actions: 'refuseCall' } },
        },
        over: { description: 'The prompt has ended, or is given up on.', type: 'final' },
      },
    },
    completed: end('completed', 'The model gave its final reply.'),
    truncated: end('truncated', 'The reply was cut off at the output limit.'),
    cancelled: end('cancelled', 'The user stopped it.'),
    expired: end('expired', 'The agent no longer waits for a call. The result will go to it as a new prompt.'),
    diverged: end('diverged', 'What DSH sent does not fit in tool results, and will go as a new prompt.'),
    compacted: end('compacted', 'The agent began to compact after its reply.'),
    failed: end('failed', 'The agent or the model failed.'),
  },
})
