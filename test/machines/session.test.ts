import { describe, expect, it } from 'vitest'
import { failures } from '../../machines/failures.ts'
import { checkpointOf, replayStateFor } from '../../src/conversation/checkpoint.ts'
import { inEnglish } from '../../src/messages/text.ts'
import { KEY, LIMITS, reply, request, result, user } from '../conversation/samples.ts'
import { after } from './rig.ts'
import { session } from './subjects.ts'
import { checkTable } from './table.ts'

const each = (names, then) => Object.fromEntries(names.map((name) => [name, then]))
const starting = (how, at = '') => `starting; start rebuild(${how} m${at})`
const prompting = (count) => `prompting; start turn(${count} new)`
const stopping = (code = undefined) => `stopping; ${code ? `step.fail ${code}; ` : ''}agent.stop`

const ahead = (how) => starting(how, ' at latest')

const ASKS = ['ask', 'askAndPrewarm', 'askMore', 'askEffort', 'askResult', 'askLongResult']
const FINISHES = ['finishedText', 'finishedCall', 'finishedAtCheckpoint']

const live = (state) => ({
  closed: 'closing; agent.stop',
  evicted: stopping(),
  died: stopping(),
  called: `${state}; bridge.release a`,
  measured: `${state}; step.measure {"fraction":0.5,"credits":1}`,
  compacted: state,
})

const withStep = (state) => ({
  closed: 'closing; step.fail TRANSPORT; agent.stop',
  evicted: state,
  compacted: `${state}; step.measure {"full":true}`,
})

const rebuilding = {
  ...live('starting'),
  ready: 'starting; rebuild<-agent.ready new',
  launched: 'starting; rebuild<-start.launched',
  stopped: 'starting; rebuild<-agent.stopped',
  died: 'starting; rebuild<-agent.failed TRANSPORT',
  compacted: 'starting; rebuild<-agent.compacted',
}

const inTurn = {
  ...live('prompting'),
  evicted: 'prompting',
  closed: 'leaving; agent.cancel',
  replied: 'prompting; turn<-agent.replied',
  compacted: 'prompting; turn<-agent.compacted',
  ready: 'prompting; turn<-agent.ready new',
  progressed: 'prompting; turn<-agent.progressed',
  stopped: 'prompting; turn<-agent.stopped',
  died: 'prompting; turn<-agent.failed TRANSPORT',
  spoke: 'prompting; turn<-agent.spoke hi',
  called: 'prompting; turn<-bridge.called',
  completed: 'cooling',
  expired: 'cooling',
  expiredStale: stopping(),
  cancelled: stopping(),
}

const PROMPTING = ['ask', 'built']
const failedWith = (code) => ({ type: 'xstate.done.actor.turn', output: { outcome: 'failed', failure: { code } } })
const REPLACEABLE = ['askAndPrewarm', 'built']
const CHECKPOINT = checkpointOf(KEY, [user('one'), reply('two')])
const PARKED = [...PROMPTING, 'finishedCall']
const COOLING = [...PROMPTING, 'finishedText', 'completed']
const IDLE = [...COOLING, 50]
const EXPIRED = [...PARKED, 'expired', 50]

