/** A backend's model list, cached so that DSH's model picker waits for a CLI only the very first time. */
import * as z from 'zod'
import { readJson, writeJson } from '../system/files.ts'

export const modelSchema = z.object({
  id: z.string().min(1),
  name: z.string().min(1),
  description: z.string(),
  contextWindow: z.int().positive(),
  seesImages: z.boolean(),
  /** Least to greatest. */
  efforts: z.array(z.string().min(1)),
  /** An estimate, for a backend that charges credits by the size of each call's context. */
  creditsPerToken: z.number().optional(),
})

export type Model = z.infer<typeof modelSchema>

/** `now`: fetched anew, with no fallback. `usual`: renewed in the background when old. `kept`: no program is run for a list that we have, or have failed to get. */
export type Freshness = 'now' | 'usual' | 'kept'

export interface CatalogSource<Entry> {
  entry: z.ZodType<Entry>
  file(): string
  /** A copy fetched under another setup is not used. */
  setup(): string
  ttlMs(): number
  fetch(): Promise<Entry[]>
  changed(): void
}

interface Copy<Entry> {
  setup: string
  fetchedAt: number
  models: Entry[]
  /** Since when fetches have lacked some of these models. */
  missingSince?: number | undefined
}

/** DSH asks once per model at each page load; a CLI that has just failed is not asked that often. */
const RETRY_AFTER_MS = 10_000

/** A provider that is down, or slow to load, drops out of a list. Its models are kept this long after that. */
const KEEP_MISSING_MS = 300_000

export class Catalog<Entry extends Model> {
  readonly #source: CatalogSource<Entry>
  #copy: Copy<Entry> | undefined
  #attempt: { setup: string; result: Promise<Entry[]>; retryAt: number } | undefined

  constructor(source: CatalogSource<Entry>) {
    this.#source = source
  }

  /** The last good copy at once, refreshed in the background when it is old. Without one, a fetch. */
  async get(freshness: Freshness = 'usual'): Promise<Entry[]> {
    if (freshness === 'now') return this.#refresh()
    const copy = this.#lastGood()
    if (freshness === 'kept') {
      return copy?.models ?? (this.#attempt?.setup === this.#source.setup() ? this.#attempt.result : this.#refresh())
    }
    if (!copy) return this.#fetchUnlessJustFailed()
    const ttlMs = Math.min(this.#source.ttlMs(), copy.missingSince === undefined ? Infinity : RETRY_AFTER_MS)
    if (Date.now() - copy.fetchedAt >= ttlMs) this.#fetchUnlessJustFailed().catch(() => {})
    return copy.models
  }

  #refresh(): Promise<Entry[]> {
    const setup = this.#source.setup()
    const attempt = { setup, retryAt: Infinity, result: this.#fetch(setup) }
    attempt.result.then(
      () => (attempt.retryAt = 0),
      () => (attempt.retryAt = Date.now() + RETRY_AFTER_MS),
    )
    this.#attempt = attempt
    return attempt.result
  }

  get isKnown(): boolean {
    return this.#lastGood() !== undefined
  }

  /** The last good copy, however old. */
  known(): Entry[] {
    return this.#lastGood()?.models ?? []
  }

  /** Records what a session has found out about the models. */
  amend(change: (model: Entry) => Entry): void {
    const copy = this.#lastGood()
    const models = copy?.models.map(change)
    if (copy && models && JSON.stringify(models) !== JSON.stringify(copy.models)) this.#keep({ ...copy, models })
  }

  #fetchUnlessJustFailed(): Promise<Entry[]> {
    const attempt = this.#attempt
    return attempt?.setup === this.#source.setup() && Date.now() < attempt.retryAt ? attempt.result : this.#refresh()
  }

  async #fetch(setup: string): Promise<Entry[]> {
    const models = [...new Map((await this.#source.fetch()).map((model) => [model.id, model])).values()]
    if (setup !== this.#source.setup()) return models
    const fetchedAt = Date.now()
    const { models: before = [], missingSince = fetchedAt } = this.#lastGood() ?? {}
    const ids = new Set(models.map(({ id }) => id))
    const missing = before.filter(({ id }) => !ids.has(id))
    const keeps = missing.length > 0 && fetchedAt - missingSince < KEEP_MISSING_MS
    this.#keep(
      keeps ? { setup, fetchedAt, models: [...models, ...missing], missingSince } : { setup, fetchedAt, models },
    )
    return models
  }

  #keep(copy: Copy<Entry>): void {
    this.#copy = copy
    writeJson(this.#source.file(), copy)
    this.#source.changed()
  }

  #lastGood(): Copy<Entry> | undefined {
    const setup = this.#source.setup()
    if (this.#copy?.setup !== setup) {
      const stored = z.object({
        setup: z.literal(setup),
        fetchedAt: z.number(),
        models: z.array(this.#source.entry),
        missingSince: z.number().optional(),
      })
      this.#copy = readJson(this.#source.file(), stored)
    }
    return this.#copy
  }
}
