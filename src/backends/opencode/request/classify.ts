/** A provider's error in DSH's codes. DSH retries some codes, and each retry may be paid for, so an unknown error is final unless its status says otherwise. */
import { OVERFLOW_FIX, TRY_AGAIN } from '../../../../machines/failures.ts'
import type { Failure } from '../../../conversation/failure.ts'
import { type Text, say } from '../../../messages/text.ts'
import { option } from '../config/options.ts'
import { FREE_TIER } from '../models/allowlist.ts'
import type { ProviderError } from './provider-error.ts'

/** The caller adds the provider's own message to the failure's. */
export function classify(error: ProviderError, type: string): Failure {
  return byCode(error) ?? byStatus(error) ?? byWords(error) ?? byDefault(error, type)
}

const TEMPORARY: Failure = {
  code: 'SERVER',
  message: say`OpenCode or its provider had a temporary error. ${TRY_AGAIN}`,
}
const THROTTLED: Failure = {
  code: 'RATE_LIMIT',
  message: say`The provider is throttling requests. Wait a moment, or choose another model.`,
}
const NO_CONNECTION: Failure = {
  code: 'TRANSPORT',
  message: say`The connection to the provider failed. Check that its server is running.`,
}
const TIMED_OUT: Failure = { code: 'TIMEOUT', message: say`The provider timed out. ${TRY_AGAIN}` }
const BAD_KEY: Failure = { code: 'LOGIN_REQUIRED', message: say`The provider refused the key.` }
const REFUSED: Failure = { code: 'REFUSED', message: say`The provider refused this request. Reword it.` }
const REJECTED: Failure = {
  code: 'INVALID_REQUEST',
  message: say`The provider rejected the request. Reword it, or choose another model.`,
  blames: 'schema',
}
const OVERFLOW: Failure = {
  code: 'CONTEXT_WINDOW_EXCEEDED',
  message: say`The conversation does not fit the model’s context window. ${OVERFLOW_FIX}`,
}
const NO_BALANCE: Failure = {
  code: 'QUOTA',
  message: say`The provider’s quota or balance is used up. Top it up, or choose another model.`,
}
const NO_MODEL: Failure = {
  code: 'MODEL_UNAVAILABLE',
  message: say`The provider does not have this model. Check its id under ${option('providers')}.`,
}
const WRONG_REGION: Failure = {
  code: 'ACCOUNT_UNAVAILABLE',
  message: say`The provider does not serve your country or region. Choose another provider.`,
}
const STALE_REASONING: Failure = {
  code: 'INVALID_REQUEST',
  message: say`The provider cannot read the reasoning that it stored in this chat under another key or account. Go back to that key, or start a new chat.`,
  blames: 'reasoning',
}

function inWords(ms: number): Text {
  const [minutes, hours, days] = [Math.ceil(ms / 60_000), Math.round(ms / 3_600_000), Math.round(ms / 86_400_000)]
  if (days > 1) return say`${days} days`
  return hours > 1 ? say`${hours} hours` : say`${minutes} min`
}

function planUsedUp(resetsInMs: number | undefined): Failure {
  const wait = resetsInMs ? say`It resets in ${inWords(resetsInMs)}. Wait until then` : say`Wait until it resets`
  return { code: 'QUOTA', message: say`Your plan’s usage limit is reached. ${wait}, or choose another model.` }
}

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i')

const CODES: [RegExp, Failure][] = [
  [/^freetiererror$/, { code: 'MODEL_UNAVAILABLE', message: FREE_TIER }],
  [
    /^(insufficient_(\w*quota|balance|credits?|funds)|billing_\w+|usage_not_included|arrearage|(budget|credit)_?(limit|exceeded)\w*)$/,
    NO_BALANCE,
  ],
  [/^(\w*context_(length|window)_exceeded|exceed_context_size_error|request_too_large)$/, OVERFLOW],
  [/^(rate_limit_(exceeded|error)|throttling\w*)$/, THROTTLED],
  [/^invalid_encrypted_content$/, STALE_REASONING],
  [/^unsupported_country/, WRONG_REGION],
  [/^(content[-_](filter|policy_violation)|moderation_blocked|data_?inspection_?failed)$/, REFUSED],
  [/^(api_key_invalid|invalid_api_key|authentication_error)$/, BAD_KEY],
  [/^model_not_found$/, NO_MODEL],
]

