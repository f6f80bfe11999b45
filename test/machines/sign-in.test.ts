import { expect, it } from 'vitest'
import { after, rig } from './rig.ts'
import { signIn } from './subjects.ts'
import { checkTable } from './table.ts'

const ends = { succeeded: 'signedIn', failed: 'failed', cancelled: 'cancelled' }

checkTable(signIn, {
  starting: {
    given: [],
    on: { ...ends, invited: 'waiting', invitedForCode: 'askingForCode' },
    after: [60_000, 'failed'],
  },
  waiting: { given: ['invited'], on: ends, after: [500, 'polling; login<-login.poll'] },
  polling: { given: ['invited', 500], on: { ...ends, pending: 'waiting' }, after: [60_000, 'failed'] },
  askingForCode: {
    given: ['invitedForCode'],
    on: { ...ends, pasted: 'completing; login<-login.complete' },
    after: [900_000, 'failed'],
  },
  completing: { given: ['invitedForCode', 'pasted'], on: ends, after: [60_000, 'failed'] },
})

it('begins at once, and gives the user 15 minutes in all, however often it has polled', () => {
  expect(rig(signIn).look()).toBe('starting; login<-login.begin')
  const polls = Array.from({ length: 1799 }, () => [500, 'pending']).flat()
  expect([after(signIn, 'invited', ...polls, 499), after(signIn, 'invitedForCode', 900_000)]).toEqual([
    'waiting',
    'failed',
  ])
  expect(after(signIn, 'invited', ...polls, 500)).toMatch(/^failed/)
})
