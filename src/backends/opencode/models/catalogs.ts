/**
 * The owner of OpenCode's list of models, under one config. OpenCode and each provider's server are sources with a
 * `catalog` chart of their own, so that a server which is down holds up no other. Their lists are joined at each change.
 */
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import type { Failure } from '../../../conversation/failure.ts'
import { writeJson } from '../../../system/files.ts'
import type { Freshness, Reading, Services } from '../../backend.ts'
import { Catalog, type ModelSource } from '../../catalog.ts'
import { RETRY_MS, type StoredList, freshMsOf, readStoredList, renewed } from '../../stored-list.ts'
import { isPrivate } from '../config/address.ts'
import type { ProviderEntry } from '../config/provider-entry.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { Disconnected, getJson } from '../server/http.ts'
import type { Place, ServerPlan, Supervisor } from '../server/supervisor.ts'
import { type OpenCodeModel, entrySchema, toEntries } from './entries.ts'
import { joinModels, listingAddressOf } from './join.ts'
import { LISTING_TIMEOUT_MS, askServer, loadModel, unreachable } from './listing/ask.ts'
import { type Listing, type Target, targetOf } from './listing/client.ts'

const HOUR_MS = 3_600_000

/** The user's own server is quick to ask, and its models and windows change at any time. */
const OWN_SERVER_FRESH_MS = 5000

/** The user's own OpenCode can gain a login without our hearing of it. */
const OWN_OPENCODE_FRESH_MS = 60_000

const OPENCODE_TIMEOUT_MS = 30_000

/** One provider's models, and what its server said. */
export interface ProviderModels {
  name: string
  declared: ProviderEntry | undefined
  entries: readonly OpenCodeModel[]
  /** Absent if the server is not asked for its models. `listing` is the last that it gave, even if it has failed since. */
  server: { target: Target; listing: Listing | undefined; failure: Failure | undefined } | undefined
}

export interface CatalogParts {
  config: OpenCodeConfig
  services: Services
  supervisor: Supervisor
  /** A draft from the settings page leaves nothing on disk. */
  isDraft: boolean
}

export class Catalogs implements ServerPlan {
  readonly config: OpenCodeConfig
  readonly #parts: CatalogParts
  readonly #openCode: Catalog<StoredList<OpenCodeModel>>
  readonly #servers = new Map<string, { target: Target; catalog: Catalog<Listing> }>()
  /** Each provider's models. The map is replaced whenever a source gives a different list. */
  #joined: ReadonlyMap<string, readonly OpenCodeModel[]> = new Map()
  #isRetired = false

  constructor(parts: CatalogParts) {
    this.config = parts.config
    this.#parts = parts
    this.#openCode = new Catalog(this.#openCodeSource(), parts.services)
    this.#join()
  }

