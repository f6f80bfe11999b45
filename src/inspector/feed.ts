/** What the server tells the page, beside the entries. */
import * as z from 'zod/mini'
import { entrySchema } from './entry.ts'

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

export const helloSchema = z.object({ replay: z.boolean(), charts })
export const addressedSchema = z.object({ session: z.string(), provider: z.string(), entry: entrySchema })

/** Sent every second, so that silence shows a DSH that is gone or frozen. `labels` is there when one has changed. */
export const beatSchema = z.object({ labels: z.optional(z.record(z.string(), label)) })

export type Label = z.infer<typeof label>
export type Charts = z.infer<typeof charts>
export type StateFacts = z.infer<typeof state>
