/** Samples for the charts that drive an agent. */
import type { Failure } from '../../src/conversation/failure.ts'
import type { Message } from '../../src/conversation/message.ts'
import type { Answer } from '../../src/conversation/plan.ts'
import type { LaunchKey, Limits } from '../../src/conversation/request.ts'
import type { PoolEvent } from '../pool.ts'
import type { RebuildEvent, RebuildInput, RebuildOutput } from '../rebuild-setup.ts'
import type { SessionContext, SessionEvent } from '../session-setup.ts'
import type { ToolCallEvent, ToolCallInput } from '../tool-call.ts'
import type { TurnContext, TurnEvent, TurnInput, TurnOutput } from '../turn-setup.ts'
import { KEY, LIMITS, TRAITS, failure, reply, request, result, user } from './conversation.ts'
import { defineSample } from './sample.ts'

const failed = (code: Failure['code']) => ({ type: 'agent.failed', failure: failure(code) }) as const
const called = (id: string) => ({ type: 'bridge.called', call: { id, name: 'bash', arguments: '{}' } }) as const
const answer = (id: string): Answer => ({ result: result(id), followUps: [] })
const spoke = { type: 'agent.spoke', output: { kind: 'text', text: 'hi' } } as const

export const toolCall = defineSample<ToolCallInput, ToolCallEvent, unknown>({
  input: { id: 'a', name: 'bash', parkTimeoutMs: LIMITS.parkTimeoutMs },
  named: {
    offered: { type: 'turn.offered' },
    parked: { type: 'turn.parked' },
    answered: { type: 'turn.answered', answer: answer('a') },
    withdrew: { type: 'turn.withdrew' },
    dropped: { type: 'bridge.dropped' },
  },
})

/** Calls are `a` and `b` at the bridge, and `A` and `B` in the agent's announcements. */
export const turn = defineSample<TurnInput, TurnEvent, TurnContext>({
  input: { prompt: { messages: [user('hi')], interrupted: [] }, limits: LIMITS },
  named: {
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
    droppedA: { type: 'bridge.dropped', id: 'a', how: 'closed' },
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
  canHappen(name, { value, context }) {
    const { batch, heldCalls, heldOutput, answered, announced, unseenRounds } = context
    const open = [...batch, ...heldCalls].map(({ id }) => id)
    // These two are tried only at the start of a turn, since each would multiply the graph.
    if (name === 'split' || name === 'stuck') {
      return !context.spoke && open.length + answered.length + announced.length === 0
    }
    if (unseenRounds > 0 && typeof value === 'object' && value.attached) return false
    if (name.startsWith('called')) return ![...open, ...answered].includes(name.slice(-1).toLowerCase())
    if (name === 'resumedA') return batch.length === 1 && batch[0]?.id === 'a'
    return name === 'expiredA' ? open.includes('a') : name !== 'spoke' || heldOutput.length === 0
  },
})

export const rebuild = defineSample<RebuildInput, RebuildEvent, unknown>({
  input: { method: 'start', reason: 'effort', key: KEY, checkpoint: 'c', requestTimeoutMs: LIMITS.requestTimeoutMs },
  named: {
    ready: { type: 'agent.ready', traits: TRAITS },
    stopped: { type: 'agent.stopped' },
    compacted: { type: 'agent.compacted' },
    checked: { type: 'start.checked', hasFallback: false },
    checkedTwoEngines: { type: 'start.checked', hasFallback: true },
    launched: { type: 'start.launched', loads: false },
    launchedToLoad: { type: 'start.launched', loads: true },
    opened: { type: 'start.opened' },
    doubted: { type: 'start.doubted', failure: failure('BRIDGE_UNREACHABLE') },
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

const turnDone = (outcome: TurnOutput['outcome'], more: Partial<TurnOutput> = {}): SessionEvent => ({
  type: 'xstate.done.actor.turn',
  output: { outcome, historyIsStale: false, spoke: false, failure: undefined, ...more },
})
const rebuildDone = (output: RebuildOutput): SessionEvent => ({ type: 'xstate.done.actor.rebuild', output })
const requested = (messages: Message[], key: Partial<LaunchKey> = {}): SessionEvent => ({
  type: 'host.requested',
  request: request(messages, key),
})

/** `xstate/graph` runs no child, so the ends of `turn` and `rebuild` are among the events. */
export const session = defineSample<Limits, SessionEvent, SessionContext>({
  input: LIMITS,
  named: {
    opened: { type: 'host.opened', key: KEY },
    ask: requested([user('one')]),
    askAndPrewarm: { type: 'host.requested', request: { ...request([user('one')]), prewarm: true } },
    askMore: requested([user('one'), reply('two'), user('three')]),
    askEffort: requested([user('one'), reply('two'), user('three')], { effort: 'high' }),
    askResult: requested([user('one'), reply('', 'a'), result('a')]),
    askLongResult: requested([user('one'), reply('', 'a'), result('a', 'x'.repeat(2000))]),
    finishedText: { type: 'host.finished', reply: reply('two'), checkpoint: undefined },
    finishedAtCheckpoint: { type: 'host.finished', reply: reply('two'), checkpoint: 'c' },
    finishedCall: { type: 'host.finished', reply: reply('', 'a'), checkpoint: undefined },
    aborted: { type: 'host.aborted' },
    closed: { type: 'host.closed' },
    evicted: { type: 'pool.evicted' },
    ready: { type: 'agent.ready', traits: TRAITS },
    progressed: { type: 'agent.progressed' },
    replied: { type: 'agent.replied', ending: 'cancelled' },
    launched: { type: 'start.launched', loads: false },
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
  canHappen(name, { value, context: { step, plan, prewarm } }) {
    if (name.startsWith('ask')) return !step && value !== 'closing' && value !== 'leaving'
    // This is tried only on a first step, since it would double the graph.
    if (name === 'builtMarkingEnds') {
      return !prewarm && plan?.kind === 'rebuild' && plan.reason === 'first' && step?.messages.length === 1
    }
    if (name === 'retuned') return plan?.kind === 'retune'
    return !/^(finished|truncated|turnFailedLate)/.test(name) || Boolean(step)
  },
  identify({ step, plan, ledger, stale, owesOverflow, prewarm }) {
    const last = ledger?.messages.at(-1)
    return [
      step && [step.key.effort, JSON.stringify(step.messages).length],
      plan?.kind,
      ledger && [
        Math.min(ledger.messages.length, 3),
        last?.role === 'assistant' && last.calls.length,
        ledger.traits.marksTurnEnd,
      ],
      stale && stale === 'compacted',
      owesOverflow,
      prewarm,
    ]
  },
})

export const pool = defineSample<undefined, PoolEvent, unknown>({
  input: undefined,
  named: {
    askedA: { type: 'host.asked', id: 'a', use: 'busy', maxSessions: 1 },
    askedB: { type: 'host.asked', id: 'b', use: 'busy', maxSessions: 1 },
    spareB: { type: 'host.asked', id: 'b', use: 'spare', maxSessions: 1 },
    sideC: { type: 'host.asked', id: 'c', use: 'side', maxSessions: 1 },
    idledA: { type: 'session.idled', id: 'a' },
    leftA: { type: 'session.left', id: 'a' },
    unloaded: { type: 'host.unloaded' },
    drained: { type: 'host.drained' },
  },
})
