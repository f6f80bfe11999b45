import { expect, it } from 'vitest'
import { after, rig } from './rig.ts'
import { STAGES, rebuild } from './subjects.ts'
import { type Row, checkTable } from './table.ts'

const respawning = 'checking; agent.start m at c'

const STATES = ['checking', 'launching', 'creating', 'verifying', 'connecting', 'tuning']

const LOADING = ['failed', 'stopped', 'checked', 'loading']
const afresh = 'draining; agent.stop'
const whileLoading = { ready: 'done; output new', failed: afresh, compacted: afresh }

const stage = (at, given): Row => ({
  given,
  on: {
    ready: 'done; output new',
    failed: 'failed; output QUOTA',
    ...(STAGES[at] && { [STAGES[at]]: STATES[at + 1] }),
    ...{ launching: { loading: 'loading' }, verifying: { authenticating: 'authenticating' } }[STATES[at]],
  },
  after: STATES[at] === 'verifying' ? [8000, 'failed; output ISOLATION_FAILED'] : [120_000, 'failed; output TIMEOUT'],
})

checkTable(rebuild('retune'), {
  retuning: {
    given: [],
    on: { ready: 'done; output retuned', failed: afresh, compacted: afresh },
    after: [10_000, 'draining; agent.stop'],
  },
  draining: { given: ['failed'], on: { stopped: respawning }, after: [250, respawning] },
  ...Object.fromEntries(STATES.map((state, at) => [state, stage(at, ['failed', 'stopped', ...STAGES.slice(0, at)])])),
  loading: { given: LOADING, on: { ...whileLoading, created: 'verifying' }, after: [30_000, afresh] },
  ...Object.fromEntries(
    [3, 4, 5].map((at) => {
      const {
        given,
        on,
        after: [ms],
      } = stage(at, [...LOADING, ...STAGES.slice(2, at)])
      return [`${STATES[at]}, after a load`, { given, on: { ...on, ...whileLoading }, after: [ms, afresh] }]
    }),
  ),
  authenticating: {
    given: ['failed', 'stopped', ...STAGES.slice(0, 3), 'authenticating'],
    on: { ready: 'done; output new', failed: 'failed; output QUOTA', verified: 'connecting' },
    after: [8000, 'failed; output LOGIN_REQUIRED'],
  },
})

it('tries a load once', () => {
  expect([
    after(rebuild('retune'), ...LOADING, 'failed', 'stopped'),
    after(rebuild('retune'), ...LOADING, 'failed', 'stopped', 'failed'),
  ]).toEqual(['checking; agent.start m', 'failed; output QUOTA'])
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
  const words = ['login', 'process', 'session', 'none of its own', 'DSH’s tools', 'model']
  expect(awaited).toEqual(words.map((word) => expect.stringContaining(word)))
})

it('waits no longer than requestTimeoutMs', () => {
  expect([after(rebuild('start', 500), 500), after(rebuild('retune', 500), 500)]).toEqual([
    'failed; output TIMEOUT',
    'draining; agent.stop',
  ])
})
