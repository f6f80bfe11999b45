/** A CLI's list of models, which is kept on disk so that DSH's picker waits for the CLI only the very first time. */
import * as z from 'zod'
import { readJson } from '../system/files.ts'
import type { Model } from './model.ts'

export interface StoredList<Item> {
  /** A digest of the settings that it was fetched with. A list from other settings is not used. */
  setup: string
  fetchedAt: number
  models: readonly Item[]
  /** Since when fetches have lacked some of these models. */
  missingSince?: number | undefined
}

/** DSH asks once for each model at each page load, and a CLI that has just failed must not be started that often. */
export const RETRY_MS = 10_000

/** A provider that is down, or slow to load, drops out of a list. Its models are kept this long after that. */
const KEEP_MISSING_MS = 300_000

export function readStoredList<Item>(file: string, setup: string, item: z.ZodType<Item>): StoredList<Item> | undefined {
  const fields = { fetchedAt: z.number(), models: z.array(item), missingSince: z.number().optional() }
  return readJson(file, z.object({ setup: z.literal(setup), ...fields }))
}

/** The list after a fetch. */
export function renewed<Item extends Model>(
  previous: StoredList<Item> | undefined,
  fetched: Omit<StoredList<Item>, 'missingSince'>,
): StoredList<Item> {
  const { setup, fetchedAt } = fetched
  const byId = new Map(fetched.models.map((model) => [model.id, model]))
  const missingSince = previous?.missingSince ?? fetchedAt
  const missing = previous?.models.filter(({ id }) => !byId.has(id)) ?? []
  const list = { setup, fetchedAt, models: [...byId.values()] }
  const keepsMissing = missing.length > 0 && fetchedAt - missingSince < KEEP_MISSING_MS
  return keepsMissing ? { ...list, models: [...list.models, ...missing], missingSince } : list
}

/** How much longer the list is fresh. One that lacked some models is soon fetched again. */
export function freshMsOf({ fetchedAt, missingSince }: StoredList<unknown>, ttlMs: number, now: number): number {
  const lifetime = missingSince === undefined ? ttlMs : Math.min(ttlMs, RETRY_MS)
  return Math.max(0, fetchedAt + lifetime - now)
}
