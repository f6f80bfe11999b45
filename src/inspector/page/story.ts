/** What a session is waiting for at a moment, from the `meta` of its charts' states. */
import { BETWEEN_STEPS } from '../../../machines/waiting.ts'
import { type Entry, isFrequent, leafOf, pathOf } from '../entry.ts'
import type { StateFacts } from '../feed.ts'
import type { Moment, Running, SessionRecord } from './session.ts'
import { labelOf, page, sessions } from './store.ts'

export interface Story {
  /** The machine that says most. */
  headlineMachine: Running | undefined
  /** Absent in a state that passes at once, and in one of an older release. */
  wait: StateFacts['wait']
  since: number
  /** The last sign of life, if there has been one since. */
  heardAt: number | undefined
  deadline: { at: number; late: string } | undefined
}

/** Innermost first. */
const HEADLINE_ORDER = ['turn', 'rebuild', 'request', 'session', 'server', 'pool']

export const factsOf = ({ chart }: Running, state = leafOf({ chart })): StateFacts | undefined =>
  page.charts[chart.machine]?.[state]

/** That of the outermost state. An inner timer counts only if it has the same result, and comes first. */
export function deadlineOf(machine: Running): Story['deadline'] {
  const { state, deadlines } = machine.chart
  const timers = pathOf(state).flatMap((name) => {
    const [at, late] = [deadlines?.[name], factsOf(machine, name)?.wait?.late]
    return at && late ? [{ at, late }] : []
  })
  return timers.filter(({ late }) => late === timers[0]?.late).sort((a, b) => a.at - b.at)[0]
}

export const callsIn = ({ running }: Moment): Running[] =>
  [...running.values()].filter(({ chart }) => chart.machine === 'tool-call')

/** The machines that a session shares with the others of its backend. */
export function sharedBy(session: SessionRecord, cursor: Entry | undefined): Running[] {
  return [...sessions().values()]
    .filter((each) => each.isShared && each !== session && (each.provider === session.provider || !session.provider))
    .flatMap((each) => [...each.at(cursor).running.values()])
}

export function storyOf(moment: Moment, shared: Running[] = [], isRunning?: boolean): Story {
  const waitOf = (machine: Running | undefined): Story['wait'] => machine && factsOf(machine)?.wait
  let headlineMachine = HEADLINE_ORDER.map((name) => moment.running.get(name)).find(Boolean)
  const isResting = !headlineMachine || waitOf(headlineMachine)?.from === 'user'
  const isCatalog = ({ chart }: Running): boolean => chart.machine === 'catalog'
  const busyCatalog = [...moment.running.values(), ...shared].find(
    (each) => isCatalog(each) && waitOf(each)?.from !== 'user',
  )
  // DSH looks a model up before it names the session, so any chat that is in a turn may be waiting for the list.
  if (isResting && (isRunning || moment.awaitsModelList)) headlineMachine = busyCatalog ?? headlineMachine
  headlineMachine ??= [...moment.running.values()].find(isCatalog)
  if (headlineMachine && ['preparing', 'queued'].includes(leafOf(headlineMachine))) {
    headlineMachine =
      shared.find((each) => each.actor === 'server' && !['serving', 'lingering'].includes(leafOf(each))) ??
      headlineMachine
  }
  // In a trace from version 0.2, a `lookup` chart runs during that wait.
  const awaitsModels = moment.awaitsModelList || moment.running.has('lookup')
  const usual = isRunning ? 'dsh' : headlineMachine ? undefined : 'user'
  const between = awaitsModels ? 'models' : moment.awaitsTools && isRunning !== false ? 'tools' : usual
  if (between && (!headlineMachine || waitOf(headlineMachine)?.from === 'user')) {
    const since = moment.stepEnd?.at ?? moment.ended?.at ?? 0
    return {
      headlineMachine: headlineMachine ?? moment.ended,
      wait: BETWEEN_STEPS[between],
      since,
      heardAt: undefined,
      deadline: undefined,
    }
  }
  const since = headlineMachine?.chart.entered ?? headlineMachine?.at ?? 0
  const [firstCall] = headlineMachine?.actor === 'turn' ? callsIn(moment) : []
  return {
    headlineMachine,
    wait: waitOf(headlineMachine),
    since,
    heardAt:
      headlineMachine && (isFrequent(headlineMachine) || headlineMachine.event === 'process.progressed')
        ? headlineMachine.at
        : undefined,
    deadline: headlineMachine && (deadlineOf(headlineMachine) ?? (firstCall && deadlineOf(firstCall))),
  }
}

export function storyAt(session: SessionRecord, cursor: Entry | undefined): Story {
  return storyOf(session.at(cursor), sharedBy(session, cursor), cursor ? undefined : labelOf(session.id).isRunning)
}

export function duration(ms: number): string {
  const seconds = Math.max(0, ms / 1000)
  return seconds < 180 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`
}

export const clock = (at: number): string => new Date(at).toTimeString().slice(0, 8)
