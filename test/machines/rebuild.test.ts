import { expect, it } from 'vitest'
import { after } from './rig.ts'
import { rebuild } from './subjects.ts'
import { checkTable } from './table.ts'

const respawning = 'waiting; agent.start m'

checkTable(rebuild('retune'), {
  retuning: {
    given: [],
    on: { ready: 'done; output retuned', failed: 'draining; agent.stop' },
    after: [10_000, 'draining; agent.stop'],
  },
  draining: { given: ['failed'], on: { stopped: respawning }, after: [250, respawning] },
  respawning: {
    given: ['failed', 'stopped'],
    on: { ready: 'done; output new', failed: 'failed; output QUOTA' },
    after: [120_000, 'failed; output TIMEOUT'],
  },
})

it('begins in the cheapest way that its method allows', () => {
  expect(['retune', 'respawn', 'start'].map((method) => after(rebuild(method)))).toEqual([
    'retuning; agent.retune m',
    'draining; agent.stop',
    respawning,
  ])
})

it('gives each stage of a start its own time, without starting again', () => {
  expect(after(rebuild('start'), 100_000, 'progressed')).toBe('waiting')
  expect(after(rebuild('start'), 100_000, 'progressed', 119_999)).toBe('waiting')
})

it('waits no longer than requestTimeoutMs', () => {
  expect([after(rebuild('start', 500), 500), after(rebuild('retune', 500), 500)]).toEqual([
    'failed; output TIMEOUT',
    'draining; agent.stop',
  ])
})
