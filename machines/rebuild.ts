/**
 * Gets an agent session that matches a launch key. Each stage commands its own work, and only that work's result leads
 * on, so no agent is ready without having been verified. A session that is not loaded is empty, and gets a replay.
 */
import type { Failure } from '../src/conversation/failure.ts'
import { say } from '../src/messages/text.ts'
import { startTimedOut } from './failures.ts'
import { rebuildSetup } from './rebuild-setup.ts'
import { required } from './support.ts'
import { STEP_FAILS, waits } from './waiting.ts'

const fail = (failure: Failure) =>
  ({ target: '#rebuild.failed', actions: { type: 'noteFailure', params: failure } }) as const

/** Whatever goes wrong with a loaded session, a new one is tried in a new process. */
const startAfresh = { target: '#rebuild.draining', actions: 'giveUpLoading' } as const
const ifLoading = { guard: 'wasLoading', ...startAfresh } as const
const openSession = [{ guard: 'willLoad', target: 'loading' }, { target: 'creating' }] as const
const reject = { target: '#rebuild.failed', actions: 'noteRejection' } as const
const launchTimeout = { startTimeout: fail(startTimedOut(say`its process to answer`)) }

export const rebuildMachine = rebuildSetup.createMachine({
  id: 'rebuild',
  context: ({ input }) => ({
    ...input,
    loads: false,
    hasFallback: false,
    launchFailure: undefined,
    rejection: undefined,
    result: undefined,
  }),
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
      meta: waits('cli', 'it to change the model or effort', 'the step goes on', 'the agent is replaced'),
      entry: 'retuneAgent',
      after: { retuneTimeout: 'draining' },
      on: {
        'agent.ready': { target: 'done', actions: { type: 'succeed', params: true } },
        'agent.failed': 'draining',
        'agent.compacted': 'draining',
      },
    },
    draining: {
      description: 'The old agent is stopping. A stubborn one is killed in the background.',
      meta: waits('cli', 'the old agent to stop', 'a new one is started', 'a new one is started anyway'),
      entry: 'stopAgent',
      after: { drainWindow: 'respawning' },
      on: { 'agent.stopped': 'respawning' },
    },
    respawning: {
      description: 'A new agent is starting.',
      on: {
        'agent.failed': [ifLoading, { target: 'failed', actions: 'adoptFailure' }],
        'agent.compacted': ifLoading,
      },
      initial: 'checking',
      states: {
        checking: {
          description: 'The program is being found, and asked for its version and its login.',
          meta: waits('cli', 'its version and login', 'the agent is started', STEP_FAILS),
          entry: 'startAgent',
          after: { checkTimeout: fail(startTimedOut(say`its version and login`)) },
          on: { 'start.checked': { target: 'launching', actions: 'noteCheck' } },
        },
        launching: {
          description: 'The process is starting, and has not answered "initialize".',
          meta: waits('cli', 'its process to answer', 'it opens a session', STEP_FAILS),
          entry: 'launchAgent',
          after: launchTimeout,
          on: {
            'start.launched': openSession,
            'agent.failed': [
              { guard: 'deservesSecondTry', target: 'launching', reenter: true, actions: 'noteLaunchFailure' },
              { guard: 'mayFallBack', target: 'fallingBack', actions: 'noteLaunchFailure' },
            ],
          },
        },
        fallingBack: {
          description: 'The agent’s first engine cannot run here, so its second one is starting.',
          meta: waits('cli', 'its other engine to answer', 'it opens a session', STEP_FAILS),
          entry: 'launchFallback',
          after: launchTimeout,
          on: {
            'start.launched': openSession,
            'agent.failed': [
              { guard: 'needsLogin', target: '#rebuild.failed', actions: 'adoptFailure' },
              { target: '#rebuild.failed', actions: 'blameFirstEngine' },
            ],
          },
        },
        creating: {
          description: 'The agent is creating a session.',
          meta: waits('cli', 'a new session', 'its tools are checked', STEP_FAILS),
          entry: 'openSession',
          after: { startTimeout: fail(startTimedOut(say`a new session`)) },
          on: { 'start.opened': 'verifying' },
        },
        loading: {
          description: 'The agent is loading the chat’s transcript, and replaying it to be checked.',
          meta: waits(
            'cli',
            'it to load the chat’s transcript',
            'its tools are checked',
            'a new agent is given a replay',
          ),
          entry: ['noteLoading', 'openSession'],
          after: { loadTimeout: startAfresh },
          on: { 'start.opened': 'verifying' },
        },
        verifying: {
          description: 'Waits for proof that the agent runs under our profile, with no tool of its own.',
          meta: waits(
            'cli',
            'proof that it has no tool of its own',
            'it connects to DSH’s tools',
            'this start is given up',
          ),
          entry: ['expectSilence', 'verifyAgent'],
          after: { evidenceTimeout: [ifLoading, reject] },
          on: {
            'start.doubted': { actions: 'expectRejection' },
            'start.verified': [
              { guard: 'isLoginUnproven', target: 'authenticating', actions: 'expectRejection' },
              { target: 'connecting' },
            ],
          },
        },
        authenticating: {
          description: 'Waits for the account’s models, which never come if the service rejects the login.',
          meta: waits(
            'cli',
            'the account’s models, as proof of the login',
            'it connects to DSH’s tools',
            'the step fails, and you are asked to log in',
          ),
          entry: 'authenticateAgent',
          after: { evidenceTimeout: reject },
          on: { 'start.authenticated': 'connecting' },
        },
        connecting: {
          description: 'The agent is connecting to the bridge, and listing DSH’s tools.',
          meta: waits('cli', 'it to list DSH’s tools', 'the model is set', 'this start is given up'),
          entry: 'connectAgent',
          after: { startTimeout: [ifLoading, fail(startTimedOut(say`it to list DSH’s tools`))] },
          on: { 'start.connected': 'tuning' },
        },
        tuning: {
          description: 'The model and the effort are being set.',
          meta: waits('cli', 'it to set the model', 'the prompt is sent', 'this start is given up'),
          entry: 'tuneAgent',
          after: { startTimeout: [ifLoading, fail(startTimedOut(say`it to set the model`))] },
          on: { 'agent.ready': { target: '#rebuild.done', actions: { type: 'succeed', params: false } } },
        },
      },
    },
    done: { description: 'The agent is ready for a prompt.', type: 'final' },
    failed: { description: 'There is no usable agent.', type: 'final' },
  },
})
