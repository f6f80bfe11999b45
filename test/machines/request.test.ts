import { expect, it } from 'vitest'
import { after } from './rig.ts'
import { request } from './subjects.ts'
import { checkTable } from './table.ts'

const failed = (code) => `failed; step.fail ${code}`
const replaced = (code) => `failed; gateway<-server.replace; step.fail ${code}`

const anywhere = {
  aborted: 'cancelled; step.fail ABORTED',
  closed: failed('TRANSPORT'),
  serverFailed: failed('CLI_NOT_FOUND'),
  failed: failed('QUOTA 3 tokens'),
}

const streaming = {
  ...anywhere,
  spoke: 'streaming; step.write hi',
  stop: failed('EMPTY_RESPONSE 3 tokens'),
  calls: 'finished; step.finish a tool-calls 3 tokens',
  cutOff: 'finished; step.finish max-tokens 3 tokens',
  disconnected: 'disconnected',
}

const STREAMING = ['admitted', 'accepted']

const queued = 'queued; gateway<-server.ask'
const QUEUED = ['chatAsked', 'chatAnswered']

// A title passes through every state.
checkTable(request(undefined, true), {
  expectingChat: { given: [], on: { ...anywhere, chatAsked: 'behindChat' }, after: [1000, queued] },
  behindChat: { given: ['chatAsked'], on: { ...anywhere, chatAnswered: queued } },
  queued: {
    given: QUEUED,
    on: { ...anywhere, admitted: 'sending; gateway<-gateway.send', retired: queued },
  },
  sending: {
    given: [...QUEUED, 'admitted'],
    on: { ...anywhere, accepted: 'streaming', disconnected: 'disconnected' },
    after: [30_000, replaced('TIMEOUT')],
  },
  streaming: { given: [...QUEUED, ...STREAMING], on: streaming, after: [300_000, failed('TIMEOUT')] },
  'streaming, having spoken': {
    given: [...QUEUED, ...STREAMING, 'spoke'],
    on: { ...streaming, stop: 'finished; step.finish stop 3 tokens' },
    after: [300_000, failed('TIMEOUT')],
  },
  disconnected: { given: [...QUEUED, ...STREAMING, 'disconnected'], on: anywhere, after: [500, replaced('TRANSPORT')] },
})

it('asks the server at once, unless it is a title', () => {
  expect([after(request()), after(request(undefined, true))]).toEqual([queued, 'expectingChat'])
})

it('restarts the silence timer at each sign of life', () => {
  expect(after(request(), ...STREAMING, 299_999, 'progressed', 299_999, 'spoke', 299_999)).toBe('streaming')
})

it('lets keep-alives alone hold a step for four times the timeout, counted from the last progress', () => {
  const keptAlive = (times) => Array.from({ length: times }, () => [200_000, 'keptAlive']).flat()
  expect(after(request(), ...STREAMING, ...keptAlive(5), 199_999)).toBe('streaming')
  expect(after(request(), ...STREAMING, ...keptAlive(5), 200_000)).toBe(failed('TIMEOUT'))
  for (const progress of ['progressed', 'spoke']) {
    expect(after(request(), ...STREAMING, ...keptAlive(5), progress, ...keptAlive(5), 199_999)).toBe('streaming')
  }
  expect(after(request(2 ** 31 - 1), ...STREAMING, 2 ** 30, 'keptAlive', 2 ** 30 - 1)).toBe(failed('TIMEOUT'))
})

it('waits no longer than requestTimeoutMs for the server to take it', () => {
  expect(after(request(700), 'admitted', 700)).toBe(replaced('TIMEOUT'))
})
