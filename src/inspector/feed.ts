/** What the server tells the page. */
import * as z from 'zod/mini'
import { traceSchema } from './entry.ts'

/** For the live page alone: a title and a folder never go into a trace, or to Stately. */
const label = z.object({
  title: z.optional(z.string()),
  folder: z.optional(z.string()),
  parent: z.optional(z.string()),
  /** Whether DSH is in a turn of it. */
  isRunning: z.optional(z.boolean()),
})

const state = z.object({
  description: z.string(),
  wait: z.optional(
    z.object({
      from: z.enum(['model', 'tools', 'cli', 'registry', 'dsh', 'user']),
      what: z.string(),
      next: z.string(),
      late: z.optional(z.string()),
    }),
  ),
  /** The states that it can go to, each with the events that lead there. */
  exits: z.record(z.string(), z.array(z.string())),
})

/** By machine and state. */
const charts = z.record(z.string(), z.record(z.string(), state))

export const chartsSchema = z.object({ charts, definitions: z.record(z.string(), z.string()) })

/** The page asks for this several times a second. A stream would hold one of the six connections that a browser allows. */
export const newsSchema = z.object({
  /** It changes when the server restarts, and the entries are then numbered anew. */
  server: z.string(),
  /** Each has only the entries after the number that the page asked with. */
  traces: z.array(traceSchema),
  /** Absent if the server shows a saved trace. */
  labels: z.optional(z.record(z.string(), label)),
})

export type News = z.infer<typeof newsSchema>
export type Label = z.infer<typeof label>
export type Charts = z.infer<typeof charts>
export type StateFacts = z.infer<typeof state>
