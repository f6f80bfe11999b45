/** Each machine with its sample, and with the length of each of its timers written out by hand. */
import { catalogMachine } from '../../machines/catalog.ts'
import { poolMachine } from '../../machines/pool.ts'
import { rebuildMachine } from '../../machines/rebuild.ts'
import { requestMachine } from '../../machines/request.ts'
import * as samples from '../../machines/samples/index.ts'
import { serverMachine } from '../../machines/server.ts'
import { sessionMachine } from '../../machines/session.ts'
import { signInMachine } from '../../machines/sign-in.ts'
import { toolCallMachine } from '../../machines/tool-call.ts'
import { turnMachine } from '../../machines/turn.ts'
import type { Subject } from './rig.ts'

/** An event's type, and whichever of its details tell it from its kind. */
function brief({ type, ...rest }) {
  const details = [
    !type.startsWith('step.') && rest.id,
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

const subjectOf = (machine, sample, input = {}) => ({
  machine,
  sample,
  input: sample.input && { ...sample.input, ...input },
  events: sample.named,
  brief,
})

export const toolCall: Subject = { ...subjectOf(toolCallMachine, samples.toolCall), delays: { parkTimeout: 120_000 } }

export const turn: Subject = {
  ...subjectOf(turnMachine, samples.turn),
  children: ['toolCall'],
  delays: {
    settleWindow: ({ batch, announced }) => (batch.length === announced.length ? 2 : 400),
    lateOutputWindow: 50,
    releaseDelay: 500,
    requestTimeout: 300_000,
    cancelTimeout: 5000,
  },
}

export const rebuild = (method, requestTimeoutMs = 300_000): Subject => ({
  ...subjectOf(rebuildMachine, samples.rebuild, { method, requestTimeoutMs }),
  delays: {
    drainWindow: 250,
    retuneTimeout: 10_000,
    checkTimeout: 30_000,
    startTimeout: 120_000,
    loadTimeout: 30_000,
    evidenceTimeout: 8000,
  },
})

export const session: Subject = {
  ...subjectOf(sessionMachine, samples.session),
  children: ['agent', 'host', 'turn', 'rebuild'],
  delays: { idleTimeout: 900_000, lateOutputWindow: 50, costTimeout: 1000, stopTimeout: 4000 },
}

export const asked = (id, use = 'busy', maxSessions = 1) => ({ type: 'host.asked', id, use, maxSessions })
export const idled = (id) => ({ type: 'session.idled', id })

export const pool: Subject = { ...subjectOf(poolMachine, samples.pool), delays: {} }

export const catalog = (freshMs = 0): Subject => ({
  ...subjectOf(catalogMachine, samples.catalog, { freshMs }),
  children: ['fetch', 'load'],
  delays: { freshness: (context) => context.freshMs, retryDelay: 10_000, fetchTimeout: 5000, loadTimeout: 300_000 },
})

export const request = (requestTimeoutMs = 300_000, isTitle = false): Subject => ({
  ...subjectOf(requestMachine, samples.request, { requestTimeoutMs, isTitle }),
  children: ['gateway', 'host'],
  delays: {
    acceptTimeout: 30_000,
    requestTimeout: 300_000,
    keepAliveLimit: 1_200_000,
    exitWindow: 500,
    chatWindow: 1000,
  },
})

export const clientAsked = (id, use = 'step', maxSessions = 1) => ({
  type: 'client.asked',
  id,
  use,
  limits: { ...samples.server.input, maxSessions },
})

export const server: Subject = {
  ...subjectOf(serverMachine, samples.server),
  children: ['process'],
  delays: {
    stageTimeout: 60_000,
    versionTimeout: 15_000,
    sweepTimeout: 10_000,
    downloadStall: 120_000,
    pollInterval: 250,
    lingerTimeout: ({ usedByChat }) => (usedByChat ? 900_000 : 10_000),
    stopTimeout: 5000,
  },
}

export const signIn: Subject = {
  ...subjectOf(signInMachine, samples.signIn),
  children: ['login'],
  delays: { answerTimeout: 60_000, pollInterval: 500, userTimeout: 900_000 },
}
