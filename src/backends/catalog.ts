/** Runs the `catalog` chart for one source of models, such as a CLI or a model server, and holds the list that it last gave. */
import { type CallbackActorLogic, type EventObject, createActor, fromCallback } from 'xstate'
import type { CatalogInput, Reader, SourceFact } from '../../machines/catalog-setup.ts'
import { catalogMachine } from '../../machines/catalog.ts'
import { required } from '../../machines/support.ts'
import { RootActor } from '../actors/root.ts'
import { type Failure, Fault, failureOf } from '../conversation/failure.ts'
import type { Scope } from '../system/scope.ts'
import type { Freshness, Reading, Services } from './backend.ts'

export interface Fetch<List> {
  /** Closes when the chart has stopped waiting. */
  scope: Scope
  previous: List | undefined
  /** The model that has just been loaded, if one has. */
  loaded: string | undefined
  /** Starts the chart's timer. Call it when the question is sent. */
  asked: () => void
}

export interface ModelSource<List> {
  /** Its name in the inspector. */
  name: string
  limits: Omit<CatalogInput, 'freshMs'>
  /** Whether asking it starts no program and stays on the user's own network. */
  isCheap: boolean
  /** Whether a reader should wait for a fetch when the last answer is old. By default, it waits only if there is no list. */
  isWorthWaiting?(): boolean
  /** The list of an earlier run of DSH, or of earlier settings. */
  stored?: List | undefined
  /** How much longer the list is fresh. */
  freshMs(list: List): number
  fetch(fetch: Fetch<List>): Promise<List>
  load?(scope: Scope, model: string): Promise<unknown>
  /** Hears of each list that is fetched or amended. */
  published(list: List, previous: List | undefined): void
  timedOut?(): void
}

export class Catalog<List> {
  readonly #source: ModelSource<List>
  readonly #services: Services
  readonly #readers = new Map<string, () => void>()
  #list: List | undefined
  #failure: Failure | undefined
  #root: RootActor<typeof catalogMachine> | undefined
  #readerCount = 0
  #isRetired = false

  constructor(source: ModelSource<List>, services: Services) {
    this.#source = source
    this.#services = services
    this.#list = source.stored
  }

  /** The last good list. It is replaced, and never changed. */
  get list(): List | undefined {
    return this.#list
  }

  /** Why the last fetch failed, if it did. */
  get failure(): Failure | undefined {
    return this.#failure
  }

  get isRetired(): boolean {
    return this.#isRetired
  }

  /** Resolves when `list` and `failure` are as fresh as was asked. It rejects only if the reader's signal fires. */
  async read(freshness: Freshness, reading: Reading = {}): Promise<void> {
    if (freshness === 'now') return this.#wait({ wantsNew: true }, reading)
    const source = this.#source
    const hasList = this.#list !== undefined
    if (freshness === 'kept' && !source.isCheap && (hasList || this.#failure)) return
    if (this.#isRetired && hasList) return
    const root = this.#start()
    const snapshot = root.actor.getSnapshot()
    if (snapshot.hasTag('current')) return
    const hasAnswer = hasList || this.#failure !== undefined
    if (!hasAnswer || (source.isWorthWaiting?.() ?? !hasList)) return this.#wait({ wantsNew: false }, reading)
    if (snapshot.can({ type: 'host.read' })) root.send({ type: 'host.read' })
  }

  /** As `read`, but gives the list. It throws the failure if there is no list, or if a new one was asked for. */
  async require(freshness: Freshness, reading?: Reading): Promise<List> {
    await this.read(freshness, reading)
    const failure = this.#failure
    if (failure && (freshness === 'now' || !this.#list)) throw Fault.from(failure)
    return required(this.#list)
  }

  /** Has the source load a model, and then fetches the list again. */
  load(model: string, reading: Reading): Promise<void> {
    return this.#wait({ wantsNew: true, loads: model }, reading)
  }

  publish(list: List): void {
    const previous = this.#list
    this.#list = list
    this.#source.published(list, previous)
  }

  /** The settings have changed. The chart ends as soon as no step of the old settings waits for it. */
  retire(): void {
    this.#isRetired = true
    this.#root?.send({ type: 'host.outdated' })
  }

  async #wait(wish: Omit<Reader, 'id'>, { signal, onWait }: Reading): Promise<void> {
    signal?.throwIfAborted()
    const root = this.#start()
    const id = `reader-${++this.#readerCount}`
    const answered = Promise.withResolvers<void>()
    this.#readers.set(id, answered.resolve)
    const leave = (): void => {
      root.send({ type: 'reader.left', id })
      answered.reject(signal?.reason)
    }
    signal?.addEventListener('abort', leave)
    onWait?.()
    root.send({ type: 'reader.asked', id, ...wish })
    if (this.#isRetired) root.send({ type: 'host.outdated' })
    await answered.promise.finally(() => {
      this.#readers.delete(id)
      signal?.removeEventListener('abort', leave)
    })
  }

  #start(): RootActor<typeof catalogMachine> {
    if (this.#root) return this.#root
    const source = this.#source
    const { watch, reportBug } = this.#services
    const scope = this.#services.scope.child()
    const fetch = work(scope, async (own, loaded, send) => {
      const asked = (): void => send({ type: 'source.asked' })
      const list = await source.fetch({ scope: own, previous: this.#list, loaded, asked })
      own.signal.throwIfAborted()
      this.publish(list)
      send({ type: 'source.answered', freshMs: source.freshMs(list) })
    })
    const load = work(scope, async (own, model = '', send) => {
      await source.load?.(own, model)
      send({ type: 'source.loaded' })
    })
    const logic = catalogMachine.provide({ actors: { fetch, load } })
    const id = `catalog-${source.name}`
    const input = { ...source.limits, freshMs: source.stored === undefined ? 0 : source.freshMs(source.stored) }
    const root = new RootActor((options) => createActor(logic, { ...options, id, input }), {
      inspect: watch('catalog', id),
      onSnapshot: ({ context }) => (this.#failure = context.failure),
      onEnd: (bug) => {
        this.#root = undefined
        void scope.close()
        if (bug === undefined) return
        reportBug(bug)
        this.#failure = failureOf(bug)
        for (const answer of this.#readers.values()) answer()
      },
    })
    root.actor.on('catalog.answered', (answer) => this.#readers.get(answer.id)?.())
    root.actor.on(
      'catalog.timedOut',
      root.contain(() => source.timedOut?.()),
    )
    scope.signal.addEventListener('abort', () => root.send({ type: 'host.closed' }))
    root.actor.start()
    return (this.#root = root)
  }
}

/** An actor whose work runs in a scope that closes when the chart leaves the state that invoked it. */
function work(
  parent: Scope,
  run: (scope: Scope, model: string | undefined, send: (fact: SourceFact) => void) => Promise<void>,
): CallbackActorLogic<EventObject, string | undefined> {
  return fromCallback<EventObject, string | undefined>(({ input, sendBack }) => {
    const scope = parent.child()
    const send = (fact: SourceFact): void => {
      if (!scope.signal.aborted) sendBack(fact)
    }
    run(scope, input, send).catch((error: unknown) => send({ type: 'source.failed', failure: failureOf(error) }))
    return () => void scope.close()
  })
}
