/** Kiro's errors in DSH's codes, for both engines. V2 puts the cause in `data`; its `message` is "Internal error". */
import { Fault } from '../../conversation/failure.ts'
import type { Exit } from '../../system/child.ts'
import { type ErrorRule, classify, excerpt } from '../error-table.ts'

export const SIGNED_OUT = 'Kiro CLI is signed out. Run "kiro-cli login", then send your message again.'

const PASSING_FAULT = 'Kiro had a passing fault.'

const LOGIN: ErrorRule = {
  when: /not logged in|AccessDenied|Access denied|ExpiredToken|bearer token.*invalid|\b(status|HTTP|code)\W{0,3}40[13]\b|\b401 Unauthorized|\b403 Forbidden/i,
  code: 'LOGIN_REQUIRED',
  say: SIGNED_OUT,
}

/** Quota comes before throttling: a spent plan can be worded as both. */
const RULES: ErrorRule[] = [
  {
    when: /(usage|overage|monthly|daily)[ _]?limit/i,
    code: 'QUOTA',
    say: 'Your Kiro plan is used up. Wait for it to renew, or choose another provider.',
  },
  {
    when: /context window overflow|ContextWindow(Overflow|Exceeded)|(prompt|input) is too long|too large to send/i,
    code: 'CONTEXT_WINDOW_EXCEEDED',
    say: 'The conversation does not fit the model’s context window.',
  },
  { when: /throttl|too many requests|high traffic|temporarily unavailable/i, code: 'RATE_LIMIT', say: 'Kiro is busy.' },
  LOGIN,
  { when: /ModelRegistryUnavailable/, code: 'SERVER', say: PASSING_FAULT },
  {
    when: /model.* is not available|invalid ?model|model_?unavailable/i,
    code: 'MODEL_UNAVAILABLE',
    say: 'Kiro does not offer this model to your account now. Choose another.',
  },
  {
    when: /could not process image|ImageValidation/i,
    code: 'INVALID_REQUEST',
    say: 'Kiro rejected an image.',
    blames: 'image',
  },
  { when: /improperly formed/i, code: 'INVALID_REQUEST', say: 'Kiro rejected the request.', blames: 'schema' },
  { when: /timed out|StreamIdleTimeout/i, code: 'TIMEOUT', say: 'The model stalled.' },
  {
    when: /failed to (generate|process)|dispatch failure|TRANSIENT|InternalServerError/,
    code: 'SERVER',
    say: PASSING_FAULT,
  },
]

export function explainError({ message, data }: { message: string; data?: unknown }, stderr: string): Fault {
  const said = typeof data === 'string' ? data : message
  return (
    classify(RULES, said, `${message} ${JSON.stringify(data)}`) ??
    // An expired login may show only on stderr.
    classify([LOGIN], said, withoutChatter(stderr)) ??
    new Fault('SERVER', `${PASSING_FAULT} (${excerpt(said)})`)
  )
}

export function explainExit({ status, stderr }: Exit): Fault {
  const lastWords = withoutChatter(stderr)
  const said = excerpt(lastWords)
  if (typeof status === 'number' && LOGIN.when.test(lastWords)) {
    return new Fault('LOGIN_REQUIRED', SIGNED_OUT)
  }
  if (/^error:.*(agent-engine|auth-method|engine)/im.test(stderr)) {
    return new Fault(
      'INVALID_CONFIG',
      `This Kiro CLI cannot run that engine. Change kiro.engine, or update it. (${said})`,
    )
  }
  return new Fault('TRANSPORT', `Kiro CLI ended unexpectedly (${status}). ${said}`.trim())
}

export function isolationFault(finding: string): Fault {
  const fix = 'Run "/agents doctor"; updating Kiro CLI or changing kiro.engine may help.'
  return new Fault('ISOLATION_FAILED', `Kiro was stopped, because only DSH may run tools and ${finding}. ${fix}`)
}

export function bridgeFault(cause: string): Fault {
  const fix = 'Check that MCP is allowed for your Kiro account, and that no proxy takes 127.0.0.1.'
  return new Fault('BRIDGE_UNREACHABLE', `Kiro could not reach DSH’s tools (${excerpt(cause)}). ${fix}`)
}

/** V3 logs as it goes, and an old line must not be taken for the cause. */
function withoutChatter(stderr: string): string {
  return stderr.replaceAll(/^\[INFO\].*$/gm, '')
}
