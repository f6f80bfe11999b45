/**
 * The owner of OpenCode's list of models, under one config. OpenCode and each provider's server are sources with a
 * `catalog` chart of their own, so that a server which is down holds up no other. Their lists are joined at each change.
 */
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import type { Failure } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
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
import { type Listing, type Target, targetOf } from './listing/client.ts'
import { ServerCatalog, type ServerRecord } from './server-catalog.ts'

const HOUR_MS = 3_600_000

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
  /** The failure of a server that is down or busy, and has never listed its models. */
  outage: Failure | undefined
}

export interface CatalogParts {
  config: OpenCodeConfig
  services: Services
  supervisor: Supervisor
  /** Absent for a draft from the settings page, which leaves nothing behind. */
  shared: SharedCatalogs | undefined
}

/** What the catalogs of successive settings have in common. */
export interface SharedCatalogs {
  /** By provider name. */
  records: Map<string, ServerRecord>
  current?: Catalogs
}

export class Catalogs implements ServerPlan {
  readonly config: OpenCodeConfig
  readonly #parts: CatalogParts
  readonly #openCode: Catalog<StoredList<OpenCodeModel>>
  readonly #servers = new Map<string, ServerCatalog>()
  /** Each provider's models. The map is replaced whenever a source gives a different list. */
  #joined: ReadonlyMap<string, readonly OpenCodeModel[]> = new Map()
  readonly #retired = new AbortController()

  constructor(parts: CatalogParts) {
    this.config = parts.config
    this.#parts = parts
    this.#openCode = new Catalog(this.#openCodeSource(), parts.services)
    this.#join()
  }

  /** If the settings change during the wait, this returns the models of the new settings, so that the old process can stop. */
  async all(freshness: Freshness): Promise<ProviderModels[]> {
    const reading = { signal: this.#retired.signal }
    try {
      await this.#readOpenCode(freshness, reading)
      return await Promise.all([...this.#joined.keys()].map((name) => this.#readServer(name, freshness, reading)))
    } catch (error) {
      const { current = this } = this.#parts.shared ?? {}
      if (current === this) throw error
      return current.all(freshness)
    }
  }

  /** With `now`, only the provider's server is asked again, or the user's own OpenCode if there is no server to ask. */
  async of(name: string, freshness: Freshness, reading: Reading): Promise<ProviderModels> {
    const asksOpenCode = freshness === 'now' && this.config.own && !this.#servers.has(name)
    await this.#readOpenCode(asksOpenCode ? 'now' : 'usual', reading)
    return this.#readServer(name, freshness, reading)
  }

  /** Has the provider's server load a model as a step would. */
  async load({ provider, modelId }: OpenCodeModel, reading: Reading): Promise<ProviderModels> {
    await this.#servers.get(provider)?.load(modelId, reading)
    return this.#modelsOf(provider)
  }

  retire(): void {
    this.#retired.abort()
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
    const asked = this.#servers.get(name)
    const { list: listing, failure } = asked?.catalog ?? {}
    const server = asked && declared?.speaksOpenAi !== false ? { target: asked.target, listing, failure } : undefined
    const outage = !listing && failure?.code === 'TRANSPORT' ? failure : undefined
    return { name, declared, entries: this.#joined.get(name) ?? [], server, outage }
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
    if (this.#parts.shared) this.#parts.services.modelsChanged()
  }

  #addServer(name: string, target: Target): void {
    const { shared, services } = this.#parts
    const last = shared?.records.get(name)
    const record = last && isDeepStrictEqual(last.target, target) ? last : { target }
    const loadTimeoutMs = this.config.options.requestTimeoutMs
    const server = new ServerCatalog({ name, record, services, loadTimeoutMs, changed: () => this.#changed() })
    if (this.#retired.signal.aborted) server.catalog.retire()
    else shared?.records.set(name, record)
    this.#servers.set(name, server)
  }

  #openCodeSource(): ModelSource<StoredList<OpenCodeModel>> {
    const { config, supervisor, shared } = this.#parts
    const { processId: setup, providers } = config
    const file = join(config.settings.dataDir, 'cache', 'opencode-models.json')
    // Given a login or a key, OpenCode asks some servers for their models after its start, and does not say when it has finished.
    const settleMs = config.hasLogin ? 1000 : config.options.passEnv.length > 0 ? 250 : 0
    let place: Place | undefined
    return {
      name: 'OpenCode CLI',
      isCheap: false,
      limits: {
        fetchTimeoutMs: OPENCODE_TIMEOUT_MS,
        loadTimeoutMs: 0,
        retryMs: RETRY_MS,
        timeout: new Disconnected(say`no answer`).failure,
      },
      stored: shared && readStoredList(file, setup, entrySchema),
      freshMs: (list) => freshMsOf(list, lifetimeOf(list.models, config), Date.now()),
      fetch: async ({ scope, previous, asked }) => {
        place = await supervisor.admit(this, scope)
        asked()
        const listed = await getJson(place.gateway(), `/models?settleMs=${settleMs}`, scope.signal)
        const models = toEntries(z.array(z.unknown()).parse(listed), providers)
        return renewed(previous, { setup, fetchedAt: Date.now(), models })
      },
      published: (list) => {
        if (shared?.current === this) writeJson(file, list)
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
