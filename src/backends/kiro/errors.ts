/** Kiro's errors in DSH's codes, for both engines. */
import * as z from 'zod'
import { OVERFLOW_FIX, TRY_AGAIN } from '../../../machines/failures.ts'
import { Fault, isRetried } from '../../conversation/failure.ts'
import { SEE_DOCTOR, type Text, type Words, say } from '../../messages/text.ts'
import type { Exit } from '../../system/child.ts'
import { maybe } from '../../system/json.ts'
import { type ErrorRule, classify, excerpt } from '../error-table.ts'
import { option } from './options.ts'

const LOG_IN = say`Run "kiro-cli login", then send your message again.`

export const SIGNED_OUT = say`Kiro CLI is signed out. ${LOG_IN}`

const TEMPORARY = say`Kiro had a temporary error. ${TRY_AGAIN}`

const GO_ON = say`Send your message again or choose another model. If it recurs, run "/agents doctor".`

const LOGIN: ErrorRule = {
  when: /not logged in|SignInRequired|sign in to|Authentication required|Unauthenticated|AuthRefreshFailed|CredentialAbsent|Token(Expired|Invalid)|ExpiredToken|bearer token.*invalid|AccessDenied|Access denied|\b(status|HTTP|code)\W{0,3}40[13]\b|\b401 Unauthorized|\b403 Forbidden/i,
  code: 'LOGIN_REQUIRED',
  message: SIGNED_OUT,
}

