import { expect, it } from 'vitest'
import { MACHINES } from '../../machines/index.ts'
import { statesOf } from '../../visualizations/chart.ts'

it('has a description for each state of each machine', () => {
  expect(
    MACHINES.flatMap(({ root }) => statesOf(root).slice(1))
      .filter(({ description }) => !description)
      .map(({ id }) => id),
  ).toEqual([])
})
