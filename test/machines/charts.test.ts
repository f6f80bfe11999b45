import { expect, it } from 'vitest'
import { MACHINES } from '../../machines/index.ts'
import { statesOf } from '../../machines/states.ts'
import { PARTIES } from '../../machines/waiting.ts'

it('has a description for each state of each machine', () => {
  expect(
    MACHINES.flatMap(({ root }) => statesOf(root).slice(1))
      .filter(({ description }) => !description)
      .map(({ id }) => id),
  ).toEqual([])
})

it('says, for each state that can last, what it waits for and what follows, also when its timer runs out', () => {
  const lacking = MACHINES.flatMap(({ root }) => statesOf(root).slice(1)).filter(({ type, always, after, meta }) => {
    const canLast = type === 'atomic' && !always?.some(({ guard }) => !guard)
    if (!canLast && after.length === 0) return false
    return !(PARTIES[meta?.from] && meta.what && meta.next && Boolean(meta.late) === after.length > 0)
  })
  expect(lacking.map(({ id }) => id)).toEqual([])
})
