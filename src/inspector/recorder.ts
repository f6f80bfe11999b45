/** The flight recorder: a small ring of redacted events for each session, always on. */
import { Actor, type AnyEventObject, type InspectionEvent, isMachineSnapshot } from 'xstate'
import { type Entry, type Trace, leafOf } from './entry.ts'
import { type Observed, detailOf, purposeOf } from './redact.ts'
import { Ring } from './ring.ts'
import { deadlinesOf } from './timers.ts'

export const RING_SIZE = 400
export const MAX_TRACES = 24

export type Listener = (trace: Pick<Trace, 'session' | 'provider'>, entry: Entry) => void

/** What the inspector reads: the recorder, or a saved trace. */
export interface Source {
  traces(): Trace[]
  listen(listener: Listener): () => void
}

/** The last entry of each running machine under one root. */
type RunningMachines = Map<string, Entry>

interface Recording extends Pick<Trace, 'session' | 'provider'> {
  entries: Ring
  /** By the root chart's name. */
  roots: Map<string, RunningMachines>
}

/** Too frequent to keep. Where one restarts a timer, it is recorded as `heard`, at most once in this time. */
const HEARD_INTERVAL_MS = 1000
const NOISE = new Set([
  'agent.spoke',
  'agent.progressed',
  'agent.measured',
  'step.measure',
  'gateway.spoke',
  'gateway.progressed',
  'gateway.keptAlive',
])

export class Recorder implements Source {
  readonly #rings = new Map<string, Recording>()
  readonly #listeners = new Set<Listener>()

  /**
   * An `inspect` callback for one root actor, which takes over from any earlier one of that session and chart. It
   * follows microsteps, since they come in the order of cause and effect.
   */
  watch(session: string, provider: string, root: string): (inspected: InspectionEvent) => void {
    const running: RunningMachines = new Map()
    const first = this.#ringOf(session, provider)
    this.#endMachines(first, root)
    first.provider = provider
    first.roots.set(root, running)

    // The ring is looked up each time, since that of a cold session may have been forgotten.
    const add = (entry: Entry): void => {
      const ring = this.#ringOf(session, provider)
      if (!ring.roots.has(root)) ring.roots.set(root, running)
      if (ring.roots.get(root) === running) this.#add(ring, running, entry)
    }
    const started = new WeakMap<object, Pick<Entry, 'at' | 'detail'>>()
    return (inspected) => {
      if (inspected.type !== '@xstate.event' && inspected.type !== '@xstate.microstep') return
      const { actorRef, event } = inspected
      if (!(actorRef instanceof Actor)) return
      const { _transitions: transitions = [] } = inspected.type === '@xstate.microstep' ? inspected : {}
      const before = running.get(actorRef.id)
      const isNoise = NOISE.has(event.type)
      if (
        isNoise &&
        !(before && Date.now() - before.at >= HEARD_INTERVAL_MS && transitions.some(({ target }) => target))
      ) {
        return
      }
      const snapshot: unknown = inspected.type === '@xstate.microstep' ? inspected.snapshot : actorRef.getSnapshot()
      const actor = actorRef.id
      const isStart = event.type === 'xstate.init'
      if (!isMachineSnapshot(snapshot)) {
        if (!isStart) add({ at: Date.now(), actor, event: event.type, detail: detailFor(event) })
        return
      }
      // A start has no microstep, and every other event has one.
      if (isStart !== (inspected.type === '@xstate.event')) return
      const at = Date.now()
      if (isStart) started.set(actorRef, { at, detail: purposeOf(snapshot.context) })
      const start = started.get(actorRef) ?? { at, detail: {} }
      const chart = {
        machine: snapshot.machine.id,
        state: snapshot.value,
        active: snapshot.status === 'active',
        since: start.at,
        entered: at,
        deadlines: deadlinesOf(snapshot, transitions, isStart ? {} : before?.chart?.deadlines),
      }
      if (!isStart && before?.chart?.entered && leafOf(before) === leafOf({ chart })) {
        chart.entered = before.chart.entered
      }
      add({
        at,
        actor,
        event: isStart ? 'started' : isNoise ? 'heard' : event.type,
        detail: { ...start.detail, ...detailFor(event) },
        chart,
      })
    }
  }

  /** Records what no chart sees. */
  note(session: string, provider: string, event: string, detail: Entry['detail'] = {}): void {
    this.#add(this.#ringOf(session, provider), new Map(), { at: Date.now(), actor: 'host', event, detail })
  }

  crashed(session: string, root: string): void {
    const ring = this.#rings.get(session)
    if (!ring) return
    this.#endMachines(ring, root)
    this.note(session, ring.provider, 'crashed', { code: 'INTERNAL' })
  }

  listen(listener: Listener): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  traces(): Trace[] {
    return [...this.#rings.keys()].flatMap((session) => this.traceOf(session) ?? [])
  }

  traceOf(session: string): Trace | undefined {
    const ring = this.#rings.get(session)
    if (!ring) return undefined
    return { format: 1, session, provider: ring.provider, entries: ring.entries.entries() }
  }

  #ringOf(session: string, provider: string): Recording {
    const known = this.#rings.get(session)
    if (known) return known
    const ring: Recording = { session, provider, entries: new Ring(RING_SIZE), roots: new Map() }
    this.#rings.set(session, ring)
    if (this.#rings.size > MAX_TRACES) this.#forgetOldest(ring)
    return ring
  }

  #add(ring: Recording, running: RunningMachines, entry: Entry): void {
    if (isRedundant(ring, running, entry)) return
    ring.entries.push(entry)
    if (entry.chart?.active) running.set(entry.actor, entry)
    else if (entry.chart) running.delete(entry.actor)
    for (const listener of this.#listeners) listener(ring, entry)
  }

  #endMachines(ring: Recording, root: string): void {
    const running = ring.roots.get(root) ?? new Map<string, Entry>()
    for (const { actor, chart } of running.values()) {
      if (!chart) continue
      this.#add(ring, running, {
        at: Date.now(),
        actor,
        event: 'xstate.stop',
        detail: {},
        chart: { ...chart, active: false },
      })
    }
  }

  /** A session with an agent or a request keeps its ring, and so do the most recent of the others. */
  #forgetOldest(newest: Recording): void {
    const ended = [...this.#rings.values()].filter((ring) => ring !== newest && !isInUse(ring))
    const lastHeard = ({ entries }: Recording): number => entries.last?.at ?? Infinity
    const surplus = ended.sort((a, b) => lastHeard(a) - lastHeard(b)).slice(0, Math.max(0, ended.length - MAX_TRACES))
    for (const { session } of surplus) this.#rings.delete(session)
  }
}

const runningIn = ({ roots }: Recording): Entry[] => [...roots.values()].flatMap((running) => [...running.values()])

const isInUse = (ring: Recording): boolean => runningIn(ring).some(({ chart }) => chart?.state !== 'cold')

/** XState types an inspected event as any object. Ours are the only machines that the recorder watches. */
const isObserved = (event: AnyEventObject): event is Observed =>
  !event.type.startsWith('xstate.') || event.type === 'xstate.done.actor.turn'

const detailFor = (event: AnyEventObject): Entry['detail'] => (isObserved(event) ? detailOf(event) : {})

/** A run of deltas is one entry, and so is an event that the session only passes on. */
function isRedundant({ entries }: Recording, running: RunningMachines, { actor, event }: Entry): boolean {
  if (event === 'step.write') return entries.last?.event === event
  if (event.startsWith('xstate.done.actor.call')) return true
  return actor === 'session' && running.size > 1 && /^(agent|bridge|start)\.(?!compacted)/.test(event)
}