checkTable(session, {
  cold: {
    given: [],
    on: { ...each(ASKS, starting('start for first')), opened: ahead('start for first'), closed: 'closing; agent.stop' },
    after: [900_000, 'closed'],
  },
  'starting, for a step': {
    given: ['ask'],
    on: {
      ...rebuilding,
      ...withStep('starting'),
      compacted: rebuilding.compacted,
      aborted: stopping('ABORTED'),
      built: prompting(1),
      builtMarkingEnds: prompting(1),
      notBuilt: stopping('LOGIN_REQUIRED'),
    },
    never: [...ASKS, 'retuned'],
  },
  'starting, as a spare': {
    given: ['opened'],
    on: {
      ...rebuilding,
      ...each(ASKS, 'starting'),
      askEffort: starting('start for first'),
      built: 'idle',
      builtMarkingEnds: 'idle',
      notBuilt: stopping(),
    },
    never: ['retuned'],
  },
  'idle, as a spare': {
    given: ['opened', 'built'],
    on: {
      ...live('idle'),
      ...each(ASKS, prompting(3)),
      ask: prompting(1),
      askAndPrewarm: prompting(1),
      askEffort: starting('retune for effort'),
      spoke: 'idle',
    },
    after: [900_000, stopping()],
  },
  'prompting, with a step open': {
    given: PROMPTING,
    on: {
      ...inTurn,
      ...withStep('prompting'),
      ...each(FINISHES, 'prompting'),
      closed: 'leaving; step.fail TRANSPORT; agent.cancel',
      finishedAtCheckpoint: 'prompting; agent.save at c',
      compacted: 'prompting; step.measure {"full":true}; turn<-agent.compacted',
      aborted: 'prompting; step.fail ABORTED; turn<-host.aborted',
      truncated: 'stopping; step.truncate; agent.stop',
      turnFailed: stopping('QUOTA'),
      turnFailedLate: stopping('QUOTA'),
    },
    never: ASKS,
  },
  'prompting, parked': {
    given: PARKED,
    on: {
      ...inTurn,
      ...each(['ask', 'askAndPrewarm', 'askMore', 'askEffort'], 'abandoning; agent.cancel'),
      askResult: 'prompting; turn<-host.resumed a',
      askLongResult: 'prompting; turn<-host.diverged',
      aborted: 'prompting; turn<-host.aborted',
      turnFailed: stopping(),
    },
    never: [...FINISHES, 'truncated', 'turnFailedLate'],
  },
  abandoning: {
    given: [...PARKED, 'askMore'],
    on: {
      closed: 'leaving; step.fail TRANSPORT',
      ...each(['replied', 'died'], starting('respawn for history')),
      measured: 'abandoning; step.measure {"credits":1}',
      aborted: 'abandoning; step.fail ABORTED',
    },
    after: [1000, starting('respawn for history')],
    never: ASKS,
  },
  leaving: {
    given: [...PARKED, 'closed'],
    on: {
      ...each(['replied', 'died'], 'closing; agent.stop'),
      measured: 'leaving; step.measure {"credits":1}',
    },
    after: [1000, 'closing; agent.stop'],
    never: ASKS,
  },
  cooling: {
    given: COOLING,
    on: { ...live('cooling'), ...each(ASKS, 'cooling'), spoke: 'cooling' },
    after: [50, 'idle'],
  },
  idle: {
    given: IDLE,
    on: {
      ...live('idle'),
      ...each(ASKS, starting('respawn for history')),
      askMore: prompting(1),
      askEffort: starting('retune for effort'),
      spoke: 'idle',
    },
    after: [900_000, stopping()],
  },
  stopping: {
    given: [...IDLE, 'evicted'],
    on: { ...each(ASKS, 'stopping'), stopped: 'cold', closed: 'closing; agent.stop' },
    after: [4000, 'cold'],
  },
  closing: { given: ['closed'], on: { stopped: 'closed' }, after: [4000, 'closed'], never: [...ASKS, 'closed'] },
})

