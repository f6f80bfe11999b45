import { expect, it } from 'vitest'
import { after, rig } from './rig.ts'
import { catalog } from './subjects.ts'
import { checkTable } from './table.ts'

const answering = (state, ...ids) => [state, ...ids.map((id) => `catalog.answered ${id}`)].join('; ')
const loading = 'loading; start load(m)'

/** With nobody waiting. */
const atRest = {
  readR: 'preparing',
  renewN: 'preparing',
  loadA: loading,
  loadB: loading,
  outdated: 'closed',
  closed: 'closed',
}

/** While the list is fetched for the reader `r`. */
const fetching = (state) => ({
  renewN: state,
  loadA: state,
  loadB: state,
  leftR: state,
  outdated: state,
  closed: answering('closed', 'r'),
  answered: answering('ready', 'r'),
  failed: answering('failed', 'r'),
})

checkTable(catalog(), {
  stale: { given: [], on: { ...atRest, used: 'preparing' } },
  preparing: { given: ['readR'], on: { ...fetching('preparing'), asked: 'asking' }, never: ['readR'] },
  asking: {
    given: ['readR', 'asked'],
    on: fetching('asking'),
    after: [5000, 'failed; catalog.timedOut; catalog.answered r'],
    never: ['readR'],
  },
  loading: {
    given: ['loadA'],
    on: {
      readR: 'loading',
      renewN: 'loading',
      loadB: 'loading',
      leftA: 'preparing',
      outdated: 'loading',
      closed: answering('closed', 'a'),
      loaded: 'preparing; start fetch(m)',
      failed: 'preparing',
    },
    after: [300_000, 'preparing'],
    never: ['loadA'],
  },
  ready: { given: ['readR', 'answered'], on: atRest, after: [60_000, 'stale'] },
  failed: { given: ['readR', 'failed'], on: atRest, after: [10_000, 'stale'] },
})

const loadOther = { type: 'reader.asked', id: 'o', wantsNew: true, loads: 'other' }

it.each([
  ['lets a reader join a fetch that is under way', ['used', 'readR', 'answered'], answering('ready', 'r')],
  ['fetches again for one who wants a new list', ['readR', 'renewN', 'answered'], answering('preparing', 'r')],
  ['answers that one with the second fetch', ['readR', 'renewN', 'failed', 'answered'], answering('ready', 'n')],
  ['does not answer a reader who has left', ['readR', 'leftR', 'answered'], 'ready'],
  ['does not load for a reader who has left', ['readR', 'loadA', 'leftA', 'answered'], answering('ready', 'r')],
  ['loads a model once for all who want it', ['loadA', 'loadB', 'loaded', 'answered'], answering('ready', 'a', 'b')],
  [
    'loads one model at a time, and lists after each',
    ['loadA', loadOther, 'loaded', 'answered'],
    'loading; catalog.answered a; start load(other)',
  ],
  [
    'keeps apart the models of those who queue',
    ['readR', 'loadA', loadOther, 'loadB', 'answered', 'loaded', 'answered'],
    'loading; catalog.answered a; catalog.answered b; start load(other)',
  ],
  ['does not tell a later fetch of an earlier load', ['loadA', 'loaded', 'answered', 'renewN'], 'preparing'],
  ['ends with the last reader of outdated settings', ['readR', 'outdated', 'answered'], answering('closed', 'r')],
  ['keeps a reader who queued under those settings', ['readR', 'renewN', 'outdated', 'leftR'], 'preparing'],
  ['answers those in the queue when it is closed', ['readR', 'renewN', 'closed'], answering('closed', 'r', 'n')],
])('%s', (_, moves, then) => {
  expect(after(catalog(), ...moves)).toBe(then)
})

it('begins with a stored list for as long as that is fresh, however long that is', () => {
  expect([after(catalog(700), 699), after(catalog(700), 700)]).toEqual(['ready', 'stale'])
  expect([after(catalog(2 ** 40), 2 ** 31 - 2), after(catalog(2 ** 40), 2 ** 31 - 1)]).toEqual(['ready', 'stale'])
})

it('does not take a list for fresh after a later fetch has failed', () => {
  expect(after(catalog(60_000), 'renewN', 'failed', 10_000)).toBe('stale')
})

it('holds the failure of the last fetch, and of no earlier one', () => {
  const running = rig(catalog())
  const codes = [['readR', 'failed'], ['readR', 'asked', 5000], ['readR', 'answered'], ['closed']].map((moves) => {
    for (const move of moves) running.play(move)
    return running.snapshot().context.failure?.code
  })
  expect(codes).toEqual(['QUOTA', 'TIMEOUT', undefined, 'TRANSPORT'])
})
