import { expect, it } from 'vitest'
import { Fault, failureOf } from '../../src/conversation/failure.ts'

it('keeps a fault’s code, in both of the places where DSH looks', () => {
  const fault = new Fault('RATE_LIMIT', 'Wait.', { retryAfterMs: 5 })
  expect([fault.code, failureOf(fault)]).toEqual([
    'RATE_LIMIT',
    { code: 'RATE_LIMIT', message: 'Wait.', retryAfterMs: 5 },
  ])
})

it.each([new TypeError('oops'), 'oops'])('reports anything else as our own bug: %s', (thrown) => {
  expect(failureOf(thrown)).toEqual({
    code: 'INTERNAL',
    message: expect.stringMatching(/failed: oops\..*\/agents trace/),
  })
})
