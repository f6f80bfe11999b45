/**
 * Plays a trace through the real charts. Each event that came from outside is sent again at its recorded time, on a
 * simulated clock. All else must then happen as it did: the states, the timers' lengths and the commands.
 */
import { createActor, fromCallback } from 'xstate'
import { MACHINES } from '../../machines/index.ts'
import { CONTINUED, type Entry, type Trace, eventName, isFrequent, pathOf } from '../../src/inspector/entry.ts'
import { Observer } from '../../src/inspector/observer.ts'
import { StandIns } from './stand-ins.ts'

/** The actors that do I/O. What they send comes from outside. */
const PORTS = ['agent', 'host', 'gateway', 'process', 'fetch', 'load']

/** After a gap, the machines may still have been handling a dropped input, so a replay tries this many starting points. */
const STARTING_POINTS = 3

export interface Replay {
  machine: string
  /** Whether it began in the middle, because the beginning was dropped. */
  isRestored: boolean
  inputs: number
  difference: { entry: Entry; recorded: string; today: string } | undefined
}

export const isInput = ({ parent, actor, from, event }: Entry) =>
  event.startsWith('xstate.after.') ||
  (parent === undefined &&
    actor !== from &&
    !['started', 'xstate.stop', CONTINUED].includes(event) &&
    PORTS.includes(from ?? 'host'))

/** The entries of each root actor that the trace has enough of. */
export function rootsIn({ entries }: Trace): Entry[][] {
  const groups = Map.groupBy(
    entries.filter(({ root }) => root !== undefined),
    ({ root }) => root,
  )
  return [...groups.values()].flatMap((all) => {
    const start = all.findIndex(({ event, parent }) => event === CONTINUED || (event === 'started' && !parent))
    // The recorder ends a root's actors, in entries with no data, when another root takes its place.
    const own = all.slice(start).filter(({ data }) => data)
    return start < 0 ? [] : [own]
  })
}

export function replayTrace(trace: Trace, machines = MACHINES): Replay[] {
  return rootsIn(trace).flatMap((entries) => {
    if (entries[0].event === 'started') return [replay(entries, 0, machines)]
    const isSession = entries.some(({ actor }) => actor === 'session')
    // A session's context can be made up only for the request that follows.
    const starts = entries.flatMap((entry, at) =>
      (isSession ? entry.event === 'host.requested' : isInput(entry)) ? at : [],
    )
    const tries = starts.slice(0, isSession ? 1 : STARTING_POINTS).map((at) => replay(entries, at, machines))
    return tries.find(({ difference }) => !difference) ?? tries.slice(0, 1)
  })
}

function replay(entries: Entry[], start: number, machines): Replay {
  const { actor: id, chart } = entries.find((entry) => entry.parent === undefined && entry.chart)
  const recorded = entries.slice(start)
  const inputs = recorded.filter(isInput)
  const count = inputs.length
  const standIns = new StandIns()
  const today: Entry[] = []
  let now = recorded[0].at
  const observer = new Observer(
    (entry) => today.push(entry),
    () => now,
  )

  function sendNext() {
    const entry = inputs.shift()
    now = entry.at
    findActor(root, entry.actor)?.send(standIns.eventFor(entry as never, root.getSnapshot().context))
  }
  // The session's host answers while the turn is still at work.
  const host = fromCallback(({ receive }) =>
    receive(({ type }) => type === 'step.finish' && inputs[0]?.event === 'host.finished' && sendNext()),
  )
  const logic = machines.find((each) => each.id === chart.machine).provide({ actors: { host } })
  const origin =
    start === 0
      ? { input: entries[0].data.input }
      : { snapshot: restore(logic, id, entries.slice(0, start), standIns, recorded[0]) }
  const clock = { setTimeout: () => 0, clearTimeout() {} }
  const root: any = createActor(logic, { id, clock, inspect: observer.inspect, ...origin })
  let crash
  root.subscribe({ error: (error) => (crash = error) })
  root.start()
  const restored = start === 0 ? [] : today.splice(0)
  while (inputs.length > 0 && root.getSnapshot().status === 'active') {
    sendNext()
    observer.flush()
  }
  const missing = crash ? `a crash: ${crash.message}` : 'nothing'
  return {
    machine: chart.machine,
    isRestored: start > 0,
    inputs: count,
    difference: firstDifference(recorded, today, restored, missing) ?? firstLostOutput(recorded, today),
  }
}

