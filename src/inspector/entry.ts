/** One redacted event, and a session's record of them. The inspector's page reads these too, hence the small build of zod. */
import type { StateValue } from 'xstate'
import * as z from 'zod/mini'
import { parseObject } from '../system/json.ts'

const stateSchema: z.ZodMiniType<StateValue> = z.lazy(() => z.union([z.string(), z.record(z.string(), stateSchema)]))

export const entrySchema = z.object({
  at: z.number(),
  /** `session`, `turn`, `rebuild`, `pool`, `agent`, `host`, or a tool call's id. */
  actor: z.string(),
  event: z.string(),
  detail: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  /** Absent for `agent` and `host`, which have no chart. */
  chart: z.optional(
    z.object({
      machine: z.string(),
      state: stateSchema,
      active: z.boolean(),
      since: z.number(),
      /** When it entered its state, and when each active state's timer runs out. */
      entered: z.optional(z.number()),
      deadlines: z.optional(z.record(z.string(), z.number())),
    }),
  ),
})

export type Entry = z.infer<typeof entrySchema>

export const traceSchema = z.object({
  format: z.literal(1),
  session: z.string(),
  provider: z.string(),
  entries: z.array(entrySchema),
})

export type Trace = z.infer<typeof traceSchema>

/** Throws, without quoting it, if the text is no trace. */
export function parseTrace(text: string): Trace {
  const json = parseObject(text)
  const trace = traceSchema.safeParse(json).data
  if (!trace) throw new Error(json ? 'it is not a trace of format 1' : 'it is not JSON, or is cut off')
  return trace
}

/** The event of an entry that stands for dropped ones. */
export const GAP = 'gap'

/** A first start with nothing to catch up on is no rebuild. */
export const isRebuild = ({ actor, event, detail }: Entry): boolean =>
  actor === 'rebuild' && event === 'started' && detail.reason !== 'first'

/** The user's Stop is none. */
export const isFailure = ({ event, detail }: Entry): boolean =>
  (event === 'step.fail' || event === 'crashed') && detail.code !== 'ABORTED'

export const eventName = (type: string): string =>
  type
    .replace(/^xstate\.after\.(\w+).*/, 'after $1')
    .replace(/^xstate\.done\.actor\.(.*)/, '$1 done')
    .replace(/^xstate\.done\.state\..*\.(\w+)/, '$1 done')
    .replace('xstate.stop', 'stopped')

/** `{live: 'idle'}` is `['live', 'idle']`. */
export function pathOf(state: StateValue | undefined): string[] {
  if (typeof state !== 'object') return state ? [state] : []
  return Object.entries(state).flatMap(([name, inner]) => [name, ...pathOf(inner)])
}

export const leafOf = ({ chart }: Pick<Entry, 'chart'>): string => pathOf(chart?.state).at(-1) ?? ''
