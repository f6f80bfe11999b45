/** One DSH session: whether it has an agent, and what that agent does with each step. */
import { failures } from './failures.ts'
import { rebuildInput, sessionSetup, turnInput } from './session-setup.ts'
import { waits } from './waiting.ts'

const abortStep = { type: 'failStep', params: failures.stopped } as const
const closeStep = { type: 'failStep', params: failures.closed } as const
const passOnFailure = { type: 'failStep', params: undefined } as const
const retire = { target: '#session.stopping', actions: { type: 'markStale', params: 'idle' } } as const
const lateOutput = { type: 'markStale', params: 'late-output' } as const
const stopped = { type: 'markStale', params: 'stopped' } as const

/** An agent reports a prompt's cost only when the prompt ends, so a turn is cancelled before its agent is stopped. */
const awaitCost = <const Next, const Closed>(description: string, next: Next, onClose: Closed) =>
  ({
    description,
    meta: waits('cli', 'the cost of the turn that was cut short', 'the agent is stopped', 'it is stopped anyway'),
    after: { costTimeout: next },
    // A call is left open, since its release could set off a paid model call.
    on: {
      'agent.measured': { actions: 'reportCost' },
      'agent.compacted': {},
      'bridge.called': {},
      'agent.replied': next,
      'agent.failed': next,
      'host.closed': onClose,
    },
  }) as const

