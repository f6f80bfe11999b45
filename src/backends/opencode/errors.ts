/** OpenCode's errors, and those of the providers behind it, in DSH's codes. */
import { type Failure, Fault } from '../../conversation/failure.ts'
import type { Exit } from '../../system/child.ts'
import { withoutKeys } from '../../system/secrets.ts'
import { type ErrorRule, classify, excerpt } from '../error-table.ts'
import { damagedLogin, loginDatabase, wasDamaged } from './login.ts'
import type { OpenCodeEnvironment } from './options.ts'
import { ownSetUpHint } from './own-setup.ts'
import type { Failed } from './plugin/protocol.ts'
import type { Program } from './program.ts'
import { VERSION } from './release.ts'

export const FREE_TIER =
  'OpenCode’s hosted free models may be used only in OpenCode itself. Use a local model or a provider of your own ' +
  '(opencode.providers, or "dsh-llm-local-agents opencode login").'

/** The ways to give OpenCode a provider or a key, on this computer. */
export function adviceFor({ env, settings, options }: OpenCodeEnvironment): string {
  if (options().useOwnSetup) return 'Set the provider up in your own OpenCode, or under opencode.providers.'
  if (wasDamaged(loginDatabase(settings()))) return damagedLogin(settings())
  return `Give a provider or its key under opencode.providers, or run "dsh-llm-local-agents opencode login".${ownSetUpHint(env, false)}`
}

const PASSING = 'OpenCode or its provider had a passing fault.'

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i')

/** OpenCode's events do not tell an overflow from any other invalid request, so this goes by the provider's words. */
const OVERFLOW = anyOf(
  /context[-_ ](length|window|size|overflow|limit)/,
  /(prompt|input|messages?|request)( is| are)?[ _]too[ _](long|large)|prompt 超长/,
  /(prompt|input)\b.{0,80}\b(exceeds?|exceeded|longer than|larger than|overflows?)\b.{0,40}\b(max|context|limit)/,
  /max(imum)? (allowed )?(prompt|input) length|range of input length|configured input limit/,
  /token limit exceeded|exceeded model token limit|too many tokens|more than max tokens allowed/,
  /exceeds the limit of \d|reduce the length of the messages|max_new_tokens. must be <=/,
  /\b400 (status code )?\(no body\)|^\S+ 413 /,
)

