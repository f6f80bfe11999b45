import { expect, it } from 'vitest'
import { explainError, explainExit } from '../../../src/backends/kiro/errors.ts'

const v2 = (data, stderr = '') => explainError({ message: 'Internal error', data }, stderr).code

it.each([
  ['Prompt is too long', 'CONTEXT_WINDOW_EXCEEDED'],
  ['This message is too large to send', 'CONTEXT_WINDOW_EXCEEDED'],
  ["The model 'x' is not available", 'MODEL_UNAVAILABLE'],
  ['The bearer token included in the request is invalid', 'LOGIN_REQUIRED'],
  ["Throttled: you've reached your overage limit.", 'QUOTA'],
  ['Something new (request_id: 1a-403-401)', 'PROVIDER_FAILED'],
  ['error sending request: connection reset by peer', 'SERVER'],
  ['HTTP 503', 'SERVER'],
  [{ message: 'Input is too long' }, 'CONTEXT_WINDOW_EXCEEDED'],
  ['ErrorMetadata { code: Some("ThrottlingException") }', 'RATE_LIMIT'],
  ['ValidationException: fix the request and try again', 'PROVIDER_FAILED'],
  ['Cannot parse "THINKING_SIGNATURE_INVALID"', 'PROVIDER_FAILED'],
  ['tools.3.custom.input_schema: does not support oneOf', 'INVALID_REQUEST'],
  ['{"__type":"X","message":"The monthly usage limit has been reached"}', 'QUOTA'],
  ['ThrottlingError { message: Some("Too many requests") }', 'RATE_LIMIT'],
  ["You've hit a snag, and you're throttled", 'RATE_LIMIT'],
  ['Cannot parse "why is my prompt is too long"', 'PROVIDER_FAILED'],
  ["Unknown field 'not logged in' in the call", 'PROVIDER_FAILED'],
  ['{"message":"Bad value \\"monthly limit\\"","input":"throttled"}', 'PROVIDER_FAILED'],
])('reads "%s" as %s', (data, code) => {
  expect(v2(data)).toBe(code)
})

it('finds an expired login on stderr, but not in an old log line or behind a known cause', () => {
  expect([v2('Odd', 'ExpiredToken'), v2('Odd', '[INFO] status 403'), v2('dispatch failure', 'ExpiredToken')]).toEqual([
    'LOGIN_REQUIRED',
    'PROVIDER_FAILED',
    'SERVER',
  ])
  expect(v2('Odd', 'MCP server github: HTTP 403 Forbidden')).toBe('PROVIDER_FAILED')
  expect(explainExit({ status: 'SIGKILL', stderr: 'status 403' }).code).toBe('TRANSPORT')
})

it.each([
  ...[
    'SignInRequired',
    'TokenExpired',
    'TokenInvalid',
    'AuthRefreshFailed',
    'CredentialAbsent',
    'ModelRegistryUnauthenticated',
  ].map((type) => [type, 'LOGIN_REQUIRED']),
  ...['TemporarilySuspended', 'AccountNotSupported', 'SeatUnavailable'].map((type) => [type, 'ACCOUNT_UNAVAILABLE']),
  ['UnsupportedClientVersion', 'UNSUPPORTED'],
  ['InvalidToolFormat', 'INVALID_REQUEST'],
  ['ContextWindowExceeded', 'CONTEXT_WINDOW_EXCEEDED'],
  ['ModelRefusal', 'REFUSED'],
])('goes by the type %sError before the words', (type, code) => {
  expect(explainError({ message: 'Too many requests', data: { errorType: `${type}Error` } }, '').code).toBe(code)
})

it('never has a client error retried, whatever its words', () => {
  const codes = ['CLIENT_ERROR', 'TRANSIENT'].map(
    (retryErrorType) =>
      explainError({ message: 'It timed out', data: { errorType: 'NewError', retryErrorType } }, '').code,
  )
  expect(codes).toEqual(['INVALID_REQUEST', 'TIMEOUT'])
})

it('gives the details of an internal error', () => {
  expect(explainError({ message: 'Internal error', data: { details: 'Input is too long' } }, '')).toMatchObject({
    code: 'CONTEXT_WINDOW_EXCEEDED',
    message: expect.stringContaining('Input is too long'),
  })
})

it('retries an error of an unknown type only if Kiro says that it is temporary', () => {
  const codeOf = (retryErrorType) =>
    explainError({ message: 'Odd', data: { errorType: 'NewError', retryErrorType } }, '').code
  expect(['TRANSIENT', 'SERVER_ERROR', 'THROTTLING', undefined].map(codeOf)).toEqual([
    'SERVER',
    'SERVER',
    'RATE_LIMIT',
    'PROVIDER_FAILED',
  ])
})
