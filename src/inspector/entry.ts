/** One redacted event, and a session's record of them. The inspector's page reads these too, hence the small build of zod. */
import type { StateValue } from 'xstate'
import * as z from 'zod/mini'
import { parseObject } from '../system/json.ts'

const stateSchema: z.ZodMiniType<StateValue> = z.lazy(() => z.union([z.string(), z.record(z.string(), stateSchema)]))

const redactedSchema = z.record(z.string(), z.unknown())

/** One event that one actor received. Format 1 has none of the optional fields but `chart` and its times. */
export const entrySchema = z.object({
  at: z.number(),
  /** The order of recording, across all sessions. */
  number: z.optional(z.number()),
  /** Tells apart the root actors that a session has had. A note of the runtime's own has none. */
  root: z.optional(z.number()),
  /** `session`, `turn`, `rebuild`, `pool`, `agent`, `host`, or a tool call's id. */
  actor: z.string(),
  parent: z.optional(z.string()),
  /** The actor that sent the event. There is none if it came from outside, as DSH's do. */
  from: z.optional(z.string()),
  event: z.string(),
  /** A few facts, for the timeline and the log. */
  detail: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  /** The redacted event. */
  data: z.optional(redactedSchema),
  /** The state after the event. It is absent for an actor with no chart, and if the actor had already stopped. */
  chart: z.optional(
    z.object({
      machine: z.string(),
      state: stateSchema,
      context: z.optional(redactedSchema),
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
  format: z.literal([1, 2]),
  session: z.string(),
  provider: z.string(),
  /** Format 1 has neither this time nor the versions. */
  savedAt: z.optional(z.number()),
  /** Of the plugin, DSH, Node, the system, the CLI and its engine, as far as they are known. */
  versions: z.optional(z.record(z.string(), z.string())),
  entries: z.array(entrySchema),
})

export type Trace = z.infer<typeof traceSchema>

/** Throws, without quoting it, if the text is no trace. */
export function parseTrace(text: string): Trace {
  const json = parseObject(text)
  const trace = traceSchema.safeParse(json).data
  if (!trace) throw new Error(json ? 'it is not a trace of format 1 or 2' : 'it is not JSON, or is cut off')
  return trace
}

/** The event of an entry that stands for dropped ones. */
export const GAP = 'gap'

/** The event of an entry that repeats a machine's state after a gap. */
export const CONTINUED = 'continued'

/** A first start is no rebuild, unless the runtime notes that the new agent was given a chat that had begun elsewhere. */
export const isRebuild = ({ actor, event, detail }: Entry): boolean =>
  event === 'chat.adopted' || (actor === 'rebuild' && event === 'started' && detail.reason !== 'first')

/** These come with every few characters of a reply. Format 1 has `heard` for all of them. */
export const isFrequent = ({ event }: Pick<Entry, 'event'>): boolean =>
  /^(agent\.(spoke|progressed|measured)|gateway\.(spoke|progressed|keptAlive)|step\.(write|measure)|heard)$/.test(event)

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
