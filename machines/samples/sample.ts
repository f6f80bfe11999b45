/** What `xstate/graph` needs to explore a chart: an input, events with their data, and a way to keep the graph finite. */
import type { AnyMachineSnapshot, AnyStateNode, StateValue } from 'xstate'
import type { TimerEvent } from '../support.ts'

interface Position<Context> {
  value: StateValue
  context: Context
}

interface Definition<Input, Event, Context> {
  input: Input
  /** Every event that the chart can hear, by a short name. */
  named: Record<string, Event>
  /** Whether the world can send that event now. By default it always can. */
  canHappen?: (name: string, position: Position<Context>) => boolean
  /** What tells two contexts apart. By default it is the whole context. */
  identify?: (context: Context) => unknown
}

/** It can be passed as it is to `getShortestPaths` and its siblings. */
export interface Sample<Input, Event, Context> extends Pick<Definition<Input, Event, Context>, 'input' | 'named'> {
  events: (snapshot: Position<Context> & Pick<AnyMachineSnapshot, 'status' | '_nodes'>) => (Event | TimerEvent)[]
  serializeState: (position: Position<Context>) => string
}

const isTimer = (event: { type: string }): event is TimerEvent => event.type.startsWith('xstate.after.')

const timersOf = (nodes: AnyStateNode[]): TimerEvent[] =>
  nodes.flatMap(({ after }) => after.map(({ eventType }) => ({ type: eventType }))).filter(isTimer)

export function defineSample<Input, Event, Context>(
  definition: Definition<Input, Event, Context>,
): Sample<Input, Event, Context> {
  const { input, named, canHappen = () => true, identify = (context) => context } = definition
  return {
    input,
    named,
    events(snapshot) {
      if (snapshot.status !== 'active') return []
      const possible = Object.entries(named).filter(([name]) => canHappen(name, snapshot))
      return [...possible.map(([, event]) => event), ...timersOf(snapshot._nodes)]
    },
    serializeState: ({ value, context }) => JSON.stringify([value, identify(context)]),
  }
}
