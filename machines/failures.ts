/** The failures that the machines find by themselves. */
import type { Failure } from '../src/conversation/failure.ts'
import { SEE_DOCTOR, type Text, say } from '../src/messages/text.ts'

export const OVERFLOW_FIX = say`Run "/compact". If that fails too, choose a model with a larger window, or fork the chat from an earlier message.`

export const TRY_AGAIN = say`Send your message again, or choose another model.`

export const failures = {
  stopped: { code: 'ABORTED', message: say`The request was stopped.` },
  closed: { code: 'TRANSPORT', message: say`The agent session was closed. Send your message again.` },
  empty: { code: 'EMPTY_RESPONSE', message: say`The model replied with nothing. ${TRY_AGAIN}` },
  brokeOff: { code: 'SERVER', message: say`The agent broke off its reply. ${TRY_AGAIN}` },
  retracted: { code: 'SERVER', message: say`The agent took back its reply. ${TRY_AGAIN}` },
  undelivered: {
    code: 'TRANSPORT',
    message: say`The agent answered without having received a tool result. ${TRY_AGAIN}`,
  },
  silent: { code: 'TIMEOUT', message: say`The model went silent. If it is just slow, raise requestTimeoutMs.` },
  keptWaiting: {
    code: 'TIMEOUT',
    message: say`The provider kept the connection open, but sent no reply. If it is just slow, raise requestTimeoutMs.`,
  },
  frozen: { code: 'TIMEOUT', message: say`The CLI stopped answering, and will be restarted. Send your message again.` },
  disconnected: { code: 'TRANSPORT', message: say`The connection to the CLI broke. Send your message again.` },
  serverStuck: { code: 'TIMEOUT', message: say`The CLI did not finish starting. ${SEE_DOCTOR}` },
  overflowed: { code: 'CONTEXT_WINDOW_EXCEEDED', message: say`The context window is full. ${OVERFLOW_FIX}` },
  stuck: {
    code: 'INVALID_REQUEST',
    message: say`The model keeps making tool calls that the agent rejects before DSH sees them. Choose another model.`,
  },
  impatient: {
    code: 'INVALID_REQUEST',
    message: say`The model keeps calling tools before it has all the parts of a long message. Run "/compact", or choose another model.`,
  },
  unverified: {
    code: 'ISOLATION_FAILED',
    message: say`The agent was stopped, because only DSH may run tools and it did not show that it has none of its own. ${SEE_DOCTOR}`,
  },
} satisfies Record<string, Failure>

export function startTimedOut(awaited: Text): Failure {
  return {
    code: 'TIMEOUT',
    message: say`The agent did not finish starting: it timed out while we waited for ${awaited}. ${SEE_DOCTOR}`,
  }
}
