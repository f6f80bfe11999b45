/** OpenCode's errors, and those of the providers behind it, in DSH's codes. */
import { z } from 'zod'
import { type Failure, Fault } from '../../conversation/failure.ts'
import type { Exit } from '../../system/child.ts'
import { maybe } from '../../system/json.ts'
import { type ErrorRule, classify, excerpt } from '../error-table.ts'

export const FREE_TIER =
  'OpenCode’s hosted free models may be used only in OpenCode itself. Use a local model or a provider of your own ' +
  '(opencode.providers, or "dsh-llm-local-agents opencode login").'

/** OpenCode asks twice for the rest of a cut-off reply, and then gives this error. */
export class Truncation extends Error {}

const RULES: ErrorRule[] = [
  { when: /FreeTierError/, code: 'MODEL_UNAVAILABLE', say: FREE_TIER },
  {
    when: /provider\.quota|insufficient[_ ](quota|balance|credits?|funds)|exceeded your current quota|"status":402/i,
    code: 'QUOTA',
    say: 'The provider’s quota or balance is used up. Top it up, or choose another model.',
  },
  { when: /provider\.rate-limit|"status":429/, code: 'RATE_LIMIT', say: 'The provider is throttling requests.' },
  {
    when: /maximum[a-z ]{0,30}(output|completion) tokens|max_(completion_)?tokens is too large/i,
    code: 'INVALID_REQUEST',
    say: 'The provider allows less output than was asked for. Lower the model’s limit.output in opencode.providers.',
  },
  {
    when: /context[-_ ](length|window|size|overflow)|(prompt|input) is too long|too many tokens|maximum.{0,30}tokens/i,
    code: 'CONTEXT_WINDOW_EXCEEDED',
    say: 'The conversation does not fit the model’s context window.',
  },
  {
    when: /Authentication required|provider\.auth/i,
    code: 'LOGIN_REQUIRED',
    say: 'The provider refused the key. Check opencode.providers and opencode.passEnv, or run "dsh-llm-local-agents opencode login".',
  },
  { when: /content[-_ ](filter|policy)/i, code: 'REFUSED', say: 'The provider refused this request. Reword it.' },
  {
    when: /model.{0,60}(not found|does not exist)|provider\.no-route/i,
    code: 'MODEL_UNAVAILABLE',
    say: 'The provider does not have this model. Check its id in opencode.providers.',
  },
  {
    when: /image.*provider\.invalid-request/is,
    code: 'INVALID_REQUEST',
    say: 'The provider rejected an image.',
    blames: 'image',
  },
  {
    when: /provider\.invalid-request/,
    code: 'INVALID_REQUEST',
    say: 'The provider rejected the request.',
    blames: 'schema',
  },
  { when: /provider\.timeout|timed out/i, code: 'TIMEOUT', say: 'The provider timed out.' },
  {
    when: /provider\.transport/,
    code: 'TRANSPORT',
    say: 'The provider could not be reached. Check that its server is running.',
  },
]

function explain(said: string, detail: unknown): Fault {
  const known = classify(RULES, said, `${said} ${JSON.stringify(detail)}`)
  return known ?? new Fault('SERVER', `OpenCode or its provider had a passing fault. (${excerpt(said)})`)
}

export function explainError({ message, data }: { message: string; data?: unknown }): Error {
  const truncated = z.object({ errorName: z.literal('output-limit') }).safeParse(data).success
  return truncated ? new Truncation() : explain(message, data)
}

const retry = z.object({
  'opencode/retry': z.object({
    error: z.looseObject({ message: z.string(), retryAfterMs: maybe(z.number().positive()) }),
  }),
})

/** The failure that OpenCode is about to retry. DSH retries too, and the two would multiply. */
export function retriedFailure(meta: unknown): Failure | undefined {
  const error = retry.safeParse(meta).data?.['opencode/retry'].error
  if (!error) return undefined
  const { failure } = explain(error.message, error)
  return error.retryAfterMs ? { ...failure, retryAfterMs: Math.ceil(error.retryAfterMs) } : failure
}

export function explainExit({ status, stderr }: Exit): Fault {
  return new Fault('TRANSPORT', `OpenCode ended unexpectedly (${status}). ${excerpt(stderr)}`.trim())
}

export function isolationFault(finding: string): Fault {
  return new Fault(
    'ISOLATION_FAILED',
    `OpenCode was stopped, because only DSH may run tools and ${finding}. Run "/agents doctor".`,
  )
}
