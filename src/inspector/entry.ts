/** One redacted event. The inspector's page reads it too, hence the small build of zod. */
import type { StateValue } from 'xstate'
import * as z from 'zod/mini'

const stateSchema: z.ZodMiniType<StateValue> = z.lazy(() => z.union([z.string(), z.record(z.string(), stateSchema)]))

export const entrySchema = z.object({
  at: z.number(),
  /** `session`, `turn`, `rebuild`, `pool`, `agent`, `host`, or a tool call's id. */
  actor: z.string(),
  event: z.string(),
  detail: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  /** Absent for `agent` and `host`, which have no chart. */
  chart: z.optional(z.object({ machine: z.string(), state: stateSchema, active: z.boolean(), since: z.number() })),
})

export type Entry = z.infer<typeof entrySchema>
