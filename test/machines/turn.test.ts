import { describe, expect, it } from 'vitest'
import { LIMITS, result } from '../conversation/samples.ts'
import { after } from './rig.ts'
import { turn } from './subjects.ts'
import { checkTable } from './table.ts'

const spawn = (id) => `start ${id}(${id} bash 120000)`
const take = (id) => `${spawn(id)}; ${id}<-turn.offered`
const withdraw = (...ids) => ids.map((id) => `; ${id}<-turn.withdrew`).join('')
const cancelling = (...ids) => `cancelling; agent.cancel${withdraw(...ids)}`
const ended = (output, ...ids) => `ended${withdraw(...ids)}; output ${output}`
const parks = 'parked; a<-turn.parked; step.finish a'
const givesUp = 'cancelling; a<-turn.parked; step.finish a; agent.cancel; a<-turn.withdrew'
const answersA = 'a<-turn.answered a'

const streaming = {
  spoke: 'streaming; step.write hi',
  announcedA: 'streaming',
  announcedB: 'streaming',
  calledA: `settling; ${take('a')}`,
  calledB: `settling; ${take('b')}`,
  complete: ended('failed EMPTY_RESPONSE'),
  truncated: ended('truncated'),
  cancelled: ended('failed SERVER'),
  failed: ended('failed QUOTA'),
  aborted: cancelling(),
}

const afterSpeaking = {
  ...streaming,
  retracted: ended('failed spoke SERVER'),
  complete: 'ended; step.finish; output completed',
  truncated: ended('truncated spoke'),
  cancelled: ended('failed spoke SERVER'),
  failed: ended('failed spoke QUOTA'),
}

const withCallA = (state) => ({
  spoke: `${state}; step.write hi`,
  calledB: `settling; ${take('b')}`,
  droppedA: `${state}; a<-bridge.dropped`,
  expiredA: 'cancelling; step.finish a; agent.cancel',
  complete: ended('failed SERVER', 'a'),
  truncated: ended('truncated', 'a'),
  cancelled: ended('failed SERVER', 'a'),
  failed: ended('failed QUOTA', 'a'),
  aborted: cancelling('a'),
})

const parked = (...open) => ({
  spoke: 'parked',
  announcedB: 'parked',
  endedA: 'parked',
  failedA: cancelling(...open),
  lostA: cancelling(...open),
  droppedA: 'parked; a<-bridge.dropped',
  expiredA: cancelling(...open.slice(1)),
  retracted: cancelling(...open),
  complete: ended('expired', ...open),
  truncated: ended('expired', ...open),
  cancelled: ended('expired', ...open),
  failed: ended('failed QUOTA', ...open),
  diverged: cancelling(...open),
  aborted: cancelling(...open),
})

const PARKED = ['announcedA', 'calledA', 2]
const RESUMED = [...PARKED, 'resumedA']
const silence: [number, string] = [300_000, ended('failed TIMEOUT')]

checkTable(turn, {
  streaming: { given: [], on: streaming, after: silence, never: ['expiredA'] },
  'streaming, having spoken': {
    given: ['spoke'],
    on: afterSpeaking,
    after: [300_000, ended('failed spoke TIMEOUT')],
    never: ['expiredA'],
  },
  'streaming, just after an answer': {
    given: RESUMED,
    on: { ...streaming, failedA: cancelling(), lostA: cancelling(), droppedA: cancelling() },
    after: silence,
    never: ['expiredA'],
  },
  settling: {
    given: ['calledA'],
    on: { ...withCallA('settling'), announcedA: 'settled', announcedB: 'settled' },
    after: [400, parks],
    never: ['calledA'],
  },
  settled: {
    given: ['announcedA', 'calledA'],
    on: { ...withCallA('settled'), announcedB: 'settling', endedA: 'settling', failedA: givesUp, lostA: givesUp },
    after: [2, parks],
    never: ['calledA'],
  },
  parked: {
    given: PARKED,
    on: { ...parked('a'), calledB: `parked; ${spawn('b')}`, resumedA: `streaming; ${answersA}` },
    never: ['calledA'],
  },
  'parked, holding a late call': {
    given: [...PARKED, 'calledB'],
    on: { ...parked('a', 'b'), resumedA: `settling; ${answersA}; b<-turn.offered` },
    never: ['calledA', 'calledB'],
  },
  cancelling: {
    given: [...PARKED, 'diverged'],
    on: {
      calledA: 'cancelling; bridge.release a',
      calledB: 'cancelling; bridge.release b',
      complete: ended('diverged'),
      truncated: ended('diverged'),
      cancelled: ended('diverged'),
      failed: ended('diverged spoilt'),
    },
    after: [5000, ended('diverged spoilt')],
  },
})

const resumedB = { type: 'host.resumed', answers: [{ result: result('b'), followUps: [] }], limits: LIMITS }
const endedB = { type: 'agent.callEnded', id: 'B', how: 'failed' }
const SECOND_PARK = [...RESUMED, 'announcedB', 'calledB', 2]

