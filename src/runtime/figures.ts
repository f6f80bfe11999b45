/** The figures of one chat, as they are stored in the data folder. */
import { statSync } from 'node:fs'
import * as z from 'zod'
import { readJson } from '../system/files.ts'
import { type Spending, dayOf, spendingSchema } from './spending.ts'

const firstSchema = z.object({
  version: z.literal(1),
  backend: z.string(),
  model: z.string(),
  replies: z.number(),
  /** After a compaction, nothing is measured until the next reply. */
  context: z.union([z.object({ used: z.number(), window: z.number() }), z.literal('compacted')]).optional(),
  turn: spendingSchema,
  chat: spendingSchema,
  /** Input tokens, of a backend that reports its cache. */
  cache: z.object({ read: z.number(), all: z.number() }),
  /** How often an agent was given the history as text, by reason; and how often one loaded it. */
  replays: z.record(z.string(), z.number()),
  loads: z.number(),
  /** The ids of the images that a model was not given. */
  leftOut: z.array(z.string()),
  last: z.object({ kind: z.enum(['replay', 'load']), reason: z.string(), at: z.number() }).optional(),
})

const figuresSchema = firstSchema.extend({
  version: z.literal(2),
  /** The part of `chat` that its subagents have spent. */
  subagents: spendingSchema,
  /** What it spent on each day. This leaves out its subagents, which have figures of their own. */
  days: z.record(z.string(), spendingSchema),
})

export type Figures = z.infer<typeof figuresSchema>

export const noFigures = (): Figures => ({
  version: 2,
  backend: '',
  model: '',
  replies: 0,
  turn: {},
  chat: {},
  cache: { read: 0, all: 0 },
  replays: {},
  loads: 0,
  leftOut: [],
  subagents: {},
  days: {},
})

export const changedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

export function readFigures(file: string): Figures | undefined {
  const stored = readJson(file, z.union([figuresSchema, firstSchema]))
  if (stored?.version !== 1) return stored
  // Version 0.2 left out subagents, and turns that were cut short.
  const marked = (spent: Spending, mark: Spending): Spending =>
    Object.values(spent).some(Boolean) ? { ...spent, ...mark } : spent
  return {
    ...stored,
    version: 2,
    turn: marked(stored.turn, { unreported: 1 }),
    chat: marked(stored.chat, { unreported: 1 }),
    subagents: {},
    days: { [dayOf(changedAt(file))]: marked(stored.chat, { undated: 1 }) },
  }
}
