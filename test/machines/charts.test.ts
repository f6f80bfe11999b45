import { expect, it } from 'vitest'
import { MACHINES } from '../../machines/index.ts'
import { statesOf } from '../../visualizations/chart.ts'

it('has five machines, and a description for each of their states', () => {
  expect(MACHINES.map(({ id }) => id)).toEqual(['session', 'turn', 'tool-call', 'rebuild', 'pool'])
  expect(
    MACHINES.flatMap(({ root }) => statesOf(root).slice(1))
      .filter(({ description }) => !description)
      .map(({ id }) => id),
  ).toEqual([])
})
