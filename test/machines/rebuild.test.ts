import { expect, it } from 'vitest'
import { inEnglish } from '../../src/messages/text.ts'
import { after, rig } from './rig.ts'
import { rebuild } from './subjects.ts'
import { checkTable } from './table.ts'

const checking = 'checking; agent.start m at c'
const launching = 'launching; agent.launch'
const afresh = 'draining; agent.stop'
const timedOut = 'failed; output TIMEOUT'

const fails = {
  failed: 'failed; output QUOTA',
  exited: 'failed; output TRANSPORT',
  unfit: 'failed; output INVALID_CONFIG',
  loggedOut: 'failed; output LOGIN_REQUIRED',
}
const startsAfresh = { failed: afresh, exited: afresh, unfit: afresh, loggedOut: afresh, compacted: afresh }
const opens = { launched: 'creating; agent.open', launchedToLoad: 'loading; agent.open' }
const verifies = { verified: 'connecting; agent.connect', verifiedButLogin: 'authenticating; agent.authenticate' }
const fallsBack = (code) => `fallingBack; agent.launch after ${code}`

const CHECKING = ['failed', 'stopped']
const CREATING = [...CHECKING, 'checked', 'launched']
const LOADING = [...CHECKING, 'checked', 'launchedToLoad']
const TWO_ENGINES = [...CHECKING, 'checkedTwoEngines']

/** The stages after a session is open. A loaded session is given up for a new one, where a created one fails the step. */
const laterStages = (label, opened, onFault, late) => ({
  [`verifying ${label}`]: {
    given: opened,
    on: { ...onFault, ...verifies, doubted: 'verifying' },
    after: [8000, late ?? 'failed; output ISOLATION_FAILED'],
  },
  [`authenticating ${label}`]: {
    given: [...opened, 'verifiedButLogin'],
    on: { ...onFault, authenticated: 'connecting; agent.connect' },
    after: [8000, 'failed; output LOGIN_REQUIRED'],
  },
  [`connecting ${label}`]: {
    given: [...opened, 'verified'],
    on: { ...onFault, connected: 'tuning; agent.tune' },
    after: [120_000, late ?? timedOut],
  },
  [`tuning ${label}`]: {
    given: [...opened, 'verified', 'connected'],
    on: { ...onFault, ready: 'done; output new' },
    after: [120_000, late ?? timedOut],
  },
})

// Only `retuning` and `tuning` hear `ready`, so no new agent is ready without having passed `verifying`.
checkTable(rebuild('retune'), {
  retuning: { given: [], on: { ...startsAfresh, ready: 'done; output retuned' }, after: [10_000, afresh] },
  draining: { given: ['failed'], on: { stopped: checking }, after: [250, checking] },
  checking: {
    given: CHECKING,
    on: { ...fails, checked: launching, checkedTwoEngines: launching },
    after: [30_000, timedOut],
  },
  launching: { given: [...CHECKING, 'checked'], on: { ...fails, ...opens }, after: [120_000, timedOut] },
  'launching the first of two engines': {
    given: TWO_ENGINES,
    on: { ...fails, ...opens, exited: launching, unfit: fallsBack('INVALID_CONFIG') },
    after: [120_000, timedOut],
  },
  'launching it a second time': {
    given: [...TWO_ENGINES, 'exited'],
    on: { ...fails, ...opens, exited: fallsBack('TRANSPORT'), unfit: fallsBack('INVALID_CONFIG') },
    after: [120_000, timedOut],
  },
  fallingBack: {
    given: [...TWO_ENGINES, 'unfit'],
    on: { ...fails, ...opens, failed: fails.unfit, exited: fails.unfit },
    after: [120_000, timedOut],
  },
  creating: { given: CREATING, on: { ...fails, opened: 'verifying; agent.verify' }, after: [120_000, timedOut] },
  loading: { given: LOADING, on: { ...startsAfresh, opened: 'verifying; agent.verify' }, after: [30_000, afresh] },
  ...laterStages('a new session', [...CREATING, 'opened'], fails, undefined),
  ...laterStages('a loaded session', [...LOADING, 'opened'], startsAfresh, afresh),
})

it('fails with the last doubt, and only when no better evidence has come in time', () => {
  const doubted = [...CREATING, 'opened', 7999, 'doubted']
  expect([after(rebuild('retune'), ...doubted, 1), after(rebuild('retune'), ...doubted, 'verified')]).toEqual([
    'failed; output BRIDGE_UNREACHABLE',
    verifies.verified,
  ])
})

it('tries a load once', () => {
  expect([
    after(rebuild('retune'), ...LOADING, 'failed', 'stopped'),
    after(rebuild('retune'), ...LOADING, 'failed', 'stopped', 'failed'),
  ]).toEqual(['checking; agent.start m', 'failed; output QUOTA'])
})

it('gives the first engine of a new agent its second try again', () => {
  const gaveUpLoading = [...TWO_ENGINES, 'exited', 'launchedToLoad', 'failed', 'stopped']
  expect(after(rebuild('retune'), ...gaveUpLoading, 'checkedTwoEngines', 'exited')).toBe(launching)
})

it('begins in the cheapest way that its method allows', () => {
  expect(['retune', 'respawn', 'start'].map((method) => after(rebuild(method)))).toEqual([
    'retuning; agent.retune m',
    afresh,
    checking,
  ])
})

it('gives each stage of a start its own time, without starting again', () => {
  expect(after(rebuild('start'), 29_999, 'checked', 119_999)).toBe('launching')
})

it('says what a start that timed out was waiting for', () => {
  const stages = ['checked', 'launched', 'opened', 'verified', 'connected']
  const words = ['login', 'process', 'session', 'none of its own', 'DSH’s tools', 'model']
  const awaited = words.map((_, at) => {
    const running = rig(rebuild('start'))
    for (const move of [...stages.slice(0, at), 120_000]) running.play(move)
    return inEnglish(running.snapshot().output.failure.message)
  })
  expect(awaited).toEqual(words.map((word) => expect.stringContaining(word)))
})

it('waits no longer than requestTimeoutMs', () => {
  expect([after(rebuild('start', 500), 500), after(rebuild('retune', 500), 500)]).toEqual([timedOut, afresh])
})
