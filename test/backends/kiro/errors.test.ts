import { expect, it } from 'vitest'
import { explainError, explainExit } from '../../../src/backends/kiro/errors.ts'

const v2 = (data, stderr = '') => explainError({ message: 'Internal error', data }, stderr).code

it.each([
  ['Prompt is too long', 'CONTEXT_WINDOW_EXCEEDED'],
  ['This message is too large to send', 'CONTEXT_WINDOW_EXCEEDED'],
  ["The model 'x' is not available", 'MODEL_UNAVAILABLE'],
  ['The bearer token included in the request is invalid', 'LOGIN_REQUIRED'],
  ["Throttled: you've reached your overage limit.", 'QUOTA'],
  ['Something new (request_id: 1a-403-401)', 'SERVER'],
])('reads "%s" as %s', (data, code) => {
  expect(v2(data)).toBe(code)
})

it('finds an expired login on stderr, but not in an old log line or behind a known cause', () => {
  expect([v2('Odd', 'ExpiredToken'), v2('Odd', '[INFO] status 403'), v2('dispatch failure', 'ExpiredToken')]).toEqual([
    'LOGIN_REQUIRED',
    'SERVER',
    'SERVER',
  ])
  expect(explainExit({ status: 'SIGKILL', stderr: 'status 403' }).code).toBe('TRANSPORT')
})
