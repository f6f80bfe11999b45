import { expect, it } from 'vitest'
import { explainFailure } from '../../../src/backends/opencode/request/failure.ts'
import { worded } from '../../support/english.ts'

const QUESTION = 'Why do I get: prompt is too long?'

const explain = (message, error = {}, more = {}, hasLogin = false) =>
  worded(
    explainFailure(
      { type: 'failed', error: { type: 'provider.invalid-request', status: 400, message, ...error }, ...more },
      { known: [], hasLogin, advice: '' },
      [QUESTION, 'too long', 'Context size has been exceeded.', ''],
    ),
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
    { response: { body: '{"error":{"metadata":{"raw":"context_length_exceeded"}}}' } },
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  ['Entity is too big', { status: 413 }, 'CONTEXT_WINDOW_EXCEEDED'],
  ['Workspace usage limit reached.', { type: 'provider.budget-limit', status: 429 }, 'QUOTA'],
  ['Your credit balance is too low', {}, 'QUOTA'],
  ['The model `x` does not exist', {}, 'MODEL_UNAVAILABLE'],
  [
    'No',
    { type: 'provider.auth', status: 403, response: { body: '{"error":{"type":"FreeTierError"}}' } },
    'MODEL_UNAVAILABLE',
  ],
  ['ECONNREFUSED', { type: 'provider.transport', status: undefined }, 'TRANSPORT'],
  ['upstream context window service unavailable', { type: 'provider.internal', status: 500 }, 'SERVER'],
  ['Context size has been exceeded.', { type: 'provider.internal', status: 500 }, 'CONTEXT_WINDOW_EXCEEDED'],
  ['Oops', { type: 'provider.internal', status: 500 }, 'SERVER'],
])('reads "%s" with %j as %s', (message, error, code) => {
  expect(explain(message, error)).toMatchObject({ code, message: expect.stringContaining(message) })
  expect(explain(message, error).blames).not.toBe('image')
})

/** OpenCode's own verdict is wrong on purpose, since it too searches what a body quotes. */
function explainBody(status, body) {
  const text = typeof body === 'string' ? body : JSON.stringify(body)
  return explain(text, { type: 'provider.rate-limit', status, response: { body: text } })
}

const said = (message, more = {}) => ({ error: { message, ...more } })

const TRIGGERS = [
  'the prompt is too long for the context window',
  'CONTEXT_WINDOW_EXCEEDED',
  'rate limit: too many requests',
  'insufficient balance, exceeded your current quota',
  'invalid api key',
  'could not process image',
  'the model was not found',
  'content policy',
  '{"error":{"code":"context_length_exceeded","message":"maximum context length is 10 tokens"}}',
  `it's "odd' that the prompt is too long`,
]

it.each<[string, number, (text: string) => unknown, string]>([
  [
    'an echo of the request',
    400,
    (content) => ({ ...said('Bad field'), request: { messages: [{ content }] } }),
    'INVALID_REQUEST',
  ],
  [
    'FastAPI’s input',
    422,
    (input) => ({ detail: [{ type: 'missing', msg: 'Field required', input }] }),
    'INVALID_REQUEST',
  ],
  [
    'JSON in the message',
    400,
    (content) => said(`Bad request: ${JSON.stringify({ messages: [{ content }] })}`),
    'INVALID_REQUEST',
  ],
  ['a plain body', 400, (content) => `Cannot parse ${JSON.stringify({ content })}`, 'INVALID_REQUEST'],
  [
    'pydantic’s input_value',
    400,
    (text) => said(`1 validation error [type=x, input_value='${text}']`),
    'INVALID_REQUEST',
  ],
  [
    'Groq’s failed_generation',
    400,
    (text) => said('Failed to call a function', { failed_generation: text }),
    'INVALID_REQUEST',
  ],
  ['llama.cpp’s unparsed output', 500, (text) => said(`Failed to parse input at pos 0: ${text}`), 'SERVER'],
  ['Ollama’s raw call', 500, (text) => said(`error parsing tool call: raw='${text}', err=bad`), 'SERVER'],
  ['a gateway’s copy of that', 500, (text) => said(`Upstream: ${JSON.stringify(said(`raw='${text}'`))}`), 'SERVER'],
])('lets nothing in %s choose the code', (_, status, bodyWith, code) => {
  const verdicts = TRIGGERS.map((text) => explainBody(status, bodyWith(text)))
  expect(verdicts.map((failure) => [failure.code, failure.blames === 'image'])).toEqual(
    TRIGGERS.map(() => [code, false]),
  )
})

