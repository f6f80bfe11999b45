/**
 * The allow-list for events and contexts. A value keeps its shape, its numbers and its booleans. A string is kept only
 * in one of the fields below, and there is no hash of any other, since a short text could be guessed from one.
 */
import { isRecord } from '../system/json.ts'

/** Ids, the names of models and tools, and the charts' own words. */
const KEPT =
  /^(id|callId|announced|answered|name|model|effort|loads|role|kind|reason|method|outcome|cancelReason|stale|code|how|ending|doing|use)$/

/** A list in one of these fields is replaced by its length. */
const COUNTED = /^(messages|parts|followUps|tools)$/

/** A provider or DSH decides what these hold. */
const DROPPED = /^(type|replayState|params)$/

export const HIDDEN = '…'

/** Contexts share most of their objects from one event to the next. */
const known = new WeakMap<object, Record<string, unknown>>()

export function redact(record: object): Record<string, unknown> {
  const earlier = known.get(record)
  if (earlier) return earlier
  const redacted: Record<string, unknown> = {}
  for (const [field, value] of Object.entries(record)) {
    if (value !== undefined && !DROPPED.test(field)) redacted[field] = redactField(field, value)
  }
  if (redacted.isUnknown) redacted.name = HIDDEN
  known.set(record, redacted)
  return redacted
}

function redactField(field: string, value: unknown): unknown {
  if (typeof value === 'string') return KEPT.test(field) ? value : HIDDEN
  if (Array.isArray(value)) return COUNTED.test(field) ? value.length : value.map((item) => redactField(field, item))
  return isRecord(value) ? redact(value) : value
}