export const sessionMachine = sessionSetup.createMachine({
  id: 'session',
  context: ({ input }) => ({
    limits: input,
    step: undefined,
    key: undefined,
    plan: undefined,
    ledger: undefined,
    stale: undefined,
    owesOverflow: false,
    prewarm: false,
  }),
  invoke: [
    { id: 'agent', systemId: 'agent', src: 'agent' },
    { id: 'host', systemId: 'host', src: 'host' },
  ],
  on: {
    'host.requested': { actions: 'takeStep' },
    'host.aborted': { actions: abortStep },
    'host.closed': '.closing',
  },
  initial: 'cold',
  states: {
    cold: {
      description: 'No agent is running.',
      meta: waits('user', 'the next message', 'an agent is started for it', 'the session is closed'),
      always: { guard: 'hasStep', target: 'live.planning' },
      after: { idleTimeout: 'closed' },
      on: { 'host.opened': { target: 'live.starting', actions: 'takeGuess' } },
    },
    live: {
      description: 'The session has an agent, or is getting one.',
      on: {
        'agent.measured': { actions: 'reportMeasure' },
        'agent.compacted': { actions: 'noteCompaction' },
        'agent.failed': { target: 'stopping', actions: 'markFailed' },
        'bridge.called': { actions: 'refuseCall' },
        'pool.evicted': { guard: 'isUnused', ...retire },
      },
      initial: 'planning',
      states: {
        planning: {
          description: 'Compares the request with what the agent has seen.',
          entry: 'makePlan',
          always: [
            {
              guard: 'mustReportOverflow',
              target: '#session.stopping',
              actions: { type: 'failStep', params: failures.overflowed },
            },
            { guard: 'needsRebuild', target: 'starting' },
            { target: 'prompting' },
          ],
        },
        starting: {
          description: 'A rebuild is under way, for a step or ahead of one.',
          meta: waits('cli', 'a new agent', 'it is given the chat'),
          invoke: {
            id: 'rebuild',
            src: 'rebuild',
            input: ({ context }) => rebuildInput(context),
            onDone: [
              { guard: 'failed', target: '#session.stopping', actions: ['markFailed', passOnFailure] },
              { target: 'idle', actions: 'openLedger' },
            ],
          },
          on: {
            'agent.ready': { actions: 'tellRebuild' },
            'start.*': { actions: 'tellRebuild' },
            'agent.stopped': { actions: 'tellRebuild' },
            'agent.failed': { actions: 'tellRebuild' },
            'agent.compacted': { actions: 'tellRebuild' },
            'host.requested': { guard: 'guessedWrong', target: 'planning', actions: 'takeStep' },
            'host.aborted': { guard: 'hasStep', target: '#session.stopping', actions: [abortStep, stopped] },
          },
        },
        idle: {
          description: 'The agent is warm, and waits for a step.',
          meta: waits('user', 'the next message', 'it goes to the warm agent', 'the agent is stopped'),
          always: { guard: 'hasStep', target: 'planning' },
          after: { idleTimeout: retire },
          on: { 'agent.spoke': { guard: 'replyWasFinal', actions: lateOutput } },
        },
        prompting: {
          description: 'A turn is under way.',
          meta: waits('model', 'the end of its turn', 'the agent is kept for the next one'),
          always: { guard: 'needsRebuild', target: 'abandoning', actions: ['abandonTurn', 'cancelPrompt'] },
          invoke: {
            id: 'turn',
            src: 'turn',
            input: ({ context }) => turnInput(context),
            onDone: [
              { guard: 'redeliveryFailed', target: '#session.stopping', actions: 'markFailed' },
              { guard: 'failed', target: 'discarding', actions: ['markFailed', passOnFailure] },
              {
                guard: 'wasTruncated',
                target: 'discarding',
                actions: ['truncateStep', { type: 'markStale', params: 'truncated' }],
              },
              { guard: 'historyIsStale', target: 'discarding', actions: 'markStaleByOutcome' },
              { guard: 'nothingCanTrail', target: 'idle' },
              { target: 'cooling' },
            ],
          },
          on: {
            'host.requested': { actions: ['takeStep', 'planInTurn'] },
            'host.finished': { actions: 'commitStep' },
            'host.aborted': [{ guard: 'hasStep', actions: [abortStep, stopped, 'tellTurn'] }, { actions: 'tellTurn' }],
            'agent.measured': { actions: 'reportMeasure' },
            'agent.compacted': { actions: ['noteCompaction', 'tellTurn'] },
            'agent.*': { actions: 'tellTurn' },
            'bridge.*': { actions: 'tellTurn' },
            'pool.evicted': {},
            'host.closed': { target: '#session.leaving', actions: [closeStep, 'cancelPrompt'] },
          },
        },
        abandoning: awaitCost(
          'The step needs a new agent in the middle of a turn.',
          [{ guard: 'hasStep', target: 'planning' }, { target: '#session.stopping' }],
          { target: '#session.leaving', actions: closeStep },
        ),
        discarding: {
          description:
            'The agent’s history may differ from DSH’s. A replacement that starts now saves the next step its wait.',
          always: [
            { guard: 'wantsReplacement', target: 'starting', actions: ['closeLedger', 'forgetPlan'] },
            { target: '#session.stopping' },
          ],
        },
        cooling: {
          description: 'Waits for chunks that trail the response, which the next turn would take for its own.',
          meta: waits(
            'cli',
            'any output that trails its reply',
            'that would force a rebuild',
            'the agent is ready for the next step',
          ),
          after: { lateOutputWindow: 'idle' },
          on: { 'agent.spoke': { guard: 'replyWasFinal', actions: lateOutput } },
        },
      },
    },
    stopping: {
      description: 'The agent’s process tree is ending. A step that comes now waits for a new agent.',
      meta: waits('cli', 'its process to end', 'the next step gets a new agent', 'it is left to be killed'),
      entry: ['stopAgent', 'closeLedger'],
      after: { stopTimeout: 'cold' },
      on: { 'agent.stopped': 'cold' },
    },
    leaving: awaitCost('DSH is done with the session in the middle of a turn.', 'closing', {}),
    closing: {
      description: 'DSH is done with the session.',
      meta: waits('cli', 'its process to end', 'the session is closed', 'it is left to be killed'),
      entry: [closeStep, 'stopAgent'],
      after: { stopTimeout: 'closed' },
      on: { 'agent.stopped': 'closed' },
    },
    closed: { description: 'Nothing is left.', type: 'final' },
  },
})