/** Each is tried on "<OpenCode's type> <HTTP status> <the provider's words>". */
const RULES: ErrorRule[] = [
  { when: /FreeTierError/, code: 'MODEL_UNAVAILABLE', say: FREE_TIER },
  {
    when: /^provider\.(quota|(?!rate)[\w-]+-limit) |^\S+ 402 |insufficient[_ ](quota|balance|credits?|funds)|exceeded your current quota|credit balance is too low/i,
    code: 'QUOTA',
    say: 'The provider’s quota or balance is used up. Top it up, or choose another model.',
  },
  {
    when: /^provider\.rate-limit |^\S+ 429 |rate[-_ ]limit|too many requests|throttling|please wait before trying/i,
    code: 'RATE_LIMIT',
    say: 'The provider is throttling requests.',
  },
  {
    when: /^provider\.auth /,
    code: 'LOGIN_REQUIRED',
    say: 'The provider refused the key.',
  },
  {
    when: /(?<!input and )maximum[a-z ]{0,30}(output|completion) tokens|at most \d+ completion tokens|max[_ ]tokens must be less than|(range of|invalid) .?max_tokens/i,
    code: 'INVALID_REQUEST',
    say: 'The provider allows less output than was asked for. Lower the model’s limit.output in opencode.providers.',
  },
  {
    when: /^provider\.invalid-request .*\bimages?\b.{0,60}(exceed|too large|invalid|process|support)|(invalid|process|unsupported|support) \bimage|\bimage input is not supported/is,
    code: 'INVALID_REQUEST',
    say: 'The provider rejected an image.',
    blames: 'image',
  },
  // An outage may be described with words that an overflow also has.
  { when: /^\S+ 5\d\d .*(unavailable|overloaded)/i, code: 'SERVER', say: PASSING },
  {
    when: /tool call delta is missing id|Duplicate tool input/,
    code: 'UNSUPPORTED',
    say: 'OpenCode cannot read this server’s tool calls, since each needs an id of its own. Update the server, or add it to DSH as a custom provider.',
  },
  { when: OVERFLOW, code: 'CONTEXT_WINDOW_EXCEEDED', say: 'The conversation does not fit the model’s context window.' },
  {
    when: /^provider\.content-filter |content[-_ ](filter|policy)/i,
    code: 'REFUSED',
    say: 'The provider refused this request. Reword it.',
  },
  {
    when: /^provider\.no-route |model.{0,60}(not found|does not exist)/i,
    code: 'MODEL_UNAVAILABLE',
    say: 'The provider does not have this model. Check its id in opencode.providers.',
  },
  {
    when: /^\S+ 40[45] /,
    code: 'INVALID_CONFIG',
    say: 'The server has no model API at that address. Check it in opencode.providers: most end in /v1.',
  },
  {
    when: /enable-auto-tool-choice/,
    code: 'INVALID_CONFIG',
    say: 'vLLM has tool calls turned off. Start it with --enable-auto-tool-choice and the model’s --tool-call-parser.',
  },
  {
    when: /^provider\.(invalid-request|unsupported-operation) /,
    code: 'INVALID_REQUEST',
    say: 'The provider rejected the request.',
    blames: 'schema',
  },
  { when: /^provider\.timeout |timed out/i, code: 'TIMEOUT', say: 'The provider timed out.' },
  {
    when: /^provider\.transport /,
    code: 'TRANSPORT',
    say: 'The connection to the provider failed. Check that its server is running.',
  },
]

/** A router puts the cause in the body, under a message such as "Provider returned error". A body may also echo the request. */
const BODY_CHARACTERS = 1000

export interface Secrets {
  known: string[]
  /** A login's key is never read, so it cannot be struck from a message. */
  hasLogin: boolean
  /** What to do about a refused key. */
  advice: string
}

export function explainFailure({ error, rawFinish = '' }: Failed, { known, hasLogin, advice }: Secrets): Failure {
  const { type, status, message, response, retryAfterMs } = error
  const evidence = `${type} ${status ?? '-'} ${message} ${rawFinish} ${response?.body.slice(0, BODY_CHARACTERS) ?? ''}`
  // A server that refuses a key often quotes it.
  const said = status === 401 || (status === 403 && hasLogin) ? `HTTP ${status}` : withoutKeys(message, known)
  const { failure } = classify(RULES, said, evidence) ?? new Fault('SERVER', `${PASSING} (${excerpt(said)})`)
  if (failure.code === 'LOGIN_REQUIRED') return { ...failure, message: `${failure.message} ${advice}` }
  return retryAfterMs && retryAfterMs > 0 ? { ...failure, retryAfterMs: Math.ceil(retryAfterMs) } : failure
}

export function explainExit({ status, stderr }: Exit, secrets: string[]): Fault {
  const said = excerpt(withoutKeys(stderr, secrets))
  return new Fault('TRANSPORT', `OpenCode ended unexpectedly (${status}). ${said}`.trim())
}

export function isolationFault(finding: string, program: Program | undefined): Fault {
  const fix =
    program?.source === 'settings'
      ? `Install OpenCode ${VERSION} ("npm install -g @opencode/cli@${VERSION}") and point opencode.opencodePath at it, or empty that setting to have it downloaded.`
      : program?.source === 'own'
        ? `Upgrade your OpenCode to ${VERSION} or later, or turn off opencode.useOwnSetup.`
        : 'Report this with the output of "/agents doctor".'
  return new Fault(
    'ISOLATION_FAILED',
    `OpenCode ${program?.version} was stopped, because only DSH may run tools and ${finding}. ${fix}`,
  )
}