  async all(freshness: Freshness): Promise<ProviderModels[]> {
    await this.#readOpenCode(freshness, {})
    return Promise.all([...this.#joined.keys()].map((name) => this.#readServer(name, freshness, {})))
  }

  /** With `now`, only the provider's server is asked again, or the user's own OpenCode if there is no server to ask. */
  async of(name: string, freshness: Freshness, reading: Reading): Promise<ProviderModels> {
    const asksOpenCode = freshness === 'now' && this.config.own && !this.#servers.has(name)
    await this.#readOpenCode(asksOpenCode ? 'now' : 'usual', reading)
    return this.#readServer(name, freshness, reading)
  }

  /** Has the provider's server load a model as a step would. */
  async load({ provider, modelId }: OpenCodeModel, reading: Reading): Promise<ProviderModels> {
    await this.#servers.get(provider)?.catalog.load(modelId, reading)
    return this.#modelsOf(provider)
  }

  retire(): void {
    this.#isRetired = true
    this.#openCode.retire()
    for (const { catalog } of this.#servers.values()) catalog.retire()
  }

  /** OpenCode's own catalog of hosted models is half of its start, and much of its memory. */
  needsHostedModels(): boolean {
    const { providers, hasLogin } = this.config
    const isAllOwn = providers.length > 0 && providers.every(({ address }) => isPrivate(address)) && !hasLogin
    // Only a list that was made with that catalog shows that a key or a provider's name brings nothing from it.
    const isHosted = ({ isFromCatalog, address }: OpenCodeModel): boolean => isFromCatalog || !isPrivate(address)
    return !isAllOwn || (this.#openCode.list?.models.some(isHosted) ?? true)
  }

  async #readOpenCode(freshness: Freshness, reading: Reading): Promise<void> {
    if (this.config.isSetUp) await this.#openCode.require(freshness, reading)
  }

  async #readServer(name: string, freshness: Freshness, reading: Reading): Promise<ProviderModels> {
    await this.#servers.get(name)?.catalog.read(freshness, reading)
    return this.#modelsOf(name)
  }

  #modelsOf(name: string): ProviderModels {
    const declared = this.config.providers.find((each) => each.name === name)
    const asked = declared?.speaksOpenAi === false ? undefined : this.#servers.get(name)
    const server = asked && { target: asked.target, listing: asked.catalog.list, failure: asked.catalog.failure }
    return { name, declared, entries: this.#joined.get(name) ?? [], server }
  }

  #join(): void {
    const { providers } = this.config
    const known = Map.groupBy(this.#openCode.list?.models ?? [], ({ provider }) => provider)
    const names = new Set([...providers.map(({ name }) => name), ...known.keys()])
    const joined = [...names].map((name) => {
      const [declared, models = []] = [providers.find((each) => each.name === name), known.get(name)]
      const address = listingAddressOf(declared, models)
      if (address && !this.#servers.has(name)) this.#addServer(name, targetOf(address, declared))
      return [name, joinModels(name, declared, models, this.#servers.get(name)?.catalog.list)] as const
    })
    this.#joined = new Map(joined)
  }

  #changed(): void {
    this.#join()
    if (!this.#parts.isDraft) this.#parts.services.modelsChanged()
  }

  #addServer(name: string, target: Target): void {
    const isOwn = isPrivate(target.address)
    const source: ModelSource<Listing> = {
      name,
      isQuick: isOwn,
      limits: {
        fetchTimeoutMs: LISTING_TIMEOUT_MS,
        loadTimeoutMs: this.config.options.requestTimeoutMs,
        retryMs: RETRY_MS,
        timeout: unreachable(target).failure,
      },
      freshMs: () => (isOwn ? OWN_SERVER_FRESH_MS : HOUR_MS),
      fetch({ scope, previous, loaded, asked }) {
        asked()
        return askServer(target, scope.signal, previous, loaded)
      },
      load: async (scope, listing, model) => listing && loadModel(target, scope.signal, listing, model),
      published: (listing, previous) => isDeepStrictEqual(listing, previous) || this.#changed(),
    }
    const catalog = new Catalog(source, this.#parts.services)
    if (this.#isRetired) catalog.retire()
    this.#servers.set(name, { target, catalog })
  }

  #openCodeSource(): ModelSource<StoredList<OpenCodeModel>> {
    const { config, supervisor, isDraft } = this.#parts
    const { processId: setup, providers } = config
    const file = join(config.settings.dataDir, 'cache', 'opencode-models.json')
    // Given a login or a key, OpenCode asks some servers for their models after its start, and does not say when it has finished.
    const settleMs = config.hasLogin ? 1000 : config.options.passEnv.length > 0 ? 250 : 0
    let place: Place | undefined
    return {
      name: 'OpenCode',
      isQuick: false,
      limits: {
        fetchTimeoutMs: OPENCODE_TIMEOUT_MS,
        loadTimeoutMs: 0,
        retryMs: RETRY_MS,
        timeout: new Disconnected('no answer').failure,
      },
      stored: isDraft ? undefined : readStoredList(file, setup, entrySchema),
      freshMs: (list) => freshMsOf(list, lifetimeOf(list.models, config), Date.now()),
      fetch: async ({ scope, previous, asked }) => {
        place = await supervisor.admit(this, scope)
        asked()
        const listed = await getJson(place.gateway(), `/models?settleMs=${settleMs}`, scope.signal)
        const models = toEntries(z.array(z.unknown()).parse(listed), providers)
        return renewed(previous, { setup, fetchedAt: Date.now(), models })
      },
      published: (list) => {
        if (!isDraft && !this.#isRetired) writeJson(file, list)
        this.#changed()
      },
      timedOut: () => place?.replaceServer(),
    }
  }
}

/** A list is incomplete if it has no model for a provider that has no address of its own to ask. */
function lifetimeOf(models: readonly OpenCodeModel[], { providers, own }: OpenCodeConfig): number {
  const isEmpty = ({ name, address }: ProviderEntry): boolean =>
    !address && !models.some(({ provider }) => provider === name)
  const isIncomplete = providers.some(isEmpty) || providers.length + models.length === 0
  return isIncomplete ? RETRY_MS : own ? OWN_OPENCODE_FRESH_MS : HOUR_MS
}