const gemini = (...details) => [
  said('You exceeded your current quota', { code: 429, status: 'RESOURCE_EXHAUSTED', details }),
]

it.each<[number | undefined, unknown, string, RegExp?]>([
  [400, `Could not handle ${QUESTION}`, 'INVALID_REQUEST'],
  [400, 'Unknown field near: How big is your context window?', 'INVALID_REQUEST'],
  [400, said("Invalid schema for function 'context_length_exceeded'"), 'INVALID_REQUEST'],
  [400, { error: 'Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)' }, 'CONTEXT_WINDOW_EXCEEDED'],
  [
    400,
    said(`litellm.BadRequestError: Anthropic - b'{"type":"error","error":{"message":"prompt is too long"}}'`),
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  [
    400,
    said(`Error code: 400 - {'error': {'message': "This model's maximum context length is 8192 tokens"}}`),
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  [
    400,
    said('Provider returned error', { metadata: { raw: JSON.stringify(said('prompt is too long')) } }),
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  [400, said('请求过长', { code: 'context_length_exceeded' }), 'CONTEXT_WINDOW_EXCEEDED'],
  [400, said('Invalid `signature` in `thinking` block'), 'INVALID_REQUEST', /another key or account/],
  [400, said("Unsupported parameter: 'temperature' is not supported"), 'UNSUPPORTED', /temperature: false/],
  [400, [said('API key not valid', { details: [{ reason: 'API_KEY_INVALID' }] })], 'LOGIN_REQUIRED'],
  [400, [said('User location is not supported for the API use.')], 'ACCOUNT_UNAVAILABLE'],
  [429, gemini({ retryDelay: '7s' }), 'RATE_LIMIT'],
  [429, gemini({ retryDelay: '7s' }, { violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }), 'QUOTA'],
  [429, said('You exceeded your current quota', { code: 'insufficient_quota' }), 'QUOTA'],
  [429, said('Request too large for the model: tokens per min'), 'RATE_LIMIT'],
  [403, said('用户额度不足'), 'QUOTA'],
  [403, said('Your key has been disabled'), 'LOGIN_REQUIRED'],
  [403, '<html>Blocked</html>', 'ACCOUNT_UNAVAILABLE'],
  [404, '404 page not found', 'INVALID_CONFIG'],
  [404, { detail: 'Not Found' }, 'INVALID_CONFIG'],
  [404, said("model 'x' not found"), 'MODEL_UNAVAILABLE'],
  [404, said('This one has been retired'), 'MODEL_UNAVAILABLE'],
  [400, said('Reached context length of 4096 tokens, but this model does not support that'), 'CONTEXT_WINDOW_EXCEEDED'],
  [
    400,
    said(String.raw`Vertex - b'{\n "error": {\n "message": "The input token count exceeds the maximum",\n}}'`),
    'CONTEXT_WINDOW_EXCEEDED',
  ],
  [400, { errors: [{ message: 'It exceeded this model context window limit' }] }, 'CONTEXT_WINDOW_EXCEEDED'],
  [400, said('You have reached your specified API usage limits'), 'QUOTA'],
  [400, said('invalid temperature: only 1 is allowed'), 'UNSUPPORTED'],
  [403, said('Missing scopes', { code: 'insufficient_permissions' }), 'ACCOUNT_UNAVAILABLE'],
  [403, said('Key limit exceeded'), 'QUOTA'],
  [404, said('Resource not found'), 'INVALID_CONFIG'],
  [413, said('Request too large: tokens per minute', { code: 'rate_limit_exceeded' }), 'RATE_LIMIT'],
  [429, said('Rate limit exceeded: free-models-per-day'), 'QUOTA'],
  [500, said('tools param requires --jinja flag'), 'INVALID_CONFIG'],
  [undefined, said('Request timed out'), 'TIMEOUT'],
  [undefined, said('Network connection lost.'), 'SERVER'],
  [418, said('Something new'), 'INVALID_REQUEST'],
  [502, '<html>Bad gateway</html>', 'SERVER'],
  [504, '', 'TIMEOUT'],
  [undefined, said('Something new'), 'PROVIDER_FAILED'],
  [undefined, said('Something new', { code: 502 }), 'SERVER'],
  [undefined, { type: 'error', ...said('Something new', { type: 'overloaded_error' }) }, 'SERVER'],
  [undefined, { type: 'error', ...said('Something new', { type: 'invalid_request_error' }) }, 'PROVIDER_FAILED'],
])('reads HTTP %s with the body %j as %s', (status, body, code, message = /./) => {
  expect(explainBody(status, body)).toMatchObject({ code, message: expect.stringMatching(message) })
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
