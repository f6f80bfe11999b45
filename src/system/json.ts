/** Reading JSON that another program wrote. */
import type { z } from 'zod'

/** Sees each message on one connection. */
export type Tap = (from: 'client' | 'agent', message: unknown) => void

/** Begins the record of a connection. `publicWords` are strings that may be recorded as they are. */
export type RecordWire = (about: Record<string, string>, publicWords?: readonly string[]) => Tap

/** A field that may be absent, null or of a shape that we do not know. */
export const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined)

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null

/** Agents write log lines, and even `null`, between their messages. */
export function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isRecord(value) ? value : undefined
  } catch {
    return undefined
  }
}