function byCode({ status, codes, words, resetsInMs }: ProviderError): Failure | undefined {
  const has = (pattern: RegExp): boolean => codes.some((code) => pattern.test(code))
  // A limit for a whole day will not end during DSH's retries. Gemini names it in a code, and others in words.
  if (has(/usage_?limit|perday/) || (status === 429 && /per[- ]day/i.test(words))) return planUsedUp(resetsInMs)
  return CODES.find(([pattern]) => has(pattern))?.[1]
}

const BALANCE_WORDS = anyOf(
  /insufficient[_ ](quota|balance|credits?|funds)|exceeded your current quota|credit balance is too low/,
  /(budget|key limit) (has been )?exceeded|reached your.{0,30}usage limit|余额不足|额度不足|欠费/,
)
const KEY_WORDS = /\b(api[-_ ]?key|key|token|credentials?|unauthori[sz]ed|authenticat\w+)\b|密钥|令牌/i
const REGION_WORDS = /\b(country|region|territory|location)\b.{0,40}not (supported|available)|not available in your/i

/** These statuses have a clear meaning, so the error's words can only make it more exact. */
function byStatus({ status, words, retryAfterMs, resetsInMs }: ProviderError): Failure | undefined {
  switch (status) {
    case 401:
      return BAD_KEY
    case 402:
      return NO_BALANCE
    case 403:
      if (REGION_WORDS.test(words)) return WRONG_REGION
      if (BALANCE_WORDS.test(words)) return NO_BALANCE
      if (KEY_WORDS.test(words)) return BAD_KEY
      return {
        code: 'ACCOUNT_UNAVAILABLE',
        message: say`The provider denied access. Check your account there, or choose another model.`,
      }
    case 413:
      return OVERFLOW
    case 429:
      // Gemini words a limit for one minute as a spent quota, but says how long to wait.
      if (retryAfterMs && retryAfterMs <= 120_000) return THROTTLED
      if (/usage limit|使用上限/i.test(words)) return planUsedUp(resetsInMs ?? retryAfterMs)
      return BALANCE_WORDS.test(words) ? NO_BALANCE : THROTTLED
    default:
      return undefined
  }
}

/** Many servers have no code for an overflow. Each pattern needs words of excess, not just the mention of a window. */
const OVERFLOW_WORDS = anyOf(
  /\b(exceed\w*|reached|(longer|larger|greater) than|too large for|overflows?)\b.{0,60}context[-_ ](length|window|size|limit)/,
  /context[-_ ]?(length|window|size|limit)[-_ ]?(has been |was )?(exceed|overflow|is (only )?\d)/,
  /(prompt|input|messages?|request)( is| are)?[ _]too[ _](long|large)|prompt 超长/,
  /(prompt|input)\b.{0,80}\b(exceeds?|exceeded|longer than|larger than|overflows?)\b.{0,40}\b(max|context|limit)/,
  /max(imum)? (allowed )?(prompt|input) length|range of input length|configured input limit/,
  /token limit exceeded|exceeded model token limit|too many tokens|more than max tokens allowed/,
  /token count of \d+ exceeds the limit|reduce the length of the messages|max_new_tokens must be <=/,
  /n_keep.{0,20}>= n_ctx|^400 (status code )?\(no body\)/,
)

