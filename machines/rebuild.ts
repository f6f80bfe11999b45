/** Gets an agent session that matches a launch key. One that is not loaded is empty, so its first prompt replays DSH's history. */
import type { Failure } from '../src/conversation/failure.ts'
import { failures, startTimedOut } from './failures.ts'
import { rebuildSetup } from './rebuild-setup.ts'
import { required } from './support.ts'

const fail = (failure: Failure) =>
  ({ target: '#rebuild.failed', actions: { type: 'noteFailure', params: failure } }) as const

/** Whatever goes wrong with a loaded session, a new one is tried in a new process. */
const startAfresh = { target: '#rebuild.draining', actions: 'giveUpLoading' } as const
const ifLoading = { guard: 'wasLoading', ...startAfresh } as const

export const rebuildMachine = rebuildSetup.createMachine({
  id: 'rebuild',
  context: ({ input }) => ({ ...input, loads: false, rejection: undefined, result: undefined }),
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
        'agent.failed': [ifLoading, { target: 'failed', actions: 'adoptFailure' }],
      },
      initial: 'checking',
      states: {
        checking: {
          description: 'The program is being found, and asked for its version and its login.',
          after: { startTimeout: fail(startTimedOut('its version and login')) },
          on: { 'start.checked': 'launching' },
        },
        launching: {
          description: 'The process is starting, and has not answered "initialize".',
          after: { startTimeout: fail(startTimedOut('its process to answer')) },
          on: { 'start.launched': 'creating', 'start.loading': 'loading' },
        },
        creating: {
          description: 'The agent is creating a session.',
          after: { startTimeout: fail(startTimedOut('a new session')) },
          on: { 'start.created': 'verifying' },
        },
        loading: {
          description: 'The agent is loading the chat’s transcript, and replaying it to be checked.',
          entry: 'noteLoading',
          after: { loadTimeout: startAfresh },
          on: { 'start.created': 'verifying' },
        },
        verifying: {
          description: 'Waits for proof that the agent runs under our profile, with no tool of its own.',
          after: { evidenceTimeout: [ifLoading, fail(failures.unverified)] },
          on: {
            'start.verified': 'connecting',
            'start.authenticating': { target: 'authenticating', actions: 'expectRejection' },
          },
        },
        authenticating: {
          description: 'Waits for the account’s models, which never come if the service rejects the login.',
          after: { evidenceTimeout: { target: '#rebuild.failed', actions: 'noteRejection' } },
          on: { 'start.verified': 'connecting' },
        },
        connecting: {
          description: 'The agent is connecting to the bridge, and listing DSH’s tools.',
          after: { startTimeout: [ifLoading, fail(startTimedOut('it to list DSH’s tools'))] },
          on: { 'start.connected': 'tuning' },
        },
        tuning: {
          description: 'The model and the effort are being set.',
          after: { startTimeout: [ifLoading, fail(startTimedOut('it to set the model'))] },
        },
      },
    },
    done: { description: 'The agent is ready for a prompt.', type: 'final' },
    failed: { description: 'There is no usable agent.', type: 'final' },
  },
})
