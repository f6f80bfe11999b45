import { describe, expect, it } from 'vitest'
import { LIMITS, result } from '../conversation/samples.ts'
import { after } from './rig.ts'
import { turn } from './subjects.ts'
import { checkTable } from './table.ts'

const spawn = (id) => `start ${id}(${id} bash 120000)`
const take = (id) => `${spawn(id)}; ${id}<-turn.offered`
const withdraw = (...ids) => ids.map((id) => `; ${id}<-turn.withdrew`).join('')
const cancelling = 'holding; agent.cancel'
const ended = (output, ...ids) => `${output.split(' ')[0]}${withdraw(...ids)}; output ${output}`
const parks = 'parked; a<-turn.parked; step.finish a'
const givesUp = 'holding; a<-turn.parked; step.finish a; agent.cancel'
const answersA = 'a<-turn.answered a'

const overflows = ended('failed CONTEXT_WINDOW_EXCEEDED')

const streaming = {
  split: 'sending',
  stuck: 'streaming',
  compacted: overflows,
  spoke: 'streaming; step.write hi',
  announcedA: 'streaming',
  announcedB: 'streaming',
  calledA: `settling; ${take('a')}`,
  calledB: `settling; ${take('b')}`,
  complete: ended('failed EMPTY_RESPONSE'),
  truncated: ended('truncated'),
  cancelled: ended('failed SERVER'),
  failed: ended('failed QUOTA'),
  aborted: cancelling,
}

const afterSpeaking = {
  ...streaming,
  progressed: 'streaming',
  compacted: 'holding; step.finish; agent.cancel',
  retracted: ended('failed spoke SERVER'),
  complete: 'completed; step.finish; output completed',
  truncated: ended('truncated spoke'),
  cancelled: ended('failed spoke SERVER'),
  failed: ended('failed spoke QUOTA'),
}

const withCallA = {
  split: 'sending',
  stuck: 'settling',
  compacted: givesUp,
  spoke: 'settling; step.write hi',
  calledB: `settling; ${take('b')}`,
  droppedA: 'settling; a<-bridge.dropped',
  expiredA: givesUp,
  complete: ended('failed SERVER', 'a'),
  truncated: ended('truncated', 'a'),
  cancelled: ended('failed SERVER', 'a'),
  failed: ended('failed QUOTA', 'a'),
  aborted: cancelling,
}

const parked = (...open) => ({
  spoke: 'parked',
  announcedB: 'parked',
  endedA: 'parked',
  failedA: cancelling,
  lostA: cancelling,
  droppedA: 'parked; a<-bridge.dropped',
  expiredA: cancelling,
  retracted: cancelling,
  complete: ended('expired', ...open),
  truncated: ended('expired', ...open),
  cancelled: ended('expired', ...open),
  failed: ended('failed QUOTA', ...open),
  diverged: cancelling,
  aborted: cancelling,
})

const promptEnds = (...open) => ({
  complete: ended('diverged', ...open),
  truncated: ended('diverged', ...open),
  cancelled: ended('diverged', ...open),
  failed: ended('diverged stale', ...open),
})