function findActor(actor, id) {
  if (actor.id === id) return actor
  return Object.values(actor.getSnapshot().children ?? {})
    .map((child) => findActor(child, id))
    .find(Boolean)
}

/** XState's persisted snapshot of an actor and its children, as the entries leave them. */
function restore(machine, id: string, before: Entry[], standIns: StandIns, next: Entry) {
  const latest = new Map(before.filter(({ chart }) => chart).map((entry) => [entry.actor, entry]))
  const { state: value, context: recorded } = latest.get(id).chart
  const context = machine.id === 'session' ? standIns.sessionContext(recorded, next as never) : recorded
  const calls = [...latest.values()].filter(
    ({ parent, chart }) => parent === id && chart.active && chart.machine === 'tool-call',
  )
  const children = [
    ...machine.resolveState({ value, context })._nodes.flatMap(({ invoke }) => invoke),
    ...calls.map(({ actor }) => ({ id: actor, src: 'toolCall' })),
  ].map(({ id: child, src, systemId }) => {
    const snapshot = latest.has(child)
      ? restore(machine.implementations.actors[src], child, before, standIns, next)
      : { status: 'active' }
    return [child, { src, systemId, snapshot }]
  })
  return { status: 'active', value, context, historyValue: {}, children: Object.fromEntries(children) }
}

/**
 * States and commands are compared apart, because an input that came while commands were being sent is replayed after
 * them. Frequent events are left out, because a trace keeps only the last of each run.
 */
function firstDifference(recorded: Entry[], today: Entry[], restored: Entry[], missing: string): Replay['difference'] {
  const isState = (entry: Entry) => entry.chart && !isFrequent(entry)
  const isCommand = (entry: Entry) =>
    PORTS.includes(entry.actor) && !isFrequent(entry) && entry.from && entry.event !== 'started'
  // A restored machine starts its timers anew, and so they say nothing until it has set them itself.
  const isRestoredTimer = ({ actor, chart }: Entry, state: string) =>
    restored.some((each) => each.actor === actor && each.chart?.deadlines[state] === chart.deadlines[state])

  const differences = [isState, isCommand].flatMap((isPicked) => {
    const [old, current] = [recorded.filter(isPicked), today.filter(isPicked)]
    for (let at = 0; at < Math.max(old.length, current.length); at++) {
      const skips = (state) => current[at]?.chart && isRestoredTimer(current[at], state)
      const [before, after] = [
        old[at] ? describe(old[at], skips) : 'nothing',
        current[at] ? describe(current[at], skips) : missing,
      ]
      const entry = old[at] ?? recorded.findLast((each) => each.at <= current[at].at)
      if (before !== after) return [{ entry, recorded: before, today: after }]
    }
    return []
  })
  return differences.sort((a, b) => recorded.indexOf(a.entry) - recorded.indexOf(b.entry))[0]
}

/** A trace keeps one entry for a run of outputs, so this compares only the kinds of output that each step was given. */
function firstLostOutput(recorded: Entry[], today: Entry[]): Replay['difference'] {
  const writesIn = (entries: Entry[]) => {
    let step = 0
    return entries.flatMap((entry) => {
      if (/^step\.(finish|fail|truncate)$/.test(entry.event)) step++
      return entry.event === 'step.write' ? [{ entry, key: `${step} ${entry.detail.kind}` }] : []
    })
  }
  const written = new Set(writesIn(today).map(({ key }) => key))
  const { entry } = writesIn(recorded).find(({ key }) => !written.has(key)) ?? {}
  return entry && { entry, recorded: `the step is given ${entry.detail.kind}`, today: 'it is given none' }
}

function describe({ at, actor, event, detail, chart }: Entry, skips: (state: string) => boolean) {
  const cause = [eventName(event), detail.code].filter(Boolean).join(' ')
  if (!chart) return `${actor} is sent ${cause}${detail.calls ? ` with ${detail.calls} calls` : ''}`
  const timers = Object.entries(chart.active ? chart.deadlines : {}).filter(([state]) => !skips(state))
  const limits = timers.map(([state, deadline]) => `, and ${state} has ${deadline - at} ms left`)
  return `on ${cause}, ${actor} is in ${pathOf(chart.state).join('.')}${limits.join('')}`
}
