/** Each machine's alphabet, for its table and for its paths. */
import { catalogMachine } from '../../machines/catalog.ts'
import { poolMachine } from '../../machines/pool.ts'
import { rebuildMachine } from '../../machines/rebuild.ts'
import { requestMachine } from '../../machines/request.ts'
import { serverMachine } from '../../machines/server.ts'
import { sessionMachine } from '../../machines/session.ts'
import { toolCallMachine } from '../../machines/tool-call.ts'
import { turnMachine } from '../../machines/turn.ts'
import { KEY, LIMITS, TRAITS, reply, request as agentRequest, result, user } from '../conversation/samples.ts'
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
    rest.isEarly && 'early',
    rest.outcome,
    rest.historyIsStale && 'stale',
    rest.spoke && 'spoke',
    rest.failure?.code,
    rest.fallbackFor && `after ${rest.fallbackFor.code}`,
    rest.method && `${rest.method} for ${rest.reason}`,
    (rest.key ?? rest.tuning)?.model,
    rest.checkpoint && `at ${rest.checkpoint}`,
    rest.traits && (rest.retuned ? 'retuned' : 'new'),
    type === 'step.finish' && rest.reason,
    rest.usage && `${rest.usage.inputTokens} tokens`,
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
  delays: {
    settleWindow: ({ batch, announced }) => (batch.length === announced.length ? 2 : 400),
    lateOutputWindow: 50,
    releaseDelay: 500,
    requestTimeout: 300_000,
    cancelTimeout: 5000,
  },
  events: {
    spoke,
    progressed: { type: 'agent.progressed' },
    split: { type: 'agent.split' },
    stuck: { type: 'agent.stuck' },
    compacted: { type: 'agent.compacted' },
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
  input: { method, reason: 'effort', key: KEY, checkpoint: 'c', requestTimeoutMs },
  brief,
  delays: {
    drainWindow: 250,
    retuneTimeout: 10_000,
    checkTimeout: 30_000,
    startTimeout: 120_000,
    loadTimeout: 30_000,
    evidenceTimeout: 8000,
  },
  events: {
    ready: { type: 'agent.ready', traits: TRAITS },
    stopped: { type: 'agent.stopped' },
    compacted: { type: 'agent.compacted' },
    checked: { type: 'start.checked', hasFallback: false },
    checkedTwoEngines: { type: 'start.checked', hasFallback: true },
    launched: { type: 'start.launched', loads: false },
    launchedToLoad: { type: 'start.launched', loads: true },
    opened: { type: 'start.opened' },
    doubted: { type: 'start.doubted', failure: failure('DOUBT') },
    verified: { type: 'start.verified', rejection: undefined },
    verifiedButLogin: { type: 'start.verified', rejection: failure('LOGIN_REQUIRED') },
    authenticated: { type: 'start.authenticated' },
    connected: { type: 'start.connected' },
    failed: failed('QUOTA'),
    exited: failed('TRANSPORT'),
    unfit: failed('INVALID_CONFIG'),
    loggedOut: failed('LOGIN_REQUIRED'),
  },
})

const turnDone = (outcome, more = {}) => ({
  type: 'xstate.done.actor.turn',
  output: { outcome, historyIsStale: false, spoke: false, ...more },
})
const rebuildDone = (output) => ({ type: 'xstate.done.actor.rebuild', output })
const requested = (messages, key = {}) => ({ type: 'host.requested', request: agentRequest(messages, key) })

