/** A short, stable name for plain data. */
import { createHash } from 'node:crypto'

export function digest(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16)
}
