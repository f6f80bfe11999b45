/** One model server's list of models, and the loading of a model on that server. */
import { isDeepStrictEqual } from 'node:util'
import type { Reading, Services } from '../../backend.ts'
import { Catalog, type ModelSource } from '../../catalog.ts'
import { RETRY_MS } from '../../stored-list.ts'
import { isPrivate } from '../config/address.ts'
import { LISTING_TIMEOUT_MS, askServer, loadModel, unreachable } from './listing/ask.ts'
import type { Listing, Target } from './listing/client.ts'

/** The models and windows of the user's own server change at any time. */
const OWN_FRESH_MS = 5000
const HOSTED_FRESH_MS = 3_600_000

/** A step waits for a new list only if the last listing took less than this. */
const QUICK_MS = 500

/** What is known of a server. It outlasts a change of the settings, so a server that fails then still has its last list. */
export interface ServerRecord {
  target: Target
  listing?: Listing
  lastListingMs?: number
}

export interface ServerCatalogParts {
  name: string
  record: ServerRecord
  services: Services
  loadTimeoutMs: number
  changed: () => void
}

export class ServerCatalog {
  readonly target: Target
  readonly catalog: Catalog<Listing>
  readonly #source: ModelSource<Listing>
  readonly #services: Services
  /** Each model is loaded by a chart of its own, so that a slow load delays no step on another model. */
  readonly #loaders = new Map<string, Catalog<Listing>>()

  constructor({ name, record, services, loadTimeoutMs, changed }: ServerCatalogParts) {
    const { target, listing: inherited } = record
    const isOwn = isPrivate(target.address)
    const timeout = unreachable(target).failure
    this.target = target
    this.#services = services
    this.#source = {
      name,
      isCheap: isOwn,
      isWorthWaiting: () => isOwn && (record.lastListingMs ?? 0) < QUICK_MS,
      limits: { fetchTimeoutMs: LISTING_TIMEOUT_MS, loadTimeoutMs, retryMs: RETRY_MS, timeout },
      freshMs: (listing) => (listing === inherited ? 0 : isOwn ? OWN_FRESH_MS : HOSTED_FRESH_MS),
      fetch: async ({ scope, loaded, asked }) => {
        const start = performance.now()
        asked()
        try {
          return await askServer(target, scope.signal, this.catalog.list, loaded)
        } finally {
          // A listing that was cancelled early says nothing of the server's speed.
          const ms = performance.now() - start
          if (!scope.signal.aborted || ms >= QUICK_MS) record.lastListingMs = ms
        }
      },
      load: async (scope, model) => this.catalog.list && loadModel(target, scope.signal, this.catalog.list, model),
      published(listing, previous) {
        record.listing = listing
        if (!isDeepStrictEqual(listing, previous)) changed()
      },
    }
    this.catalog = new Catalog({ ...this.#source, stored: inherited }, services)
  }

  /** Has the server load a model as a step would, and then lists the models again. */
  load(model: string, reading: Reading): Promise<void> {
    const loader = this.#loaders.get(model) ?? this.#createLoader(model)
    this.#loaders.set(model, loader)
    return loader.load(model, reading)
  }

  #createLoader(model: string): Catalog<Listing> {
    const published = (listing: Listing): void => this.catalog.publish(listing)
    const loader = new Catalog({ ...this.#source, name: `${this.#source.name}, ${model}`, published }, this.#services)
    // A retired chart ends with its last reader.
    loader.retire()
    return loader
  }
}
