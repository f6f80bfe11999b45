import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { Catalog, modelSchema } from '../../src/backends/catalog.ts'
import { scratchFolder } from '../support/paths.ts'

const HOUR = 3_600_000

/** A catalog whose CLI gives these lists, one after the other. `after` looks at it once a refresh has had its chance. */
function catalogOf(...lists: string[][]) {
  const folder = scratchFolder()
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => (vi.useRealTimers(), rmSync(folder, { recursive: true })))
  const model = (id) => ({ id, name: id, description: '', contextWindow: 1, seesImages: false, efforts: [] })
  const source = {
    entry: modelSchema,
    file: () => join(folder, 'models.json'),
    setup: () => '',
    ttlMs: () => HOUR,
    changed() {},
    fetch: async () => lists.shift().map(model),
  }
  const catalog = new Catalog(source)
  return async function after(ms) {
    vi.setSystemTime(Date.now() + ms)
    await catalog.get()
    await new Promise(setImmediate)
    // As a restarted DSH would read it.
    return new Catalog(source).known().map(({ id }) => id)
  }
}

it.each([[[]], [['a']]])('keeps the last good list through %j, and asks again soon', async (lacking) => {
  const after = catalogOf(['a', 'b'], lacking, ['a', 'b', 'c'], ['unasked'])
  expect([await after(0), await after(HOUR), await after(10_000), await after(10_000)]).toEqual([
    ['a', 'b'],
    ['a', 'b'],
    ['a', 'b', 'c'],
    ['a', 'b', 'c'],
  ])
})

it('drops a model that stays away for five minutes', async () => {
  const after = catalogOf(['a', 'b'], ['a'], ['a'], ['a'])
  expect([await after(0), await after(HOUR), await after(290_000), await after(10_000)]).toEqual([
    ['a', 'b'],
    ['a', 'b'],
    ['a', 'b'],
    ['a'],
  ])
})
