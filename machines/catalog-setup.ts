/** The catalog chart's data and events, and what each guard, delay and action means. */
import { type EventObject, assertEvent, assign, enqueueActions, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import { type TimerEvent, machineTypes, placeholder } from './support.ts'

export interface CatalogInput {
  /** How much longer the list that it starts with is fresh. 0 if it has none. */
  freshMs: number
  fetchTimeoutMs: number
  loadTimeoutMs: number
  /** How long a failure is given as the answer, before the source is asked again. */
  retryMs: number
  /** The failure of a fetch that runs out of time. */
  timeout: Failure
}

/** Someone who waits for the list. */
export interface Reader {
  id: string
  /** A fetch that began before this reader asked will not do. */
  wantsNew: boolean
  /** A model that the server must load before the fetch. */
  loads?: string | undefined
}

export type SourceFact =
  /** The source is ready, and has been sent the question. */
  | { type: 'source.asked' }
  | { type: 'source.answered'; freshMs: number }
  | { type: 'source.failed'; failure: Failure }
  | { type: 'source.loaded' }

export type CatalogEvent =
  | TimerEvent
  | SourceFact
  | ({ type: 'reader.asked' } & Reader)
  | { type: 'reader.left'; id: string }
  /** Someone has used the list without waiting for a new one. */
  | { type: 'host.read' }
  /** The settings have changed, so only the readers of the old settings still need this list. */
  | { type: 'host.outdated' }
  | { type: 'host.closed' }

export type CatalogNotice = { type: 'catalog.answered'; id: string } | { type: 'catalog.timedOut' }

export interface CatalogContext extends CatalogInput {
  /** The readers that the work under way will answer. */
  batch: Reader[]
  /** The readers that need further work. */
  queue: Reader[]
  /** The model that was loaded just before the fetch under way. */
  loaded: string | undefined
  /** Why the last fetch failed, if it did. */
  failure: Failure | undefined
  isOutdated: boolean
}

function readerIn(event: CatalogEvent): Reader {
  assertEvent(event, 'reader.asked')
  return { id: event.id, wantsNew: event.wantsNew, loads: event.loads }
}

/** Moves the readers that match from the queue to the batch. */
function take({ batch, queue }: CatalogContext, matches: (reader: Reader) => boolean): Partial<CatalogContext> {
  return { batch: [...batch, ...queue.filter(matches)], queue: queue.filter((reader) => !matches(reader)) }
}

export const catalogSetup = setup({
  types: machineTypes<{ context: CatalogContext; input: CatalogInput; events: CatalogEvent; emitted: CatalogNotice }>(),
  // The input of each is the model that is to be loaded, or that has just been loaded.
  actors: {
    fetch: placeholder<EventObject, string | undefined>(),
    load: placeholder<EventObject, string | undefined>(),
  },
  delays: {
    // A longer timer would fire at once.
    freshness: ({ context }) => Math.min(context.freshMs, 2 ** 31 - 1),
    retryDelay: ({ context }) => context.retryMs,
    fetchTimeout: ({ context }) => context.fetchTimeoutMs,
    loadTimeout: ({ context }) => context.loadTimeoutMs,
  },
  guards: {
    isFresh: ({ context }) => context.freshMs > 0,
    mustLoad: ({ context }) => context.queue[0]?.loads !== undefined,
    mustFetch: ({ context }) => context.queue.length > 0,
    takesAnyFetch: ({ event }) => !readerIn(event).wantsNew,
    wantsSameLoad: ({ context, event }) => readerIn(event).loads === context.batch[0]?.loads,
    isLoadUnwanted: ({ context }) => context.batch.length === 0,
    isAbandoned: ({ context }) => context.isOutdated && context.batch.length + context.queue.length === 0,
  },
  actions: {
    enqueueReader: assign({ queue: ({ context, event }) => [...context.queue, readerIn(event)] }),
    joinBatch: assign({ batch: ({ context, event }) => [...context.batch, readerIn(event)] }),
    forgetReader: assign(({ context: { batch, queue }, event }) => {
      assertEvent(event, 'reader.left')
      const stays = ({ id }: Reader): boolean => id !== event.id
      return { batch: batch.filter(stays), queue: queue.filter(stays) }
    }),
    takeLoaders: assign(({ context }) => take(context, ({ loads }) => loads === context.queue[0]?.loads)),
    takeReaders: assign(({ context }) => take(context, ({ loads }) => loads === undefined)),
    takeEveryone: assign(({ context }) => take(context, () => true)),
    noteLoad: assign({ loaded: ({ context }) => context.batch[0]?.loads }),
    noteList: assign(({ event }) => {
      assertEvent(event, 'source.answered')
      return { freshMs: event.freshMs, failure: undefined }
    }),
    /** With the given failure, or else the event's. */
    noteFailure: assign(({ event }, given: Failure | undefined) => ({
      failure: given ?? (assertEvent(event, 'source.failed'), event.failure),
    })),
    noteTimeout: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ failure: context.timeout })
      enqueue.emit({ type: 'catalog.timedOut' })
    }),
    noteOutdated: assign({ isOutdated: true }),
    expire: assign({ freshMs: 0 }),
    answerBatch: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ batch: [], loaded: undefined })
      for (const { id } of context.batch) enqueue.emit({ type: 'catalog.answered', id })
    }),
  },
})
