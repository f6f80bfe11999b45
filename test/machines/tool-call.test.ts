import { expect, it } from 'vitest'
import { after } from './rig.ts'
import { toolCall } from './subjects.ts'
import { checkTable } from './table.ts'

const overdue = 'overdue; parent<-call.expired a'
const open = { withdrew: 'withdrawn; bridge.release a', dropped: overdue }

checkTable(toolCall, {
  held: { given: [], on: { ...open, offered: 'offered' }, after: [120_000, overdue] },
  offered: { given: ['offered'], on: { ...open, parked: 'parked' }, after: [120_000, overdue] },
  parked: {
    given: ['offered', 'parked'],
    on: { ...open, answered: 'answered; bridge.answer a' },
    after: [120_000, overdue],
  },
  overdue: { given: ['dropped'], on: { withdrew: 'expired; bridge.release a' } },
})

it('runs the timeout from the call’s arrival, not from its parking', () => {
  expect(after(toolCall, 100_000, 'offered', 'parked', 20_000)).toBe(overdue)
})