export const session: Subject = {
  machine: sessionMachine,
  input: LIMITS,
  children: ['agent', 'host', 'turn', 'rebuild'],
  brief,
  delays: { idleTimeout: 900_000, lateOutputWindow: 50, costTimeout: 1000, stopTimeout: 4000 },
  events: {
    opened: { type: 'host.opened', key: KEY },
    ask: requested([user('one')]),
    askAndPrewarm: { type: 'host.requested', request: { ...agentRequest([user('one')]), prewarm: true } },
    askMore: requested([user('one'), reply('two'), user('three')]),
    askEffort: requested([user('one'), reply('two'), user('three')], { effort: 'high' }),
    askResult: requested([user('one'), reply('', 'a'), result('a')]),
    askLongResult: requested([user('one'), reply('', 'a'), result('a', 'x'.repeat(2000))]),
    finishedText: { type: 'host.finished', reply: reply('two') },
    finishedAtCheckpoint: { type: 'host.finished', reply: reply('two'), checkpoint: 'c' },
    finishedCall: { type: 'host.finished', reply: reply('', 'a') },
    aborted: { type: 'host.aborted' },
    closed: { type: 'host.closed' },
    evicted: { type: 'pool.evicted' },
    ready: { type: 'agent.ready', traits: TRAITS },
    progressed: { type: 'agent.progressed' },
    replied: { type: 'agent.replied', ending: 'cancelled' },
    launched: { type: 'start.launched' },
    stopped: { type: 'agent.stopped' },
    died: failed('TRANSPORT'),
    spoke,
    called: called('a'),
    measured: { type: 'agent.measured', measure: { fraction: 0.5, credits: 1 } },
    compacted: { type: 'agent.compacted' },
    built: rebuildDone({ traits: TRAITS, retuned: false }),
    builtMarkingEnds: rebuildDone({ traits: { ...TRAITS, marksTurnEnd: true }, retuned: false }),
    retuned: rebuildDone({ traits: TRAITS, retuned: true }),
    notBuilt: rebuildDone({ failure: failure('LOGIN_REQUIRED') }),
    completed: turnDone('completed', { historyIsStale: true }),
    expired: turnDone('expired'),
    expiredStale: turnDone('expired', { historyIsStale: true }),
    cancelled: turnDone('cancelled', { historyIsStale: true }),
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

export const catalog = (freshMs = 0): Subject => ({
  machine: catalogMachine,
  input: { freshMs, fetchTimeoutMs: 5000, loadTimeoutMs: 300_000, retryMs: 10_000, timeout: failure('TIMEOUT') },
  children: ['fetch', 'load'],
  brief,
  delays: { freshness: (context) => context.freshMs, retryDelay: 10_000, fetchTimeout: 5000, loadTimeout: 300_000 },
  events: {
    readR: { type: 'reader.asked', id: 'r', wantsNew: false },
    renewN: { type: 'reader.asked', id: 'n', wantsNew: true },
    loadA: { type: 'reader.asked', id: 'a', wantsNew: true, loads: 'm' },
    loadB: { type: 'reader.asked', id: 'b', wantsNew: true, loads: 'm' },
    leftA: { type: 'reader.left', id: 'a' },
    leftR: { type: 'reader.left', id: 'r' },
    used: { type: 'host.read' },
    outdated: { type: 'host.outdated' },
    closed: { type: 'host.closed' },
    asked: { type: 'source.asked' },
    answered: { type: 'source.answered', freshMs: 60_000 },
    failed: { type: 'source.failed', failure: failure('QUOTA') },
    loaded: { type: 'source.loaded' },
  },
})

const usage = { inputTokens: 3, outputTokens: 0 }
const finished = (reason, ...calls) => ({ type: 'gateway.finished', end: { reason, calls, usage } })

export const request = (requestTimeoutMs = LIMITS.requestTimeoutMs, isTitle = false): Subject => ({
  machine: requestMachine,
  input: { model: 'm', messages: 1, requestTimeoutMs, isTitle },
  children: ['gateway', 'host'],
  brief,
  delays: {
    acceptTimeout: 30_000,
    requestTimeout: 300_000,
    keepAliveLimit: 1_200_000,
    exitWindow: 500,
    chatWindow: 1000,
  },
  events: {
    chatAsked: { type: 'chat.asked' },
    chatAnswered: { type: 'chat.answered' },
    admitted: { type: 'server.admitted' },
    retired: { type: 'server.retired' },
    serverFailed: { type: 'server.failed', failure: failure('CLI_NOT_FOUND') },
    accepted: { type: 'gateway.accepted' },
    progressed: { type: 'gateway.progressed' },
    keptAlive: { type: 'gateway.keptAlive' },
    spoke: { ...spoke, type: 'gateway.spoke' },
    stop: finished('stop'),
    calls: finished('tool-calls', { id: 'a' }),
    cutOff: finished('max-tokens'),
    failed: { type: 'gateway.failed', failure: failure('QUOTA'), usage },
    disconnected: { type: 'gateway.disconnected' },
    aborted: { type: 'host.aborted' },
    closed: { type: 'host.closed' },
  },
})

const serverLimits = (maxSessions) => ({ maxSessions, idleTimeoutMs: LIMITS.idleTimeoutMs })
export const clientAsked = (id, use = 'step', maxSessions = 1) => ({
  type: 'client.asked',
  id,
  use,
  limits: serverLimits(maxSessions),
})

export const server: Subject = {
  machine: serverMachine,
  input: serverLimits(1),
  children: ['process'],
  brief,
  delays: {
    stageTimeout: 60_000,
    versionTimeout: 15_000,
    sweepTimeout: 10_000,
    downloadStall: 120_000,
    pollInterval: 250,
    lingerTimeout: ({ usedByChat }) => (usedByChat ? 900_000 : 10_000),
    stopTimeout: 5000,
  },
  events: {
    stepA: clientAsked('a'),
    stepB: clientAsked('b'),
    queryQ: clientAsked('q', 'query'),
    leftA: { type: 'client.left', id: 'a' },
    leftB: { type: 'client.left', id: 'b' },
    opened: { type: 'host.opened' },
    outdated: { type: 'host.outdated' },
    replaced: { type: 'host.replaced' },
    closed: { type: 'host.closed' },
    asking: { type: 'process.asking', replaceable: false },
    askingOnPath: { type: 'process.asking', replaceable: true },
    found: { type: 'process.found', replaceable: false },
    foundOnPath: { type: 'process.found', replaceable: true },
    missing: { type: 'process.missing' },
    progressed: { type: 'process.progressed', percent: 1 },
    listening: { type: 'process.listening' },
    verified: { type: 'process.verified' },
    swept: { type: 'process.swept' },
    failed: { type: 'process.failed', failure: failure('QUOTA') },
    unfit: { type: 'process.failed', failure: failure('ISOLATION_FAILED') },
    stopped: { type: 'process.stopped' },
  },
}
