/** The models on offer: OpenCode's list, brought up to date by what each server says of itself. */
import { join } from 'node:path'
import * as z from 'zod'
import { Fault } from '../../../conversation/failure.ts'
import type { NextStep } from '../../backend.ts'
import { Catalog, type Freshness } from '../../catalog.ts'
import { isPrivate, takesPath } from '../config/address.ts'
import { FREE_TIER, blockedReason } from './allowlist.ts'
import type { ProviderEntry } from '../config/provider-entry.ts'
import { type ListingResult, Discovery } from './listing/ask.ts'
import type { Listing, Target } from './listing/client.ts'
import { adviceFor } from '../errors.ts'
import { databaseOf, hasLogin, setupOf } from '../server/home.ts'
import { getJson } from '../server/http.ts'
import { type OpenCodeModel, assumedWindow, entrySchema, toEntries } from './entries.ts'
import type { OpenCodeEnvironment } from '../config/options.ts'
import { sizeOf } from '../request/prompt-size.ts'
import { type Providers, entriesOf, readProviders, targetOf } from '../config/providers.ts'
import { withBilling, withListing } from './join.ts'
import type { Supervisor } from '../server/supervisor.ts'
import { risksTruncation } from '../request/window.ts'

/** One provider's models. */
export interface ProviderModels {
  name: string
  declared: ProviderEntry | undefined
  entries: OpenCodeModel[]
  /** Its server's, if that can be asked. */
  answer: ListingResult | undefined
  target: Target | undefined
}

/** A refresh may have to start the process. The user's own OpenCode gains a login without our hearing of it. */
const CATALOG_TTL_MS = { ours: 3_600_000, own: 60_000, incomplete: 10_000 }

/** How old a server's answer may be before a caller waits for a new one. A hosted one changes seldom, and is slow. */
export const MAX_AGE_MS = { now: 0, picker: 2000, step: 30_000, hosted: 3_600_000 }

export const isConfigured = (environment: OpenCodeEnvironment): boolean =>
  entriesOf(environment.options()).length > 0 || environment.options().passEnv.length > 0 || hasLogin(environment)

/** The server is down or overloaded, and has not listed its models yet. */
const isSilent = ({ answer }: ProviderModels): boolean => !answer?.listing && answer?.failure?.kind === 'unreachable'

const NEEDS_LIST = 'If it runs but cannot list its models, add this model to opencode.modelAllowlist.'

export class Inventory {
  readonly #environment: OpenCodeEnvironment
  readonly #catalog: Catalog<OpenCodeModel>
  readonly #discovery: Discovery
  /** DSH asks about each model in turn, so a provider's list is joined once. */
  readonly #joined = new WeakMap<
    Listing,
    { listed: OpenCodeModel[]; setup: string | undefined; name: string; entries: OpenCodeModel[] }
  >()
  /** The window that each model had after we last loaded it. */
  readonly #loadedWindows = new Map<string, number>()
  #read: { setup: string; providers: Providers } | undefined