describe('turn', () => {
  it.each([
    ['sends its prompt first', [], 'streaming; agent.prompt 1 new'],
    ['restarts the settle window at each call', ['calledA', 399, 'calledB', 399], 'settling'],
    [
      'ends the step with every call of the batch',
      ['calledA', 399, 'calledB', 400],
      'parked; a<-turn.parked; b<-turn.parked; step.finish a b',
    ],
    [
      'restarts the silence timer at each sign of life',
      [299_999, 'progressed', 299_999, 'spoke', 299_999],
      'streaming',
    ],
    ['counts an announcement once', ['announcedA', 'announcedA', 'calledA'], `settled; ${take('a')}`],
    ['stops waiting for a call that the agent rejects', ['announcedA', 'announcedB', 'calledA', endedB], 'settled'],
    [
      'takes a rejection that mentions a timeout for a rejection',
      ['announcedA', 'lostA', 'announcedB', 'calledB'],
      `settled; ${take('b')}`,
    ],
    [
      'stays parked when a call that never came is rejected',
      ['announcedA', 'announcedB', 'calledA', 400, endedB],
      'parked',
    ],
    [
      'keeps the session when such a call was rejected',
      ['announcedA', 'announcedB', 'calledA', 400, endedB, 'resumedA', 'droppedA', 'cancelled'],
      ended('expired'),
    ],
    ['ignores the drop of an earlier turn’s call', ['calledB', 'droppedA', 400, 'droppedA'], 'parked'],
    ['opens the next step with held text', [...PARKED, 'spoke', 'resumedA'], `streaming; ${answersA}; step.write hi`],
    [
      'counts held text as a reply',
      [...PARKED, 'spoke', 'resumedA', 'complete'],
      'ended; step.finish; output completed',
    ],
    ['writes held text once', [...PARKED, 'spoke', 'resumedA', 'calledB'], `settling; ${take('b')}`],
    [
      'does not count an earlier step’s text as a reply',
      ['spoke', ...RESUMED, 'complete'],
      ended('failed EMPTY_RESPONSE'),
    ],
    ['remembers that it spoke before a call', ['spoke', 'calledA', 'retracted'], ended('failed spoke SERVER', 'a')],
    [
      'matches a held call with its announcement',
      [...PARKED, 'announcedB', 'calledB', 'resumedA'],
      `settled; ${answersA}; b<-turn.offered`,
    ],
    [
      'takes new limits with each step',
      [...PARKED, { ...turn.events.resumedA, limits: { ...LIMITS, requestTimeoutMs: 9 } }, 9],
      ended('failed TIMEOUT'),
    ],
    [
      'fails a step in which the model spoke without its result',
      [...RESUMED, 'spoke', 'lostA'],
      ended('failed spoke TRANSPORT'),
    ],
    ['takes a delivered result for delivered', [...RESUMED, 'spoke', 'endedA'], 'streaming'],
    ['withdraws a repeat made for a lost result', [...RESUMED, 'calledB', 'droppedA'], cancelling('b')],
    [
      'does not take a late rejection for a lost result',
      ['announcedA', 'announcedB', 'calledA', 400, 'resumedA', endedB],
      'streaming',
    ],
  ])('%s', (_, moves, then) => {
    expect(after(turn, ...moves)).toBe(then)
  })

  it.each([
    ['Stop while streaming', ['aborted'], 'cancelled spoilt'],
    ['Stop while parked', [...PARKED, 'aborted'], 'cancelled'],
    ['Stop with a call held', [...PARKED, 'calledB', 'aborted'], 'cancelled spoilt'],
    ['Stop with text held', [...PARKED, 'spoke', 'aborted'], 'cancelled spoilt'],
    ['an expiry while settling', ['calledA', 'expiredA'], 'expired'],
    ['an expiry with a repeat held', [...PARKED, 'calledB', 'expiredA'], 'expired'],
    ['the agent giving up on a call', [...PARKED, 'failedA'], 'expired'],
    ['a timeout with more calls to come', ['announcedA', 'announcedB', 'calledA', 400, 'lostA'], 'expired'],
    ['giving up while settling', ['announcedA', 'calledA', 'failedA'], 'expired'],
    [
      'a cancel well after a split batch',
      [...PARKED, 'calledB', 'resumedA', 400, resumedB, 'calledA', 400, 'resumedA', 'calledB', 400, 'diverged'],
      'diverged',
    ],
    ['a retraction while parked', [...PARKED, 'retracted'], 'expired spoilt'],
    ['a lost result', [...RESUMED, 'lostA'], 'expired'],
    ['a result reported lost a step later', [...SECOND_PARK, 'lostA'], 'expired spoilt'],
    ['a result dropped a step later', [...SECOND_PARK, 'droppedA'], 'expired spoilt'],
    ['a cancel in the second round', [...SECOND_PARK, 'diverged'], 'diverged'],
    [
      'a cancel when a held call split the batch',
      [...PARKED, 'calledB', 'resumedA', 400, 'diverged'],
      'diverged spoilt',
    ],
    [
      'a cancel when a call was still owed',
      ['announcedA', 'announcedB', 'calledA', 400, 'resumedA', 'calledB', 2, 'diverged'],
      'diverged spoilt',
    ],
    [
      'a result lost from a split batch',
      [...PARKED, 'calledB', 'resumedA', 400, resumedB, { type: 'bridge.dropped', id: 'b' }],
      'expired spoilt',
    ],
  ])('says how it ended after %s', (_, moves, output) => {
    expect(after(turn, ...moves, 'cancelled')).toBe(ended(output))
  })
})
