import { expect, it } from 'vitest'
import { after } from './rig.ts'
import { clientAsked, server } from './subjects.ts'
import { checkTable } from './table.ts'

const tell = (verb) => `process<-process.${verb}`
const stopping = (...verdicts) => ['stopping', tell('stop'), ...verdicts].join('; ')
/** Verdicts are emitted before the entry actions of the state that they lead to. */
const failing = (...verdicts) => ['stopping', ...verdicts, tell('stop')].join('; ')
const starting = `starting; ${tell('start')}`

/** While the server is getting ready, with the step `a` waiting. */
const preparing = (state) => ({
  stepB: state,
  queryQ: state,
  leftA: state,
  outdated: state,
  replaced: failing('server.retired a'),
  closed: failing('server.failed a TRANSPORT'),
  failed: failing('server.failed a QUOTA'),
  unfit: failing('server.failed a ISOLATION_FAILED'),
})
const stuck = failing('server.failed a TIMEOUT')
const anotherProgram = `locating; ${tell('reject')}; ${tell('locate')}`
const secondTry = `locating; ${tell('locate')}`
const verifying = `polling; ${tell('verify')}; ${tell('poll')}`
const polling = `polling; ${tell('poll')}`
const sweeping = `sweeping; ${tell('sweep')}`
const searching = {
  asking: 'identifying',
  askingOnPath: 'identifying',
  found: starting,
  foundOnPath: starting,
  missing: `receiving; ${tell('download')}`,
}
const redirects = (state) => ({ stepB: `${state}; server.retired b`, queryQ: `${state}; server.retired q` })

const VERIFYING = ['stepA', 'found', 'listening']
const SERVING = [...VERIFYING, 'verified', 'swept']
const never = ['stepA']

checkTable(server, {
  locating: {
    given: ['stepA'],
    on: { ...preparing('locating'), ...searching },
    after: [60_000, stuck],
    never,
  },
  identifying: {
    given: ['stepA', 'asking'],
    on: { ...preparing('identifying'), ...searching },
    after: [15_000, stuck],
    never,
  },
  'identifying a program from PATH': {
    given: ['stepA', 'askingOnPath'],
    on: { ...preparing('identifying'), ...searching },
    after: [15_000, anotherProgram],
    never,
  },
  downloading: {
    given: ['stepA', 'missing'],
    on: { ...preparing('receiving'), found: starting, foundOnPath: starting },
    after: [120_000, stuck],
    never,
  },
  starting: {
    given: ['stepA', 'found'],
    on: { ...preparing('starting'), listening: verifying },
    after: [60_000, stuck],
    never,
  },
  'starting a program from PATH': {
    given: ['stepA', 'foundOnPath'],
    on: { ...preparing('starting'), listening: verifying, failed: secondTry, unfit: anotherProgram },
    after: [60_000, stuck],
    never,
  },
  verifying: {
    given: VERIFYING,
    on: { ...preparing('polling'), verified: sweeping },
    after: [250, polling],
    never,
  },
  'verifying a program from PATH': {
    given: ['stepA', 'foundOnPath', 'listening'],
    on: { ...preparing('polling'), verified: sweeping, failed: secondTry, unfit: anotherProgram },
    after: [250, polling],
    never,
  },
  'starting it a second time': {
    given: ['stepA', 'foundOnPath', 'failed', 'foundOnPath'],
    on: { ...preparing('starting'), listening: verifying, failed: anotherProgram, unfit: anotherProgram },
    after: [60_000, stuck],
    never,
  },
  sweeping: {
    given: [...VERIFYING, 'verified'],
    on: { ...preparing('sweeping'), swept: 'serving; server.admitted a' },
    after: [10_000, 'serving; server.admitted a'],
    never,
  },
  'serving, full': {
    given: SERVING,
    on: { ...preparing('serving'), queryQ: 'serving; server.admitted q', leftA: 'lingering', replaced: 'retiring' },
    never,
  },
  'serving, with a step in line': {
    given: [...SERVING, 'stepB'],
    on: {
      queryQ: 'serving; server.admitted q',
      leftA: 'serving; server.admitted b',
      leftB: 'serving',
      outdated: 'serving',
      unfit: failing('server.retired b', 'server.failed a ISOLATION_FAILED'),
      replaced: 'retiring; server.retired b',
      closed: failing('server.failed a TRANSPORT', 'server.failed b TRANSPORT'),
      failed: failing('server.retired b', 'server.failed a QUOTA'),
    },
    never: ['stepA', 'stepB'],
  },
  lingering: {
    given: [...SERVING, 'leftA'],
    on: {
      stepA: 'serving; server.admitted a',
      stepB: 'serving; server.admitted b',
      queryQ: 'serving; server.admitted q',
      replaced: stopping(),
      closed: stopping(),
      failed: stopping(),
      unfit: stopping(),
      outdated: stopping(),
    },
    after: [900_000, stopping()],
  },
  retiring: {
    given: [...SERVING, 'replaced'],
    on: {
      ...redirects('retiring'),
      leftA: stopping(),
      closed: failing('server.failed a TRANSPORT'),
      failed: failing('server.failed a QUOTA'),
      unfit: failing('server.failed a ISOLATION_FAILED'),
    },
    never,
  },
  stopping: {
    given: [...SERVING, 'closed'],
    on: { ...redirects('stopping'), stopped: 'stopped' },
    after: [5000, 'stopped'],
    never,
  },
})

const QUERIED = ['queryQ', 'found', 'listening', 'verified', 'swept', { type: 'client.left', id: 'q' }]

it.each([
  ['looks for the program first', [], `locating; ${tell('locate')}`],
  ['keeps a download that is slow and steady', ['missing', 119_999, 'progressed', 119_999], 'receiving'],
  ['gives each program its own time to name its version', ['asking', 14_999, 'asking', 14_999], 'identifying'],
  ['serves the steps of outdated settings', [...SERVING, 'stepB', 'outdated', 'leftA'], 'serving; server.admitted b'],
  ['stops when the last of those has left', [...SERVING, 'outdated', 'leftA'], stopping()],
  ['bounds the polling', [...VERIFYING, ...Array(239).fill(250), 249, 1], stuck],
  ['soon ends a process that only listed models', [...QUERIED, 10_000], stopping()],
  ['does not end it sooner', [...QUERIED, 9999], 'lingering'],
  ['keeps it when a chat is opened', [...QUERIED, 9999, 'opened', 899_999], 'lingering'],
  ['keeps one that was started for a chat', ['opened', ...QUERIED, 899_999], 'lingering'],
  ['keeps one that has served a step, though a query came last', ['stepA', 'leftA', ...QUERIED, 899_999], 'lingering'],
  [
    'takes its limits from the last client',
    [...SERVING, 'stepB', clientAsked('c', 'step', 3)],
    'serving; server.admitted b; server.admitted c',
  ],
  ['admits in the order of asking', [...SERVING, 'stepB', clientAsked('c'), 'leftA'], 'serving; server.admitted b'],
  [
    'does not count a query towards maxSessions',
    ['queryQ', 'found', 'listening', 'verified', 'swept', 'stepA'],
    'serving; server.admitted a',
  ],
  [
    'admits nobody while it is over a lowered limit',
    [...SERVING, clientAsked('b', 'step', 2), clientAsked('c'), clientAsked('d')],
    'serving',
  ],
])('%s', (_, moves, then) => {
  expect(after(server, ...moves)).toBe(then)
})