const preloading = (state) => ({
  calledA: `${state}; bridge.release a early`,
  calledB: `${state}; bridge.release b early`,
  announcedA: state,
  announcedB: state,
  stuck: state,
  compacted: overflows,
  failed: ended('failed QUOTA'),
  aborted: ended('cancelled stale'),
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
    on: { ...streaming, failedA: cancelling, lostA: cancelling, droppedA: cancelling },
    after: silence,
    never: ['expiredA'],
  },
  settling: {
    given: ['calledA'],
    on: { ...withCallA, announcedA: 'settling', announcedB: 'settling' },
    after: [400, parks],
    never: ['calledA'],
  },
  'settling, with every announced call at the bridge': {
    given: ['announcedA', 'calledA'],
    on: { ...withCallA, announcedB: 'settling', endedA: 'settling', failedA: givesUp, lostA: givesUp },
    after: [2, parks],
    never: ['calledA'],
  },
  'preloading, with a part sent': {
    given: ['split'],
    on: { ...preloading('sending'), complete: 'pausing', truncated: 'pausing', cancelled: ended('failed SERVER') },
    after: silence,
  },
  'preloading, between parts': {
    given: ['split', 'complete'],
    on: preloading('pausing'),
    after: [50, 'streaming; agent.sendNextPart'],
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
  'cancelling, with the calls held': {
    given: [...PARKED, 'diverged'],
    on: { ...promptEnds('a'), calledB: `holding; ${spawn('b')}` },
    after: [500, 'releasing; a<-turn.withdrew'],
    never: ['calledA'],
  },
  'cancelling, with the calls released': {
    given: [...PARKED, 'diverged', 500],
    on: { ...promptEnds(), calledA: 'releasing; bridge.release a', calledB: 'releasing; bridge.release b' },
    after: [4500, ended('diverged stale')],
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
    ['has the agent replaced once it has compacted', ['spoke', 'compacted', 'cancelled'], ended('compacted stale')],
    ...[['progressed'], ['announcedA'], [{ type: 'agent.spoke', output: { kind: 'reasoning', text: 'hm' } }]].map(
      (moves): any => [
        `does not take text for a whole reply when more follows it: ${JSON.stringify(moves)}`,
        ['spoke', ...moves, 'compacted'],
        ended('failed spoke CONTEXT_WINDOW_EXCEEDED'),
      ],
    ),
    [
      'does not take an earlier step’s text for a whole reply',
      ['calledA', 'spoke', 400, 'resumedA', 'compacted'],
      overflows,
    ],
    ['counts an announcement once', ['announcedA', 'announcedA', 'calledA', 2], parks],
    ['stops waiting for a call that the agent rejects', ['announcedA', 'announcedB', 'calledA', endedB, 2], parks],
    [
      'takes a rejection that mentions a timeout for a rejection',
      ['announcedA', 'lostA', 'announcedB', 'calledB', 2],
      'parked; b<-turn.parked; step.finish b',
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
      'completed; step.finish; output completed',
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
      [...PARKED, 'announcedB', 'calledB', 'resumedA', 2],
      'parked; b<-turn.parked; step.finish b',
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
    [
      'withdraws a repeat made for a lost result',
      [...RESUMED, 'calledB', 'droppedA', 500],
      'releasing; b<-turn.withdrew',
    ],
    [
      'releases a call that came while cancelling, and never offers it',
      ['aborted', 'calledA', 'cancelled'],
      ended('cancelled stale', 'a'),
    ],
    [
      'restarts the settle window at each sign of life',
      ['calledA', 399, 'progressed', 399, 'spoke', 399, 'announcedA', 1, 'announcedB', 399, 'endedA', 1],
      'settling',
    ],
    [
      'restarts the silence timer at a call that the agent rejects',
      [299_999, 'announcedA', 299_999, 'failedA', 299_999],
      'streaming',
    ],
    [
      'does not take a late rejection for a lost result',
      ['announcedA', 'announcedB', 'calledA', 400, 'resumedA', endedB],
      'streaming',
    ],
  ])('%s', (_, moves, then) => {
    expect(after(turn, ...moves)).toBe(then)
  })

  it.each([
    ['Stop while streaming', ['aborted'], 'cancelled stale'],
    ['Stop while parked', [...PARKED, 'aborted'], 'cancelled'],
    ['Stop with a call held', [...PARKED, 'calledB', 'aborted'], 'cancelled stale'],
    ['Stop with text held', [...PARKED, 'spoke', 'aborted'], 'cancelled stale'],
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
    ['a retraction while parked', [...PARKED, 'retracted'], 'expired stale'],
    ['a lost result', [...RESUMED, 'lostA'], 'expired'],
    ['a result reported lost a step later', [...SECOND_PARK, 'lostA'], 'expired stale'],
    ['a result dropped a step later', [...SECOND_PARK, 'droppedA'], 'expired stale'],
    ['a cancel in the second round', [...SECOND_PARK, 'diverged'], 'diverged'],
    [
      'a cancel when a held call split the batch',
      [...PARKED, 'calledB', 'resumedA', 400, 'diverged'],
      'diverged stale',
    ],
    [
      'a cancel when a call was still owed',
      ['announcedA', 'announcedB', 'calledA', 400, 'resumedA', 'calledB', 2, 'diverged'],
      'diverged stale',
    ],
    [
      'a result lost from a split batch',
      [...PARKED, 'calledB', 'resumedA', 400, resumedB, { type: 'bridge.dropped', id: 'b' }],
      'expired stale',
    ],
  ])('says how it ended after %s', (_, moves, output) => {
    expect(after(turn, ...moves, 500, 'cancelled')).toBe(ended(output))
  })
})

describe('rounds that DSH does not see', () => {
  const round = ['announcedA', 'announcedB', 'calledA', 'calledB', 'failedA', { type: 'agent.callEnded', id: 'B' }]
  const refused = 'sending; bridge.release a early'
  const stopped = ended('failed INVALID_REQUEST')

  it.each([
    ['allows two of Kiro’s questions in a step', ['stuck', 'stuck'], 'streaming'],
    ['stops at the third', ['stuck', 'stuck', 'stuck'], stopped],
    ['counts them anew in each step', ['stuck', 'stuck', ...RESUMED, 'stuck', 'stuck'], 'streaming'],
    ['counts parallel calls in a part as one round', ['split', ...round, 'announcedA', 'calledB', 'calledA'], refused],
    ['stops at the third round', ['split', ...round, ...round, 'announcedA'], stopped],
    ['allows eight calls that are not announced', ['split', ...Array(8).fill('calledA')], refused],
    ['counts Kiro’s question in a part too', ['split', 'stuck', 'stuck', 'stuck'], stopped],
    ['stops at the ninth', ['split', ...Array(9).fill('calledA')], stopped],
    ['waits anew at a sign of life', ['split', 299_999, 'progressed', 299_999], 'sending'],
    ['does not count the end of another call', ['split', ...round, 'announcedB', 'endedA', 'calledA'], refused],
    ['counts anew in each part', ['split', ...round, ...round, 'complete', 50, 'split', 'calledA'], refused],
    ['forgets a part’s announcements', ['split', 'announcedB', 'complete', 50, 'announcedA', 'calledA', 2], parks],
  ])('%s', (_, moves, then) => {
    expect(after(turn, ...moves)).toBe(then)
  })
})