/** The first that matches decides. */
const WORDS: [RegExp, Failure][] = [
  [BALANCE_WORDS, NO_BALANCE],
  [/rate[-_ ]limit|too many requests|throttling|please wait before trying/i, THROTTLED],
  [/(incorrect|invalid) api[-_ ]key/i, BAD_KEY],
  [REGION_WORDS, WRONG_REGION],
  [
    /invalid signature in thinking|(corrupted|invalid) thought.?signature|encrypted content.*not be (verified|decrypted)/i,
    STALE_REASONING,
  ],
  [
    /(?<!input and )maximum[a-z ]{0,30}(output|completion) tokens|at most \d+ completion tokens|max[_ ]tokens must be less than|(range of|invalid) max_tokens/i,
    {
      code: 'INVALID_REQUEST',
      message: say`The provider allows less output than was asked for. Lower the model’s limit.output in opencode.providers.`,
    },
  ],
  [
    /(unsupported|invalid).{0,20}temperature|temperature.{0,30}(not support|deprecated)/i,
    {
      code: 'UNSUPPORTED',
      message: say`The model takes no temperature. Declare "temperature: false" on it in opencode.providers.`,
    },
  ],
  [
    /\bimages?\b.{0,60}(exceed|too large|invalid|process|support)|(invalid|process|unsupported|support) \bimage/i,
    { code: 'INVALID_REQUEST', message: say`The provider rejected an image.`, blames: 'image' },
  ],
  [OVERFLOW_WORDS, OVERFLOW],
  [/content[-_ ](filter|policy)/i, REFUSED],
  [
    /no (endpoints?|allowed providers) (found|are available)/i,
    {
      code: 'MODEL_UNAVAILABLE',
      message: say`The router has no provider for this request. Check your account’s settings there, or choose another model.`,
    },
  ],
  [/model.{0,60}(not found|does not exist)/i, NO_MODEL],
  [
    /requires (--jinja|more system memory)/,
    {
      code: 'INVALID_CONFIG',
      message: say`The server cannot run this model as it is set up. Change that, or choose another model.`,
    },
  ],
  [
    /enable-auto-tool-choice/,
    {
      code: 'INVALID_CONFIG',
      message: say`vLLM has tool calls turned off. Start it with --enable-auto-tool-choice and the model’s --tool-call-parser.`,
    },
  ],
]

function byWords({ status = 0, words }: ProviderError): Failure | undefined {
  // An outage may be described with words that other errors also have.
  if (status >= 500 && /unavailable|overloaded/i.test(words)) return TEMPORARY
  return WORDS.find(([pattern]) => pattern.test(words))?.[1]
}

const NO_API: Failure = {
  code: 'INVALID_CONFIG',
  message: say`The server has no model API at that address. Check it under ${option('providers')}: most end in /v1.`,
}

/** What a web server says of a path that it does not have. */
const NO_PATH_WORDS =
  /^$|^(404\W*)?(page |resource )?not found\W*$|^route |endpoint does not exist|^\s*<|cannot post|(invalid|unknown|unexpected).{0,20}(url|endpoint|route|path)|HTTP 404/i

/** How an error inside a stream, which has no status, says that the provider or the connection broke down. */
const TEMPORARY_CODES =
  /server_?error|internal|overloaded|unavailable|system_resource|^(api_error|network_error|error)$/
const TEMPORARY_WORDS =
  /overloaded|unavailable|(internal|server|network|reported an) error|connection|try again|ended (unexpectedly|without finish)|gemini stopped with/i

/** `type` is OpenCode's own verdict. It searches the whole response, quotations too, so it comes last. */
function byDefault({ status, codes, words }: ProviderError, type: string): Failure {
  if (status === 404 && !NO_PATH_WORDS.test(words)) return NO_MODEL
  if (status === 404 || status === 405 || status === 501) return NO_API
  if (status === 408 || status === 504) return TIMED_OUT
  if (status) return status >= 500 || status === 409 ? TEMPORARY : REJECTED
  if (codes.some((code) => /rate_?limit|throttl/.test(code))) return THROTTLED
  if (/timed out|timeout/i.test(words)) return TIMED_OUT
  if (type === 'provider.transport') return NO_CONNECTION
  if (codes.some((code) => TEMPORARY_CODES.test(code)) || TEMPORARY_WORDS.test(words)) return TEMPORARY
  switch (type) {
    case 'gateway':
      return TEMPORARY
    case 'provider.timeout':
      return TIMED_OUT
    case 'provider.auth':
      return BAD_KEY
    case 'provider.content-filter':
      return REFUSED
    case 'provider.no-route':
      return NO_MODEL
    case 'provider.invalid-request':
    case 'provider.unsupported-operation':
      return REJECTED
    default:
      return {
        code: 'PROVIDER_FAILED',
        message: say`The provider’s reply failed, or OpenCode could not read it. Send your message again, or choose another model.`,
      }
  }
}
