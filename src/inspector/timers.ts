/** When the timers of a chart's active states run out. */
import type { AnyMachineSnapshot, AnyTransitionDefinition } from 'xstate'

/** By state. One that `transitions` did not enter keeps the time that it had `before`. */
export function deadlinesOf(
  { _nodes: nodes, machine, context }: AnyMachineSnapshot,
  transitions: readonly AnyTransitionDefinition[],
  before: Record<string, number>,
  now: number,
): Record<string, number> {
  const deadlines: Record<string, number> = {}
  for (const node of nodes) {
    const name = node.after[0]?.delay
    if (typeof name !== 'string') continue
    const delay: unknown = machine.implementations.delays[name]
    const isEntered = transitions.some(({ target }) => target?.some((each) => each === node || each === node.parent))
    const kept = isEntered ? undefined : before[node.key]
    deadlines[node.key] =
      kept ?? now + Number(typeof delay === 'function' ? Reflect.apply(delay, undefined, [{ context }]) : delay)
  }
  return deadlines
}
