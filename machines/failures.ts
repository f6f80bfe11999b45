/** The failures that the machines find by themselves. */
import type { Failure } from '../src/conversation/failure.ts'

export const OVERFLOW_FIX =
  'Run "/compact". If that fails too, choose a model with a larger window, or fork the chat from an earlier message.'

export const failures = {
  stopped: { code: 'ABORTED', message: 'The request was stopped.' },
  closed: { code: 'TRANSPORT', message: 'The agent session was closed. Send your message again.' },
  empty: { code: 'EMPTY_RESPONSE', message: 'The model replied with nothing.' },
  brokeOff: { code: 'SERVER', message: 'The agent broke off its reply.' },
  retracted: { code: 'SERVER', message: 'The agent took back its reply.' },
  undelivered: { code: 'TRANSPORT', message: 'The agent answered without having received a tool result.' },
  silent: { code: 'TIMEOUT', message: 'The model went silent. If it is just slow, raise requestTimeoutMs.' },
  keptWaiting: {
    code: 'TIMEOUT',
    message: 'The provider kept the connection open, but sent no reply. If it is just slow, raise requestTimeoutMs.',
  },
  frozen: { code: 'TIMEOUT', message: 'The CLI stopped answering, and will be restarted. Send your message again.' },
  disconnected: { code: 'TRANSPORT', message: 'The connection to the CLI broke. Send your message again.' },
  serverStuck: { code: 'TIMEOUT', message: 'The CLI did not finish starting. Run "/agents doctor".' },
  overflowed: { code: 'CONTEXT_WINDOW_EXCEEDED', message: `The context window is full. ${OVERFLOW_FIX}` },
  stuck: {
    code: 'INVALID_REQUEST',
    message: 'The model keeps making tool calls that the agent rejects before DSH sees them. Choose another model.',
  },
  impatient: {
    code: 'INVALID_REQUEST',
    message:
      'The model keeps calling tools before it has all the parts of a long message. Run "/compact", or choose another model.',
  },
  unverified: {
    code: 'ISOLATION_FAILED',
    message:
      'The agent was stopped, because only DSH may run tools and it did not show that it has none of its own. Run "/agents doctor".',
  },
} satisfies Record<string, Failure>

export function startTimedOut(awaited: string): Failure {
  return {
    code: 'TIMEOUT',
    message: `The agent did not finish starting: it timed out while we waited for ${awaited}. Run "/agents doctor".`,
  }
}
