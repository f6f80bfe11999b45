import { expect, it } from 'vitest'
import { Fault, describeError, failureOf } from '../../src/conversation/failure.ts'
import { inEnglish } from '../../src/messages/text.ts'
import { worded } from '../support/english.ts'

it('keeps a fault’s code, in both of the places where DSH looks', () => {
  const fault = new Fault('RATE_LIMIT', 'Wait.', { retryAfterMs: 5 })
  expect([fault.code, failureOf(fault)]).toEqual([
    'RATE_LIMIT',
    { code: 'RATE_LIMIT', message: 'Wait.', retryAfterMs: 5 },
  ])
})

it.each([new TypeError('oops'), 'oops'])('reports anything else as our own bug: %s', (thrown) => {
  expect(worded(failureOf(thrown))).toEqual({
    code: 'INTERNAL',
    message: expect.stringMatching(/failed: oops\..*\/agents trace/),
  })
})

const systemError = (code) => Object.assign(new Error('cannot write'), { code })

it.each(['ENOSPC', 'EDQUOT'])('names a full disk, in a step and on the command line: %s', (code) => {
  const message = expect.stringMatching(/is full \(cannot write\)\. Free some space/)
  expect([worded(failureOf(systemError(code))), inEnglish(describeError(systemError(code)))]).toEqual([
    { code: 'DISK_FULL', message },
    message,
  ])
})

it.each([systemError('EACCES'), new Error('cannot write'), 'cannot write'])(
  'takes no other error for a full disk: %s',
  (thrown) => {
    expect([failureOf(thrown).code, describeError(thrown)]).toEqual(['INTERNAL', 'cannot write'])
  },
)