describe('session', () => {
  it.each([
    ['prompts a retuned agent with only what is new', [...IDLE, 'askEffort', 'retuned'], prompting(1)],
    ['replays the history when retuning became a respawn', [...IDLE, 'askEffort', 'built'], prompting(3)],
    [
      'never retunes an agent in mid-turn',
      [
        ...PARKED,
        { type: 'host.requested', request: request([user('one'), reply('', 'a'), result('a')], { effort: 'high' }) },
        'replied',
      ],
      starting('respawn for effort'),
    ],
    [
      'does not cool an agent that marks its turns’ ends',
      ['ask', 'builtMarkingEnds', 'finishedText', 'completed'],
      'idle',
    ],
    [
      'replaces the agent at once after a Stop in mid-reply',
      [...REPLACEABLE, 'aborted', 'cancelled'],
      ahead('start for stopped'),
    ],
    [
      'replaces it after a failed step',
      [...REPLACEABLE, failedWith('SERVER')],
      'starting; step.fail SERVER; start rebuild(start for failed m at latest)',
    ],
    ['cools even such an agent after a cancel', ['ask', 'builtMarkingEnds', 'finishedCall', 'expired'], 'cooling'],
    ['gives the replacement the next step', [...REPLACEABLE, failedWith('SERVER'), 'built', 'askMore'], prompting(3)],
    ['replaces it while DSH compacts', [...REPLACEABLE, failedWith('CONTEXT_WINDOW_EXCEEDED'), 'built'], 'idle'],
    ['does not replace a replacement', [...REPLACEABLE, failedWith('SERVER'), 'notBuilt', 'stopped'], 'cold'],
    ['does not guess while a step is waiting', [...REPLACEABLE, 'expiredStale'], stopping()],
    ...['LOGIN_REQUIRED', 'ISOLATION_FAILED', 'QUOTA'].map((code): any => [
      `does not replace it after ${code}`,
      [...REPLACEABLE, failedWith(code)],
      stopping(code),
    ]),
    [
      'asks a new agent to load the step’s checkpoint',
      [
        {
          type: 'host.requested',
          request: request([user('one'), { ...reply('two'), replayState: replayStateFor(CHECKPOINT) }, user('x')]),
        },
      ],
      starting('start for first', ` at ${CHECKPOINT}`),
    ],
    ['stops an abandoned agent that no step waits for', [...PARKED, 'askMore', 'aborted', 'replied'], stopping()],
    ['takes a step that came while cooling', [...COOLING, 'askMore', 50], prompting(1)],
    ['drops a step that is stopped while cooling', [...COOLING, 'askMore', 'aborted'], 'cooling; step.fail ABORTED'],
    ['takes a step that came while stopping', [...IDLE, 'evicted', 'askMore', 'stopped'], starting('start for idle')],
    ['sends an expired call’s result as a prompt', [...EXPIRED, 'askResult'], prompting(1)],
    ['ignores output that trails a cancel', [...PARKED, 'expired', 'spoke', 50, 'spoke', 'askResult'], prompting(1)],
    ['sends a result that was lost once more', [...PARKED, 'askResult', 'expired', 50], prompting(1)],
    ['keeps the agent after a Stop while parked', [...PARKED, 'aborted', 'expired', 50, 'askResult'], prompting(1)],
    [
      'rebuilds in silence when late results are refused',
      [...EXPIRED, 'askResult', 'turnFailed', 'stopped'],
      starting('start for failed'),
    ],
    ['does so only once', [...EXPIRED, 'askResult', 'turnFailed', 'stopped', 'built', 'turnFailed'], stopping('QUOTA')],
    ['does not do so once text has been written', [...EXPIRED, 'askResult', 'turnFailedLate'], stopping('QUOTA')],
    ['does not do so after a good turn', [...EXPIRED, 'askResult', 'finishedText', 'completed'], 'cooling'],
    ['does not do so for an ordinary resume', [...PARKED, 'askResult', 'turnFailed'], stopping('QUOTA')],
    [
      'keeps the agent when late results are taken but the turn expires',
      [...EXPIRED, 'askResult', 'expired'],
      'cooling',
    ],
    [
      'reports an overflow when the agent compacted between steps',
      [...IDLE, 'compacted', 'compacted', 'askMore'],
      stopping('CONTEXT_WINDOW_EXCEEDED'),
    ],
    ['reports it once', [...IDLE, 'compacted', 'askMore', 'stopped', 'askMore'], starting('start for compacted')],
    ['does not report it when DSH has compacted', [...IDLE, 'compacted', 'ask'], starting('respawn for compacted')],
    ['forgets it with the agent', [...IDLE, 'compacted', 'ask', 'built'], prompting(1)],
    [
      'does not report it when a step already has',
      [...PROMPTING, 'compacted', 'finishedText', 'compacted', 'completed', 50, 'askMore'],
      starting('respawn for compacted'),
    ],
    ['guesses afresh after a failure', ['ask', 'notBuilt', 'stopped', 'opened'], ahead('start for failed')],
    [
      'does not wait for a wrongly guessed spare to stop',
      ['opened', 'built', { type: 'host.requested', request: request([user('one')], { system: 'x' }) }],
      starting('start for system'),
    ],
    [
      'takes its limits from the last step',
      [
        { type: 'host.requested', request: { ...request([user('one')]), limits: { ...LIMITS, idleTimeoutMs: 9 } } },
        'aborted',
        'stopped',
        9,
      ],
      'closed',
    ],
  ])('%s', (_, moves, then) => {
    expect(after(session, ...moves)).toBe(then)
  })

  it.each([
    ['start for died', [...IDLE, 'died', 'stopped']],
    ['start for failed', [...PROMPTING, 'turnFailed', 'stopped']],
    ['start for failed', ['ask', 'notBuilt', 'stopped']],
    ['start for idle', [...IDLE, 900_000, 'stopped']],
    ['start for stopped', ['ask', 'aborted', 'stopped']],
    ['start for stopped', [...PARKED, 'cancelled', 'stopped']],
    ['start for truncated', [...PROMPTING, 'truncated', 'stopped']],
    ['start for undelivered', [...PARKED, 'expiredStale', 'stopped']],
    ['respawn for late-output', [...COOLING, 'spoke', 50]],
    ['start for late-output', [...IDLE, 'spoke', 'evicted', 'stopped']],
    ['start for compacted', [...PARKED, 'compacted', 'expiredStale', 'stopped']],
    ['start for compacted', [...IDLE, 'compacted', 'died', 'stopped']],
  ])('names the first cause of a rebuild: %s', (how, moves) => {
    expect(after(session, ...moves, 'askMore')).toBe(starting(how))
  })

  it('names a Stop as the cause when the next step overtakes its cancel', () => {
    expect(after(session, ...PARKED, 'askResult', 'aborted', 'askMore', 'replied')).toBe(
      starting('respawn for stopped'),
    )
  })

  it('says what happened in every failure of its own', () => {
    for (const { message } of Object.values(failures)) expect(inEnglish(message)).toMatch(/^The \w.*\.$/)
  })
})
