import { expect, it } from 'vitest'
import { explainFailure } from '../../../src/backends/opencode/errors.ts'

const explain = (message, error = {}, more = {}, hasLogin = false) =>
  explainFailure(
    { type: 'failed', error: { type: 'provider.invalid-request', status: 400, message, ...error }, ...more },
    { known: [], hasLogin, advice: '' },
  )

it.each([
  'prompt is too long: 210000 tokens > 200000 maximum',
  'input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000',
  'Request exceeds the maximum size (request_too_large)',
  'Input is too long for requested model.',
  'The number of input tokens exceeds maximum length',
  'Your input exceeds the context window of this model',
  "This model's maximum context length is 8192 tokens",
  "'max_tokens' is too large: 8000. This model's maximum context length is 32768 tokens and your request has 30000 input tokens",
  'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)',
  "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
  'Please reduce the length of the messages or completion',
  'Input length 300000 exceeds the maximum allowed input length of 262,112 tokens',
  "The input (265330 tokens) is longer than the model's context length (262144 tokens).",
  'prompt token count of 140000 exceeds the limit of 128000',
  'request (9000 tokens) exceeds the available context size (2048 tokens), try increasing it',
  'The number of tokens to keep from the initial prompt is greater than the context length',
  'invalid params, context window exceeds limit',
  'Your request exceeded model token limit: 262144',
  'Prompt contains 40000 tokens, too large for model with 32768 maximum context length',
  'Prompt has 9,000 tokens, but the configured context size is 8,192 tokens',
  'prompt too long; exceeded max context length by 100 tokens',
  'Range of input length should be [1, 129024]',
  'Prompt exceeds max length',
  'Prompt 超长',
  '`inputs` tokens + `max_new_tokens` must be <= 4097',
  'Requested input length 9000 exceeds maximum input length 8191',
  "The request is too large for the model's configured input limit",
  'The estimated number of input and maximum output tokens exceeded this model context window limit',
  'tokens in request more than max tokens allowed',
  'too many tokens: total number of tokens in the prompt cannot exceed 4081',
  'token limit exceeded',
  '400 status code (no body)',
])('reads "%s" as an overflow, whatever the status', (message) => {
  expect([explain(message).code, explain(message, { type: 'provider.internal', status: 500 }).code]).toEqual(
    Array(2).fill('CONTEXT_WINDOW_EXCEEDED'),
  )
})

it.each([
  ['max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens', {}, 'INVALID_REQUEST'],
  ['max_tokens is too large: 32000. This model supports at most 16384 completion tokens', {}, 'INVALID_REQUEST'],
  ['too many tokens: max tokens must be less than or equal to 4096', {}, 'INVALID_REQUEST'],
  ['Invalid schema for function "read_image"', {}, 'INVALID_REQUEST'],
  ['Too many tokens, please wait before trying again.', {}, 'RATE_LIMIT'],
  ['Token limit exceeded', { type: 'provider.rate-limit', status: 429 }, 'RATE_LIMIT'],
  [
    'Provider returned error',
    { response: { body: '{"metadata":{"raw":"context_length_exceeded"}}' } },
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  ['Entity is too big', { status: 413 }, 'CONTEXT_WINDOW_EXCEEDED'],
  ['Workspace usage limit reached.', { type: 'provider.budget-limit', status: 429 }, 'QUOTA'],
  ['Your credit balance is too low', {}, 'QUOTA'],
  ['The model `x` does not exist', {}, 'MODEL_UNAVAILABLE'],
  ['FreeTierError', { type: 'provider.auth', status: 403 }, 'MODEL_UNAVAILABLE'],
  ['ECONNREFUSED', { type: 'provider.transport', status: undefined }, 'TRANSPORT'],
  ['upstream context window service unavailable', { type: 'provider.internal', status: 500 }, 'SERVER'],
  ['Context size has been exceeded.', { type: 'provider.internal', status: 500 }, 'CONTEXT_WINDOW_EXCEEDED'],
  ['Oops', { type: 'provider.internal', status: 500 }, 'SERVER'],
])('reads "%s" with %j as %s', (message, error, code) => {
  expect(explain(message, error)).toMatchObject({ code, message: expect.stringContaining(message) })
  expect(explain(message, error).blames).not.toBe('image')
})

it('quotes no refusal that may hold the key of a login', () => {
  const refused = (hasLogin) => explain('No luck', { type: 'provider.auth', status: 403 }, {}, hasLogin).message
  expect([refused(false), refused(true)]).toEqual([
    expect.stringContaining('(No luck)'),
    expect.stringContaining('(HTTP 403)'),
  ])
})

it('reads an overflow that comes as a finish reason', () => {
  const error = { type: 'provider.invalid-output', status: undefined }
  expect(explain('Unknown finish', error, { rawFinish: 'model_context_window_exceeded' }).code).toBe(
    'CONTEXT_WINDOW_EXCEEDED',
  )
})

it.each([
  'messages.0.content.1.image.source.base64: image exceeds 5 MB maximum',
  'Could not process image',
  'Invalid image data',
  'image input is not supported - hint: you may need to provide the mmproj',
  'This model does not support image input',
])('blames an image for "%s"', (message) => {
  expect(explain(message).blames).toBe('image')
})

it.each([
  ['Bad key AIzaSyD4x9Qk7Lm2Np5Rs8Tv1Wy3Zb6Ce0Fh2Jk here', 'Bad key <secret> here'],
  ['No credit on 0f8fad5b-d9cb-469f-a165-70867728950e', 'No credit on <secret>'],
  ['Got "Bearer my-own-key"', 'Got "Bearer <secret>"'],
  ['sk-or-v1-abcdefgh is suspended', '<secret> is suspended'],
  [
    'claude-sonnet-4-5-20250929 gave ServiceUnavailableException',
    'claude-sonnet-4-5-20250929 gave ServiceUnavailableException',
  ],
])('strikes from "%s" what could be the key of a login', (message, shown) => {
  expect(explain(message).message).toContain(`(${shown})`)
})
