/** One sign-in from the settings page. The CLI does the work, and keeps the credential: no event here holds one. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import { type Text, say } from '../src/messages/text.ts'
import { type TimerEvent, machineTypes, placeholder } from './support.ts'
import { waits } from './waiting.ts'

export type SignInCommand = { type: 'login.begin' | 'login.poll' | 'login.complete' }

export type SignInFact =
  | { type: 'login.invited'; needsCode: boolean }
  | { type: 'login.pending' }
  | { type: 'login.succeeded' }
  | { type: 'login.failed'; failure: Failure }

export type SignInEvent = TimerEvent | SignInFact | { type: 'user.pasted' } | { type: 'user.cancelled' }

const late = (message: Text) =>
  ({ target: '#sign-in.failed', actions: { type: 'fail', params: { code: 'TIMEOUT', message } } }) as const

const NO_ANSWER = late(say`The provider did not answer. Check your network, and sign in again.`)
const FAILS = 'the sign-in fails'

export const signInMachine = setup({
  types: machineTypes<{ context: { failure: Failure | undefined }; events: SignInEvent }>(),
  actors: { login: placeholder<SignInCommand>() },
  delays: { answerTimeout: 60_000, pollInterval: 500, userTimeout: 900_000 },
  actions: {
    begin: sendTo('login', { type: 'login.begin' }),
    poll: sendTo('login', { type: 'login.poll' }),
    complete: sendTo('login', { type: 'login.complete' }),
    fail: assign((_, failure: Failure) => ({ failure })),
    noteFailure: assign(({ event }) => {
      assertEvent(event, 'login.failed')
      return { failure: event.failure }
    }),
  },
  guards: { needsCode: ({ event }) => event.type === 'login.invited' && event.needsCode },
}).createMachine({
  id: 'sign-in',
  context: { failure: undefined },
  invoke: { id: 'login', src: 'login' },
  initial: 'open',
  states: {
    open: {
      description: 'The sign-in is under way.',
      meta: waits('user', 'the end of the sign-in', 'the provider’s models are listed', FAILS),
      after: { userTimeout: late(say`The sign-in was not finished within 15 minutes. Sign in again.`) },
      on: {
        'login.succeeded': 'signedIn',
        'login.failed': { target: 'failed', actions: 'noteFailure' },
        'user.cancelled': 'cancelled',
      },
      initial: 'starting',
      states: {
        starting: {
          description: 'The CLI stores the key, or asks the provider for a link.',
          meta: waits('cli', 'it to take the key or to give a link', 'you are shown the link', FAILS),
          entry: 'begin',
          after: { answerTimeout: NO_ANSWER },
          on: { 'login.invited': [{ guard: 'needsCode', target: 'askingForCode' }, { target: 'waiting' }] },
        },
        waiting: {
          description: 'The user signs in at the provider’s own page.',
          meta: waits('user', 'the sign-in at the provider', 'the CLI stores the login', 'the CLI is asked again'),
          after: { pollInterval: 'polling' },
        },
        polling: {
          description: 'The CLI is asked whether the user has finished.',
          meta: waits('cli', 'the state of the sign-in', 'the wait goes on or ends', FAILS),
          entry: 'poll',
          after: { answerTimeout: NO_ANSWER },
          on: { 'login.pending': 'waiting' },
        },
        askingForCode: {
          description: 'The provider gives the user a code to paste.',
          meta: waits('user', 'the code', 'it goes to the CLI'),
          on: { 'user.pasted': 'completing' },
        },
        completing: {
          description: 'The CLI exchanges the code for a login.',
          meta: waits('cli', 'it to take the code', 'the CLI stores the login', FAILS),
          entry: 'complete',
          after: { answerTimeout: NO_ANSWER },
        },
      },
    },
    signedIn: { description: 'The CLI has stored the login.', type: 'final' },
    failed: { description: 'The provider refused, or the time ran out.', type: 'final' },
    cancelled: { description: 'The user gave up, or began another sign-in.', type: 'final' },
  },
})
