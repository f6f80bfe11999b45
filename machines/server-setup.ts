/** The server chart's data and events, and what each guard, delay and action means. */
import { assertEvent, assign, enqueueActions, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import { type TimerEvent, machineTypes, placeholder } from './support.ts'

export interface ServerLimits {
  maxSessions: number
  idleTimeoutMs: number
}

/** A `query`, such as for the model list, reaches no model and does not count towards `maxSessions`. */
export interface Client {
  id: string
  use: 'step' | 'query'
}

export type ProcessCommand = {
  type: `process.${'locate' | 'download' | 'start' | 'verify' | 'poll' | 'sweep' | 'reject' | 'stop'}`
}

export type ProcessFact =
  /** A program is being asked for its version, or has given a good one. It is `replaceable` if the user did not name it. */
  | { type: 'process.asking' | 'process.found'; replaceable: boolean }
  | { type: 'process.missing' }
  | { type: 'process.progressed'; percent: number }
  | { type: 'process.listening' }
  | { type: 'process.verified' }
  | { type: 'process.swept' }
  | { type: 'process.failed'; failure: Failure }
  | { type: 'process.stopped' }

export type ServerEvent =
  | TimerEvent
  | ProcessFact
  | ({ type: 'client.asked'; limits: ServerLimits } & Client)
  | { type: 'client.left'; id: string }
  /** DSH opened a chat, so a step is likely to come. */
  | { type: 'host.opened' }
  /** The settings have changed, so only clients that began with the old ones still need this server. */
  | { type: 'host.outdated' }
  /** The process has stopped answering. */
  | { type: 'host.replaced' }
  | { type: 'host.closed' }

/** What the server tells one client. After `server.retired`, the client asks the next server. */
export type Admission =
  { type: 'server.admitted' | 'server.retired'; id: string } | { type: 'server.failed'; id: string; failure: Failure }

export interface ServerContext {
  limits: ServerLimits
  /** First come, first served. */
  waiting: Client[]
  admitted: Client[]
  replaceable: boolean
  /** Whether a program that exited while starting has had its second try. */
  hasRetried: boolean
  isOutdated: boolean
  /** Whether a chat has wanted it. A server that only listed models is not worth its memory for long. */
  usedByChat: boolean
}

const steps = (clients: Client[]): Client[] => clients.filter(({ use }) => use === 'step')

function nextInLine({ waiting, admitted, limits }: ServerContext): Client[] {
  const room = Math.max(0, limits.maxSessions - steps(admitted).length)
  return [...waiting.filter(({ use }) => use === 'query'), ...steps(waiting).slice(0, room)]
}

const command = (type: ProcessCommand['type']): ProcessCommand => ({ type })

export const serverSetup = setup({
  types: machineTypes<{ context: ServerContext; input: ServerLimits; events: ServerEvent; emitted: Admission }>(),
  actors: { process: placeholder<ProcessCommand>() },
  delays: {
    stageTimeout: 60_000,
    versionTimeout: 15_000,
    sweepTimeout: 10_000,
    // The download gives each registry 30 s of silence before it tries the next.
    downloadStall: 120_000,
    pollInterval: 250,
    lingerTimeout: ({ context: { limits, usedByChat } }) =>
      usedByChat ? limits.idleTimeoutMs : Math.min(limits.idleTimeoutMs, 10_000),
    stopTimeout: 5000,
  },
  guards: {
    isReplaceable: ({ context }) => context.replaceable,
    /** A second try may save a download, unless the program has shown that it is unfit. */
    deservesSecondTry: ({ context, event }) => {
      assertEvent(event, 'process.failed')
      return context.replaceable && !context.hasRetried && event.failure.code !== 'ISOLATION_FAILED'
    },
    isAbandoned: ({ context }) => context.isOutdated && context.waiting.length + context.admitted.length === 0,
    hasRoom: ({ context }) => nextInLine(context).length > 0,
    isUnused: ({ context }) => context.admitted.length === 0,
    isWanted: ({ context }) => context.waiting.length > 0,
  },
  actions: {
    locate: sendTo('process', command('process.locate')),
    download: sendTo('process', command('process.download')),
    start: sendTo('process', command('process.start')),
    verify: sendTo('process', command('process.verify')),
    poll: sendTo('process', command('process.poll')),
    sweep: sendTo('process', command('process.sweep')),
    rejectProgram: sendTo('process', command('process.reject')),
    stop: sendTo('process', command('process.stop')),
    noteProgram: assign(({ event }) => {
      assertEvent(event, ['process.asking', 'process.found'])
      return { replaceable: event.replaceable }
    }),
    noteRetry: assign({ hasRetried: true }),
    noteOutdated: assign({ isOutdated: true }),
    noteChat: assign({ usedByChat: true }),
    enqueueClient: assign(({ context, event }) => {
      assertEvent(event, 'client.asked')
      const { id, use, limits } = event
      return { waiting: [...context.waiting, { id, use }], limits, usedByChat: context.usedByChat || use === 'step' }
    }),
    forgetClient: assign(({ context: { waiting, admitted }, event }) => {
      assertEvent(event, 'client.left')
      const stays = ({ id }: Client): boolean => id !== event.id
      return { waiting: waiting.filter(stays), admitted: admitted.filter(stays) }
    }),
    admitNext: enqueueActions(({ context, enqueue }) => {
      const next = nextInLine(context)
      const waiting = context.waiting.filter((client) => !next.includes(client))
      enqueue.assign({ waiting, admitted: [...context.admitted, ...next] })
      for (const { id } of next) enqueue.emit({ type: 'server.admitted', id })
    }),
    redirectWaiting: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ waiting: [] })
      for (const { id } of context.waiting) enqueue.emit({ type: 'server.retired', id })
    }),
    /** With the given failure, or else the event's. */
    failClients: enqueueActions(({ context, event, enqueue }, given: Failure | undefined) => {
      const failure = given ?? (assertEvent(event, 'process.failed'), event.failure)
      enqueue.assign({ waiting: [], admitted: [] })
      for (const { id } of [...context.admitted, ...context.waiting]) {
        enqueue.emit({ type: 'server.failed', id, failure })
      }
    }),
  },
})