  constructor(environment: OpenCodeEnvironment, servers: Supervisor, cacheName = 'opencode-models') {
    this.#environment = environment
    this.#discovery = new Discovery(environment.scope.signal, environment.modelsChanged)
    this.#catalog = new Catalog({
      entry: entrySchema,
      file: () => join(environment.settings().dataDir, 'cache', `${cacheName}.json`),
      setup: () => setupOf(environment),
      ttlMs: () =>
        CATALOG_TTL_MS[this.#isIncomplete() ? 'incomplete' : environment.options().useOwnSetup ? 'own' : 'ours'],
      fetch: () => this.#fetch(servers),
      changed: environment.modelsChanged,
    })
  }

  async byProvider(
    maxAgeMs: number,
    freshness: Freshness = maxAgeMs === 0 ? 'now' : 'usual',
  ): Promise<ProviderModels[]> {
    const listed = await this.#listed(freshness)
    const { usable } = this.#providers()
    const names = new Set([...usable.map(({ name }) => name), ...listed.map(({ provider }) => provider)])
    return Promise.all([...names].map((name) => this.#modelsOf(name, usable, listed, maxAgeMs)))
  }

  /** Throws if the model may not be used. */
  async allowed(id: string): Promise<OpenCodeModel> {
    return (await this.#find(id, MAX_AGE_MS.step)).entry
  }

  /** The model as DSH should plan with it. A window that another client chose must not make DSH compact. */
  async expected(id: string): Promise<OpenCodeModel> {
    const entry = await this.allowed(id)
    if (!this.#needsLoad(entry) || entry.windowFrom !== 'server') return entry
    const usual =
      this.#loadedWindows.get(entry.id) ?? Math.min(assumedWindow(entry.servedAt), entry.largestWindow ?? Infinity)
    return { ...entry, contextWindow: Math.max(entry.contextWindow, usual) }
  }

  /** The model with the window that the step will get. The server is asked again before a prompt is refused. */
  async readyFor({ request, signal }: NextStep): Promise<OpenCodeModel> {
    const loaded = async (maxAgeMs: number): Promise<OpenCodeModel> => {
      const { models, entry } = await this.#find(request.model, maxAgeMs)
      return this.#needsLoad(entry) ? this.load(models, entry, signal) : entry
    }
    const entry = await loaded(MAX_AGE_MS.step)
    return entry.truncatesAt && risksTruncation(entry, sizeOf(request)) ? loaded(MAX_AGE_MS.now) : entry
  }

  /** Has the server load a model as a step would, and gives the model as it then is. */
  async load({ target, answer }: ProviderModels, entry: OpenCodeModel, signal: AbortSignal): Promise<OpenCodeModel> {
    if (!target || !answer?.listing) return entry
    const limit = AbortSignal.timeout(this.#environment.options().requestTimeoutMs)
    await this.#discovery.load(target, answer.listing, entry.modelId, AbortSignal.any([signal, limit]))
    signal.throwIfAborted()
    const loaded = await this.allowed(entry.id)
    if (loaded.truncatesAt) this.#loadedWindows.set(entry.id, loaded.truncatesAt)
    return loaded
  }

  /** Another client may have loaded an Ollama model with a window of its own. Our request would get the default. */
  #needsLoad({ id, isUnloaded, takesDefault, truncatesAt }: OpenCodeModel): boolean {
    return Boolean(isUnloaded || (takesDefault && this.#loadedWindows.get(id) !== truncatesAt))
  }

  async #find(id: string, maxAgeMs: number): Promise<{ models: ProviderModels; entry: OpenCodeModel }> {
    const [name = ''] = id.split('/')
    const { usable, faults } = this.#providers()
    const fault = faults.get(name)
    if (fault) throw fault
    const options = this.#environment.options()
    const look = async (ageMs: number, renew = false): Promise<[ProviderModels, OpenCodeModel | undefined]> => {
      const models = await this.#modelsOf(name, usable, await this.#listed(renew ? 'now' : 'usual'), ageMs)
      // Ollama takes a name without its default tag.
      const find = (wanted: string): OpenCodeModel | undefined => models.entries.find((entry) => entry.id === wanted)
      return [models, find(id) ?? find(`${id}:latest`)]
    }
    let [models, entry] = await look(maxAgeMs)
    // The user may just have pulled the model, started the server or logged in.
    if (!entry || isSilent(models)) {
      ;[models, entry] = await look(MAX_AGE_MS.now, !entry && !models.target && options.useOwnSetup)
    }
    if (!entry) await databaseOf(this.#environment) // The advice names a damaged one.
    const reason = entry ? blockedReason(entry, options) : this.#whyMissing(id, models)
    if (reason || !entry) throw new Fault('MODEL_UNAVAILABLE', String(reason))
    // Only the server's list can show that a declared model is forwarded to a paid service.
    if (
      isSilent(models) &&
      entry.billing === 'own-server' &&
      blockedReason({ ...entry, billing: 'unknown' }, options)
    ) {
      throw new Fault('TRANSPORT', `${models.answer?.failure?.message} ${NEEDS_LIST}`)
    }
    return { models, entry }
  }

  #whyMissing(id: string, { answer }: ProviderModels): string {
    if (id.startsWith('opencode/')) return FREE_TIER
    if (answer?.failure?.kind === 'unreachable') throw new Fault('TRANSPORT', answer.failure.message)
    if (answer?.failure) return answer.failure.message
    if (answer) return `The server of "${id}" does not have that model. Download it there, or choose another.`
    return `OpenCode has no model "${id}". ${adviceFor(this.#environment)}`
  }

  /** A mistake is looked at again each time, since its cure may be a new file. */
  #providers(): Providers {
    const setup = setupOf(this.#environment)
    if (this.#read?.setup !== setup || this.#read.providers.faults.size > 0) {
      this.#read = { setup, providers: readProviders(this.#environment) }
    }
    return this.#read.providers
  }

  #listed(freshness: Freshness): Promise<OpenCodeModel[]> {
    if (!isConfigured(this.#environment)) return Promise.resolve([])
    return this.#catalog.get(freshness)
  }

  async #modelsOf(
    name: string,
    usable: ProviderEntry[],
    listed: OpenCodeModel[],
    maxAgeMs: number,
  ): Promise<ProviderModels> {
    const declared = usable.find((each) => each.name === name)
    const own = listed.filter(({ provider }) => provider === name)
    const address = declared?.address ?? own.find((entry) => isPrivate(entry.address))?.address
    const speaksOpenAi = declared?.speaksOpenAi ?? true
    const billed = (listing?: Listing): OpenCodeModel[] => own.map((entry) => withBilling(entry, listing))
    const unasked = { name, declared, answer: undefined, target: undefined }
    if (!address || !takesPath(address) || !(speaksOpenAi || isPrivate(address))) {
      return { ...unasked, entries: billed() }
    }
    const target = targetOf(address, declared, this.#environment)
    const answer = await this.#discovery.ask(target, maxAgeMs > 0 && !isPrivate(address) ? MAX_AGE_MS.hosted : maxAgeMs)
    const { listing } = answer
    // With another protocol, the list serves only to show whether the server is a gateway.
    if (!speaksOpenAi) return { ...unasked, entries: billed(listing) }
    const kept = listing && this.#joined.get(listing)
    const setup = this.#read?.setup
    const isCurrent = kept?.listed === listed && kept.setup === setup && kept.name === name
    const entries = isCurrent ? kept.entries : listing ? withListing(name, declared, own, listing) : billed()
    if (listing) this.#joined.set(listing, { listed, setup, name, entries })
    return { name, declared, entries, answer, target }
  }

  /** Whether OpenCode's catalog of hosted models may matter. Reading it is half of a start, and much of the memory. */
  needsCatalog(): boolean {
    const { usable } = this.#providers()
    const isOwnServer = ({ address }: ProviderEntry): boolean => isPrivate(address)
    const isAllOwn = usable.length > 0 && usable.every(isOwnServer) && !hasLogin(this.#environment)
    // Only a list that was made with the catalog shows that a key or a provider's name brings nothing from it.
    return (
      !isAllOwn ||
      !this.#catalog.isKnown ||
      this.#catalog.known().some((entry) => entry.isFromCatalog || !isPrivate(entry.address))
    )
  }

  /** A provider that has no address of its own, and no model either. */
  #isIncomplete(): boolean {
    const known = this.#catalog.known()
    const { usable } = this.#providers()
    const isEmpty = ({ name, address }: ProviderEntry): boolean =>
      !address && !known.some(({ provider }) => provider === name)
    return usable.some(isEmpty) || usable.length + known.length === 0
  }

  async #fetch(servers: Supervisor): Promise<OpenCodeModel[]> {
    const { usable } = this.#providers()
    const { passEnv } = this.#environment.options()
    // Given a login or a key, OpenCode asks some servers for their models after its start, and does not say when it has finished.
    const settleMs = hasLogin(this.#environment) ? 1000 : passEnv.length > 0 ? 250 : 0
    const list = await servers.query((gateway, signal) => getJson(gateway, `/models?settleMs=${settleMs}`, signal))
    return toEntries(z.array(z.unknown()).parse(list), usable)
  }
}
