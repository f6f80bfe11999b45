/** What a session's machines were doing at one point of its timeline. */
import type { StateValue } from 'xstate'
import type { Entry } from '../entry.ts'

export interface Running extends Entry {
  chart: NonNullable<Entry['chart']>
  /** When it entered its state. */
  enteredAt: number
}

/** `{live: 'idle'}` is `['live', 'idle']`. */
export function pathOf(state: StateValue | undefined): string[] {
  if (typeof state !== 'object') return state ? [state] : []
  return Object.entries(state).flatMap(([name, inner]) => [name, ...pathOf(inner)])
}

export const leafOf = ({ chart }: Entry): string => pathOf(chart?.state).at(-1) ?? ''

/** The machines running after the last of `entries`, and the one that the last move of a chart ended, if any. */
export function runningAfter(entries: readonly Entry[]): Running[] {
  const latest = new Map<string, Running>()
  for (const entry of entries) {
    if (!entry.chart) continue
    const before = latest.get(entry.actor)
    const stayed = before?.chart.active && leafOf(before) === leafOf(entry)
    latest.set(entry.actor, { ...entry, chart: entry.chart, enteredAt: stayed ? before.enteredAt : entry.at })
  }
  const last = entries.findLast(({ chart }) => chart)
  return [...latest.values()].filter(({ actor, chart }) => chart.active || actor === last?.actor)
}

export function duration(ms: number): string {
  const seconds = Math.max(0, ms / 1000)
  return seconds < 180 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`
}
