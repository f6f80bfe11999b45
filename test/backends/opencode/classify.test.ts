import { describe, expect, it } from 'vitest'
import { classify } from '../../../src/backends/opencode/request/classify.ts'
import { worded } from '../../support/english.ts'

const classified = ({ type = 'provider.unknown', code = undefined, ...error }) =>
  classify({ codes: code ? ['other', code] : [], words: 'Something new', ...error } as never, type)

const codes = (list: string) => list.split(' ').map((code) => ({ code }))
const words = (...list: string[]) => list.map((each) => ({ words: each }))
const withStatus = (status: number, errors: object[]) => errors.map((error) => ({ ...error, status }))
const statuses = (...list: number[]) => list.map((status) => ({ status }))
const types = (...list: string[]) => list.map((type) => ({ type: `provider.${type}` }))

/** Each failure: its code, part of its message, the errors that give it, and what it blames. */
const FAILURES: [string, string, object[], string?][] = [
  ['MODEL_UNAVAILABLE', 'only in OpenCode itself', codes('freetiererror')],
  [
    'QUOTA',
    'Top it up',
    [
      ...codes('insufficient_user_quota insufficient_credit billing_not_active budget_exceeded creditlimitreached'),
      ...statuses(402),
      ...words('Insufficient credit'),
    ],
  ],
  ['QUOTA', 'Wait until it resets', [...codes('usagelimiterror'), { status: 429, words: 'Requests per day' }]],
  ['QUOTA', 'It resets in 2 hours', [{ status: 429, words: 'Usage limit', retryAfterMs: 7_200_000 }]],
  [
    'RATE_LIMIT',
    'throttling requests',
    [
      ...withStatus(400, codes('throttlingexception')),
      ...codes('ratelimited'),
      ...words('Rate limit reached'),
      { status: 429, words: 'Usage limit', retryAfterMs: 120_000 },
    ],
  ],
  [
    'CONTEXT_WINDOW_EXCEEDED',
    'does not fit',
    words(
      'That overflow hit the context window',
      'ContextWindowExceeded',
      'The message is too long',
      'The input tokens exceed the limit',
      'The prompt would overflow the limit',
      'Over the max input length',
      'A token count of 9000 exceeds the limit',
      '400 (no body)',
    ),
  ],
  [
    'INVALID_REQUEST',
    'another key or account',
    [
      ...codes('invalid_encrypted_content'),
      ...words('Corrupted thoughtSignature', 'The encrypted content for this item could not be verified'),
    ],
    'reasoning',
  ],
  [
    'ACCOUNT_UNAVAILABLE',
    'country or region',
    [...codes('unsupported_country_region'), { status: 403, words: 'This region is not supported for your key' }],
  ],
  ['ACCOUNT_UNAVAILABLE', 'denied access', statuses(403)],
  [
    'REFUSED',
    'Reword it',
    [
      ...codes('content_filter datainspectionfailed'),
      ...words('Against our content policy'),
      ...types('content-filter'),
    ],
  ],
  [
    'LOGIN_REQUIRED',
    'refused the key',
    [
      ...statuses(401),
      ...withStatus(403, words('Bad apikey', 'Bad api_key', 'Bad credential', 'Unauthorized', 'Not authenticated')),
      ...words('Incorrect API key'),
      ...types('auth'),
    ],
  ],
  ['MODEL_UNAVAILABLE', 'does not have this model', [...codes('model_not_found'), ...types('no-route')]],
  [
    'MODEL_UNAVAILABLE',
    'does not have this model',
    withStatus(404, words('Alias not found', 'Not found: that alias', 'No route to it', 'Version < 2 is retired')),
  ],
  ['MODEL_UNAVAILABLE', 'The router has no provider', words('No endpoint found')],
  [
    'INVALID_REQUEST',
    'allows less output',
    words('Above the maximum number of output tokens', 'It supports at most 4096 completion tokens'),
  ],
  [
    'UNSUPPORTED',
    'takes no temperature',
    words('Invalid value for temperature', 'The temperature field is deprecated'),
  ],
  ['INVALID_REQUEST', 'rejected an image', words('Could not process image'), 'image'],
  ['INVALID_CONFIG', 'cannot run this model', words('The model requires more system memory')],
  ['INVALID_CONFIG', 'vLLM has tool calls turned off', words('It requires --enable-auto-tool-choice')],
  [
    'INVALID_CONFIG',
    'no model API at that address',
    [...statuses(405, 501), ...withStatus(404, words('', '404: Not Found.', '  <html>', 'Unknown request URL'))],
  ],
  ['TIMEOUT', 'timed out', [...statuses(408, 504), ...types('timeout')]],
  ['TRANSPORT', 'connection to the provider failed', types('transport')],
  [
    'SERVER',
    'temporary error',
    [
      ...statuses(409, 500),
      ...codes('servererror error'),
      { status: 500, words: 'Overloaded by too many tokens' },
      { type: 'gateway' },
    ],
  ],
  [
    'INVALID_REQUEST',
    'rejected the request',
    [
      ...types('invalid-request', 'unsupported-operation'),
      ...withStatus(400, words('Unavailable parameter', 'Sales per day', 'Got 400 (no body) from a tool')),
    ],
    'schema',
  ],
  ['PROVIDER_FAILED', 'Send your message again', [{}, ...codes('error_unknown')]],
]

describe.each(FAILURES)('%s, "%s"', (code, message, errors, blames) => {
  it.each(errors)('is the failure for %j', (error) => {
    expect(worded(classified(error))).toEqual({ code, message: expect.stringContaining(message), blames })
  })
})

it.each([
  'freetiererror',
  'insufficient_balance',
  'request_too_large',
  'rate_limit_error',
  'invalid_encrypted_content',
  'moderation_blocked',
  'invalid_api_key',
  'model_not_found',
])('takes %s only as a whole code', (code) => {
  const near = [`not_${code}`, `${code}_warning`].map((each) => classified({ code: each, status: 400 }).blames)
  expect(near).toEqual(['schema', 'schema'])
})
