import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { z } from 'zod'
import { freshMsOf, readStoredList, renewed } from '../../src/backends/stored-list.ts'
import { scratchFolder } from '../support/paths.ts'

const HOUR = 3_600_000

/** The models after each fetch, and how long that list is fresh. */
function afterFetches(...fetches: [at: number, ids: string][]) {
  let list
  return fetches.map(([fetchedAt, ids]) => {
    list = renewed(list, { setup: '', fetchedAt, models: ids.split('').map((id) => ({ id })) as never })
    return [list.models.map(({ id }) => id).join(''), freshMsOf(list, HOUR, fetchedAt)]
  })
}

it.each(['', 'a'])('keeps the last good list through "%s", and asks again soon', (lacking) => {
  expect(afterFetches([0, 'ab'], [HOUR, lacking], [HOUR + 10_000, 'abcc'])).toEqual([
    ['ab', HOUR],
    ['ab', 10_000],
    ['abc', HOUR],
  ])
})

it('drops a model that stays away for five minutes', () => {
  const lists = afterFetches([0, 'ab'], [HOUR, 'a'], [HOUR + 299_999, 'a'], [HOUR + 300_000, 'a'])
  expect(lists.map(([ids]) => ids)).toEqual(['ab', 'ab', 'ab', 'a'])
})

it('counts freshness from the fetch', () => {
  const list = { setup: '', fetchedAt: 1000, models: [] }
  expect([1500, 9000].map((now) => freshMsOf(list, 2000, now))).toEqual([1500, 0])
})

it('reads a stored list only under the settings that it was fetched with', () => {
  const folder = scratchFolder()
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [file, list] = [join(folder, 'list.json'), { setup: 'old', fetchedAt: 1, models: ['a'], missingSince: 0 }]
  writeFileSync(file, JSON.stringify(list))
  expect(['old', 'new'].map((setup) => readStoredList(file, setup, z.string()))).toEqual([list, undefined])
})
