/** What the page must know of each state, read from the charts themselves. */
import type { AnyStateNode } from 'xstate'
import { MACHINES } from '../../machines/index.ts'
import { statesOf } from '../../machines/states.ts'
import { eventName } from './entry.ts'
import type { Charts, StateFacts } from './feed.ts'

function exitsOf(state: AnyStateNode): StateFacts['exits'] {
  const exits: StateFacts['exits'] = {}
  const handled = new Set<string>()
  for (let node: AnyStateNode | undefined = state; node && state.type !== 'final'; node = node.parent) {
    for (const [event, transitions] of [...node.transitions, ['', node.always ?? []] as const]) {
      if (handled.has(event)) continue
      if (transitions.some(({ guard }) => !guard)) handled.add(event)
      for (const { key } of transitions.flatMap(({ target }) => target ?? []).filter((target) => target !== state)) {
        exits[key] = [...new Set([...(exits[key] ?? []), eventName(event) || 'at once'])]
      }
    }
  }
  return exits
}

export const CHARTS: Charts = Object.fromEntries(
  MACHINES.map(({ id, root }) => [
    id,
    Object.fromEntries(
      statesOf(root)
        .slice(1)
        .map((state) => [state.key, { description: state.description ?? '', wait: state.meta, exits: exitsOf(state) }]),
    ),
  ]),
)

/** For Stately. Functions, such as a machine's `context` and `input`, are left out by JSON. */
export const DEFINITIONS: Record<string, string> = Object.fromEntries(
  MACHINES.map(({ id, config }) => [id, JSON.stringify(config)]),
)
