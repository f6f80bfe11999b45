/** Each machine's alphabet, for its table and for its paths. */
import { poolMachine } from '../../machines/pool.ts'
import { rebuildMachine } from '../../machines/rebuild.ts'
import { sessionMachine } from '../../machines/session.ts'
import { toolCallMachine } from '../../machines/tool-call.ts'
import { turnMachine } from '../../machines/turn.ts'
import { CAPACITY, KEY, LIMITS, reply, request, result, user } from '../conversation/samples.ts'
import type { Subject } from './rig.ts'

const failure = (code) => ({ code, message: 'It failed.' })
const failed = (code = 'SERVER') => ({ type: 'agent.failed', failure: failure(code) })
const called = (id) => ({ type: 'bridge.called', call: { id, name: 'bash', arguments: '{}' } })
const answer = (id) => ({ result: result(id), followUps: [] })
const spoke = { type: 'agent.spoke', output: { kind: 'text', text: 'hi' } }

/** An event's type, and whichever of its details tell it from its kind. */
function brief({ type, ...rest }) {
  const details = [
    rest.id,
    rest.name,
    rest.parkTimeoutMs,
    rest.output?.text,
    rest.calls?.map(({ id }) => id).join(' '),
    (rest.answers ?? [rest.answer]).map((each) => each?.result.callId).join(' '),
    rest.prompt && `${rest.prompt.messages.length} new`,
    rest.outcome,
    rest.intact === false && 'spoilt',
    rest.spoke && 'spoke',
    rest.failure?.code,
    rest.method && `${rest.method} for ${rest.reason}`,
    (rest.key ?? rest.tuning)?.model,
    rest.capacity && (rest.retuned ? 'retuned' : 'new'),
    rest.measure && JSON.stringify(rest.measure),
  ]
  return [type !== 'input' && type, ...details].filter(Boolean).join(' ')
}

export const toolCall: Subject = {
  machine: toolCallMachine,
  input: { id: 'a', name: 'bash', parkTimeoutMs: LIMITS.parkTimeoutMs },
  brief,
  delays: { parkTimeout: 120_000 },
  events: {
    offered: { type: 'turn.offered' },
    parked: { type: 'turn.parked' },
    answered: { type: 'turn.answered', answer: answer('a') },
    withdrew: { type: 'turn.withdrew' },
    dropped: { type: 'bridge.dropped' },
  },
}

/** Calls are `a` and `b` at the bridge, and `A` and `B` in the agent's announcements. */
export const turn: Subject = {
  machine: turnMachine,
  input: { prompt: { messages: [user('hi')], interrupted: [] }, limits: LIMITS },
  children: ['toolCall'],
  brief,
  delays: { settleWindow: 400, batchGrace: 2, requestTimeout: 300_000, cancelTimeout: 5000 },
  events: {
    spoke,
    progressed: { type: 'agent.progressed' },
    announcedA: { type: 'agent.announced', id: 'A' },
    announcedB: { type: 'agent.announced', id: 'B' },
    calledA: called('a'),
    calledB: called('b'),
    endedA: { type: 'agent.callEnded', id: 'A', how: 'delivered' },
    failedA: { type: 'agent.callEnded', id: 'A', how: 'failed' },
    lostA: { type: 'agent.callEnded', id: 'A', how: 'timed-out' },
    droppedA: { type: 'bridge.dropped', id: 'a' },
    expiredA: { type: 'call.expired', id: 'a' },
    retracted: { type: 'agent.retracted' },
    complete: { type: 'agent.replied', ending: 'complete' },
    truncated: { type: 'agent.replied', ending: 'truncated' },
    cancelled: { type: 'agent.replied', ending: 'cancelled' },
    failed: failed('QUOTA'),
    resumedA: { type: 'host.resumed', answers: [answer('a')], limits: LIMITS },
    diverged: { type: 'host.diverged' },
    aborted: { type: 'host.aborted' },
  },
}

export const rebuild = (method, requestTimeoutMs = LIMITS.requestTimeoutMs): Subject => ({
  machine: rebuildMachine,
  input: { method, reason: 'effort', key: KEY, requestTimeoutMs },
  brief,
  delays: { drainWindow: 250, retuneTimeout: 10_000, startTimeout: 120_000 },
  events: {
    ready: { type: 'agent.ready', capacity: CAPACITY },
    stopped: { type: 'agent.stopped' },
    progressed: { type: 'agent.progressed' },
    failed: failed('QUOTA'),
  },
})

const turnDone = (outcome, more = {}) => ({
  type: 'xstate.done.actor.turn',
  output: { outcome, intact: true, spoke: false, ...more },
})
const rebuildDone = (output) => ({ type: 'xstate.done.actor.rebuild', output })
const requested = (messages, key = {}) => ({ type: 'host.requested', request: request(messages, key) })

export const session: Subject = {
  machine: sessionMachine,
  input: LIMITS,
  children: ['agent', 'host', 'turn', 'rebuild'],
  brief,
  delays: { idleTimeout: 900_000, lateOutputWindow: 50, stopTimeout: 4000 },
  events: {
    opened: { type: 'host.opened', key: KEY },
    ask: requested([user('one')]),
    askMore: requested([user('one'), reply('two'), user('three')]),
    askEffort: requested([user('one'), reply('two'), user('three')], { effort: 'high' }),
    askResult: requested([user('one'), reply('', 'a'), result('a')]),
    askLongResult: requested([user('one'), reply('', 'a'), result('a', 'x'.repeat(2000))]),
    finishedText: { type: 'host.finished', reply: reply('two') },
    finishedCall: { type: 'host.finished', reply: reply('', 'a') },
    aborted: { type: 'host.aborted' },
    closed: { type: 'host.closed' },
    evicted: { type: 'pool.evicted' },
    ready: { type: 'agent.ready', capacity: CAPACITY },
    progressed: { type: 'agent.progressed' },
    stopped: { type: 'agent.stopped' },
    died: failed('TRANSPORT'),
    spoke,
    called: called('a'),
    measured: { type: 'agent.measured', measure: { tokens: 7 } },
    compacted: { type: 'agent.compacted' },
    built: rebuildDone({ capacity: CAPACITY, retuned: false }),
    retuned: rebuildDone({ capacity: CAPACITY, retuned: true }),
    notBuilt: rebuildDone({ failure: failure('LOGIN_REQUIRED') }),
    completed: turnDone('completed', { intact: false }),
    expired: turnDone('expired'),
    spoilt: turnDone('expired', { intact: false }),
    cancelled: turnDone('cancelled', { intact: false }),
    truncated: turnDone('truncated'),
    turnFailed: turnDone('failed', { failure: failure('QUOTA') }),
    turnFailedLate: turnDone('failed', { failure: failure('QUOTA'), spoke: true }),
  },
}

export const asked = (id, use = 'busy', maxSessions = 1) => ({ type: 'host.asked', id, use, maxSessions })
export const idled = (id) => ({ type: 'session.idled', id })

export const pool: Subject = {
  machine: poolMachine,
  brief,
  delays: {},
  events: {
    askedA: asked('a'),
    askedB: asked('b'),
    spareB: asked('b', 'spare'),
    sideC: asked('c', 'side'),
    idledA: idled('a'),
    leftA: { type: 'session.left', id: 'a' },
    unloaded: { type: 'host.unloaded' },
    drained: { type: 'host.drained' },
  },
}
