/** The failures that the machines find by themselves. */
import type { Failure } from '../src/conversation/failure.ts'

export const failures = {
  stopped: { code: 'ABORTED', message: 'The request was stopped.' },
  closed: { code: 'TRANSPORT', message: 'The agent session was closed. Send your message again.' },
  empty: { code: 'EMPTY_RESPONSE', message: 'The model replied with nothing.' },
  brokeOff: { code: 'SERVER', message: 'The agent broke off its reply.' },
  retracted: { code: 'SERVER', message: 'The agent took back its reply.' },
  undelivered: { code: 'TRANSPORT', message: 'The agent answered without having received a tool result.' },
  silent: { code: 'TIMEOUT', message: 'The agent went silent. If the model is just slow, raise requestTimeoutMs.' },
  neverReady: { code: 'TIMEOUT', message: 'The agent did not finish starting. Run "/agents doctor".' },
  overflowed: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'The context window is full. Run "/compact", then go on.' },
} satisfies Record<string, Failure>
