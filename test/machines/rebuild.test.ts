import { expect, it } from 'vitest'
import { after, rig } from './rig.ts'
import { STAGES, rebuild } from './subjects.ts'
import { checkTable } from './table.ts'

const respawning = 'checking; agent.start m'

const STATES = ['checking', 'launching', 'creating', 'verifying', 'connecting', 'tuning']

checkTable(rebuild('retune'), {
  retuning: {
    given: [],
    on: { ready: 'done; output retuned', failed: 'draining; agent.stop' },
    after: [10_000, 'draining; agent.stop'],
  },
  draining: { given: ['failed'], on: { stopped: respawning }, after: [250, respawning] },
  ...Object.fromEntries(
    STATES.map((state, at) => [
      state,
      {
        given: ['failed', 'stopped', ...STAGES.slice(0, at)],
        on: {
          ready: 'done; output new',
          failed: 'failed; output QUOTA',
          ...(STAGES[at] && { [STAGES[at]]: STATES[at + 1] }),
        },
        after: [120_000, 'failed; output TIMEOUT'] as [number, string],
      },
    ]),
  ),
})

it('begins in the cheapest way that its method allows', () => {
  expect(['retune', 'respawn', 'start'].map((method) => after(rebuild(method)))).toEqual([
    'retuning; agent.retune m',
    'draining; agent.stop',
    respawning,
  ])
})

it('gives each stage of a start its own time, without starting again', () => {
  expect(after(rebuild('start'), 100_000, 'checked', 119_999)).toBe('launching')
})

it('says what a start that timed out was waiting for', () => {
  const awaited = STATES.map((_, at) => {
    const running = rig(rebuild('start'))
    for (const move of [...STAGES.slice(0, at), 120_000]) running.play(move)
    return running.snapshot().output.failure.message
  })
  const words = ['login', 'process', 'session', 'no tool of its own', 'DSH’s tools', 'model']
  expect(awaited).toEqual(words.map((word) => expect.stringContaining(word)))
})

it('waits no longer than requestTimeoutMs', () => {
  expect([after(rebuild('start', 500), 500), after(rebuild('retune', 500), 500)]).toEqual([
    'failed; output TIMEOUT',
    'draining; agent.stop',
  ])
})
