import { expect, it } from 'vitest'
import { after } from './rig.ts'
import { toolCall } from './subjects.ts'
import { checkTable } from './table.ts'

const expired = 'expired; parent<-call.expired a; bridge.release a'
const open = { withdrew: 'withdrawn; bridge.release a', dropped: expired }

checkTable(toolCall, {
  held: { given: [], on: { ...open, offered: 'offered' }, after: [120_000, expired] },
  offered: { given: ['offered'], on: { ...open, parked: 'parked' }, after: [120_000, expired] },
  parked: {
    given: ['offered', 'parked'],
    on: { ...open, answered: 'answered; bridge.answer a' },
    after: [120_000, expired],
  },
})

it('runs the timeout from the call’s arrival, not from its parking', () => {
  expect(after(toolCall, 100_000, 'offered', 'parked', 20_000)).toBe(expired)
})
