/** Samples for the charts that drive a gateway, and for the list of models. */
import type { Call } from '../../src/conversation/message.ts'
import type { StepEnd } from '../../src/conversation/step.ts'
import type { CatalogContext, CatalogEvent, CatalogInput } from '../catalog-setup.ts'
import type { RequestEvent, RequestInput } from '../request.ts'
import type { Client, ServerContext, ServerEvent, ServerLimits } from '../server-setup.ts'
import type { SignInEvent } from '../sign-in.ts'
import { LIMITS, failure } from './conversation.ts'
import { defineSample } from './sample.ts'

const usage = { inputTokens: 3, outputTokens: 0 }
const finished = (reason: StepEnd['reason'], ...calls: Call[]): RequestEvent => ({
  type: 'gateway.finished',
  end: { reason, calls, usage },
})

export const request = defineSample<RequestInput, RequestEvent, unknown>({
  input: { model: 'm', messages: 1, requestTimeoutMs: LIMITS.requestTimeoutMs, isTitle: false },
  named: {
    chatAsked: { type: 'chat.asked' },
    chatAnswered: { type: 'chat.answered' },
    admitted: { type: 'server.admitted', id: 'a' },
    retired: { type: 'server.retired', id: 'a' },
    serverFailed: { type: 'server.failed', id: 'a', failure: failure('CLI_NOT_FOUND') },
    accepted: { type: 'gateway.accepted' },
    progressed: { type: 'gateway.progressed' },
    keptAlive: { type: 'gateway.keptAlive' },
    spoke: { type: 'gateway.spoke', output: { kind: 'text', text: 'hi' } },
    stop: finished('stop'),
    calls: finished('tool-calls', { id: 'a', name: 'bash', arguments: '{}' }),
    cutOff: finished('max-tokens'),
    failed: { type: 'gateway.failed', failure: failure('QUOTA'), usage },
    disconnected: { type: 'gateway.disconnected' },
    aborted: { type: 'host.aborted' },
    closed: { type: 'host.closed' },
  },
})

const limits: ServerLimits = { maxSessions: 1, idleTimeoutMs: LIMITS.idleTimeoutMs }
const clientAsked = (id: string, use: Client['use'] = 'step'): ServerEvent => ({
  type: 'client.asked',
  id,
  use,
  limits,
})

/** The name of an event that brings a client or a reader ends with its id. */
const isAmong = (name: string, present: { id: string }[]): boolean =>
  present.some(({ id }) => id === name.slice(-1).toLowerCase())

export const server = defineSample<ServerLimits, ServerEvent, ServerContext>({
  input: limits,
  named: {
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
  canHappen: (name, { context: { waiting, admitted } }) =>
    !/^(step|query)/.test(name) || !isAmong(name, [...waiting, ...admitted]),
  identify: ({ usedByChat, hasRetried, replaceable, isOutdated, waiting, admitted }) => [
    waiting,
    admitted,
    isOutdated,
    admitted.length + waiting.length === 0 && [usedByChat, replaceable, hasRetried],
  ],
})

export const catalog = defineSample<CatalogInput, CatalogEvent, CatalogContext>({
  input: { freshMs: 0, fetchTimeoutMs: 5000, loadTimeoutMs: 300_000, retryMs: 10_000, timeout: failure('TIMEOUT') },
  named: {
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
  canHappen(name, { context: { batch, queue } }) {
    const readers = [...batch, ...queue]
    return !/^(read|renew|load)[A-Z]/.test(name) || (readers.length < 2 && !isAmong(name, readers))
  },
  identify: ({ batch, queue, isOutdated, freshMs }) => [batch, queue, isOutdated, freshMs > 0],
})

export const signIn = defineSample<undefined, SignInEvent, unknown>({
  input: undefined,
  named: {
    invited: { type: 'login.invited', needsCode: false },
    invitedForCode: { type: 'login.invited', needsCode: true },
    pending: { type: 'login.pending' },
    succeeded: { type: 'login.succeeded' },
    failed: { type: 'login.failed', failure: failure('LOGIN_REQUIRED') },
    pasted: { type: 'user.pasted' },
    cancelled: { type: 'user.cancelled' },
  },
})