/** A spent plan can be worded as throttling, and a suspended account as denied access, so the order matters. */
const RULES: ErrorRule[] = [
  {
    when: /temporarily[ _]?suspended|account.{0,40}(suspended|locked)/i,
    code: 'ACCOUNT_UNAVAILABLE',
    message: say`Your Kiro account is suspended. Contact Kiro’s support, or choose another provider.`,
  },
  {
    when: /AccountNotSupported|SeatUnavailable|NewUserAccessPaused/,
    code: 'ACCOUNT_UNAVAILABLE',
    message: say`This account cannot use Kiro. Ask its administrator for a seat, or run "kiro-cli logout" and "kiro-cli login" with another.`,
  },
  {
    when: /UnsupportedClientVersion/,
    code: 'UNSUPPORTED',
    message: say`Kiro no longer serves this version of its CLI. Run "kiro-cli update".`,
  },
  {
    when: /(usage|overage|monthly|daily)[ _]?limit/i,
    code: 'QUOTA',
    message: say`Your Kiro plan is used up. Wait for it to renew, or choose another provider.`,
  },
  {
    when: /context window overflow|ContextWindow(Overflow|Exceeded)|(prompt|input) is too long|too large to send|exceeds the maximum allowed size|content length exceeds/i,
    code: 'CONTEXT_WINDOW_EXCEEDED',
    message: say`The conversation does not fit the model’s context window. ${OVERFLOW_FIX}`,
  },
  {
    when: /refusal|model refused|content[ _]?filter|guardrail/i,
    code: 'REFUSED',
    message: say`The model refused this request. Reword it, or choose another model.`,
  },
  {
    when: /throttl|too many requests|high traffic|temporarily unavailable/i,
    code: 'RATE_LIMIT',
    message: say`Kiro is busy. Wait a moment, or choose another model.`,
  },
  LOGIN,
  { when: /ModelRegistryUnavailable/, code: 'SERVER', message: TEMPORARY },
  {
    when: /model.* is not available|invalid ?model|model_?unavailable/i,
    code: 'MODEL_UNAVAILABLE',
    message: say`Kiro does not offer this model to your account now. Choose another.`,
  },
  {
    when: /could not process image|ImageValidation/i,
    code: 'INVALID_REQUEST',
    message: say`Kiro rejected an image.`,
    blames: 'image',
  },
  {
    when: /InvalidToolFormat|input_?schema|toolConfig|toolSpec|\btools[.[]\d/i,
    code: 'INVALID_REQUEST',
    message: say`Kiro rejected the definition of a tool. Turn off the tools that were added last.`,
    blames: 'schema',
  },
  {
    when: /improperly formed/i,
    code: 'INVALID_REQUEST',
    message: say`Kiro rejected the request. ${GO_ON}`,
    blames: 'schema',
  },
  { when: /timed out|StreamIdleTimeout/i, code: 'TIMEOUT', message: say`The model stalled. ${TRY_AGAIN}` },
  {
    when: /failed to (generate|process)|dispatch failure|transient|SERVER_ERROR|Internal ?Server|Service ?Unavailable|\b(status|HTTP)\W{0,3}5\d\d\b|connection (error|reset|closed|refused)|ECONN|broken pipe|unexpected EOF|error sending request|already in progress/i,
    code: 'SERVER',
    message: TEMPORARY,
  },
]

/** The service has rejected the signature of an earlier reply's reasoning. A new session has none. */
const STALE_SIGNATURE = /THINKING_SIGNATURE_INVALID|invalid signature in thinking block/i

const errorData = z
  .object({
    errorType: maybe(z.string()),
    retryErrorType: maybe(z.string()),
    reason: maybe(z.string()),
    details: maybe(z.string()),
    message: maybe(z.string()),
  })
  .catch({})

/** When `message` is "Internal error", the cause is in `data` on V2, and in `data.details` on V3. */
export function explainError({ message, data }: { message: string; data?: unknown }, stderr: string): Fault {
  const { errorType = '', retryErrorType = '', reason = '', ...words } = errorData.parse(data)
  const details = words.details ?? (words.message === message ? undefined : words.message)
  const said = typeof data === 'string' ? data : details ? `${message}: ${details}` : message
  const typed = classify(RULES, said, `${errorType} ${reason}`)
  if (!typed && STALE_SIGNATURE.test(`${reason} ${withoutQuotations(said.replaceAll('`', ''))}`)) {
    return new Fault('SERVER', say`${TEMPORARY} (${excerpt(said)})`)
  }
  const fault =
    typed ??
    classify(RULES, said, withoutQuotations(said)) ??
    classify(RULES, said, retryErrorType) ??
    // An expired login may show only on stderr.
    classify([LOGIN], said, withoutChatter(stderr))
  const isClientError = retryErrorType === 'CLIENT_ERROR'
  if (fault && !(isClientError && isRetried(fault))) return fault
  // Each retry would be paid for, so an error that we do not know is final.
  return isClientError
    ? new Fault('INVALID_REQUEST', say`Kiro rejected the request. ${GO_ON} (${excerpt(`${errorType} ${said}`)})`)
    : new Fault('PROVIDER_FAILED', say`Kiro reported an error. ${GO_ON} (${excerpt(said)})`)
}

/** Whether an error's type, and not only its words, says that no request of this login can succeed. */
export function isAccountError(errorType: string): boolean {
  const code = classify(RULES, '', errorType)?.code
  return code === 'LOGIN_REQUIRED' || code === 'ACCOUNT_UNAVAILABLE'
}

/** An error may quote the user or the model. In a JSON body, only these fields are the service's own words. */
function withoutQuotations(said: string): string {
  const fields = [...said.matchAll(/\b(?:message|reason|code|__type)"?:\s*(?:Some\()?"((?:[^"\\]|\\.)*)"/g)]
  return [said, ...fields.map(([, words = '']) => words.replaceAll('\\"', '"'))]
    .map((text) => text.replaceAll(/"(?:[^"\\]|\\.)*"|`[^`]*`|“[^”]*”|(?<!\w)'.*?'(?!\w)/g, '…'))
    .join('\n')
}

export function explainExit({ status, stderr }: Exit): Fault {
  const lastWords = withoutChatter(stderr)
  const said = excerpt(lastWords || stderr)
  if (typeof status === 'number' && LOGIN.when.test(lastWords)) {
    return new Fault('LOGIN_REQUIRED', SIGNED_OUT)
  }
  if (/^error:.*(auth-method|engine)|GLIBC/im.test(lastWords)) return engineFault(said)
  return new Fault(
    'TRANSPORT',
    say`Kiro CLI ended unexpectedly (${status}). Send your message again.${said && say` (${said})`}`,
  )
}

export function engineFault(cause: Words): Fault {
  return new Fault(
    'INVALID_CONFIG',
    say`This Kiro CLI cannot run that engine. Change ${option('engine')}, or update it. (${cause})`,
  )
}

export function rejectedLoginFault(): Fault {
  const cause = say`Kiro did not list your models, so its service has rejected your login or cannot be reached.`
  return new Fault('LOGIN_REQUIRED', say`${cause} Check your network. ${LOG_IN}`)
}

export function isolationFault(finding: Text): Fault {
  const fix = say`${SEE_DOCTOR} It may help to update Kiro CLI, or to change ${option('engine')}.`
  return new Fault('ISOLATION_FAILED', say`Kiro was stopped, because only DSH may run tools and ${finding}. ${fix}`)
}

export function bridgeFault(cause: Text | string): Fault {
  const fix = say`Check that MCP is allowed for your Kiro account, and that no proxy takes 127.0.0.1.`
  return new Fault(
    'BRIDGE_UNREACHABLE',
    say`Kiro could not reach DSH’s tools (${typeof cause === 'string' ? excerpt(cause) : cause}). ${fix}`,
  )
}

/** Kiro also turns MCP off when it cannot fetch the organisation's policy. A new process fetches it again. */
export function mcpForbiddenFault(policyUnknown: boolean): Fault {
  const cause = policyUnknown
    ? say`it could not fetch your organisation’s MCP policy. Check your network. ${LOG_IN}`
    : say`your organisation does not allow it this MCP server. Ask your Kiro administrator to allow MCP servers from outside the registry, or choose another provider.`
  return new Fault(policyUnknown ? 'SERVER' : 'BRIDGE_UNREACHABLE', say`Kiro could not reach DSH’s tools: ${cause}`)
}

/** V3 logs as it goes, and an old line must not be taken for the cause. Nor must what another MCP server answered. */
function withoutChatter(stderr: string): string {
  return stderr.replaceAll(/^\[INFO\].*$|^.*\bMCP\b.*$/gim, '')
}
