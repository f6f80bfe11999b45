/** The flight recorder: a small ring of redacted events for each session, always on. */
import { type AnyEventObject, type AnyMachineSnapshot, type InspectionEvent, Actor, isMachineSnapshot } from 'xstate'
import { type Observed, detailOf, purposeOf } from './redact.ts'
import type { Entry } from './entry.ts'
import type { Trace } from './trace.ts'

export const RING_SIZE = 400
export const MAX_TRACES = 64

export type Listener = (trace: Pick<Trace, 'session' | 'provider'>, entry: Entry) => void

/** What the inspector reads: the recorder, or a saved trace. */
export interface Source {
  traces(): Trace[]
  listen(listener: Listener): () => void
}

interface Ring extends Omit<Trace, 'format'> {
  /** The last entry of each running machine, which the ring may have dropped. */
  running: Map<string, Entry>
}

/** Too frequent to keep, and each is followed by a `step.*` command or says nothing new. */
const NOISE = new Set(['agent.spoke', 'agent.progressed', 'agent.measured', 'step.measure'])

export class Recorder implements Source {
  /** Least recently active first. */
  readonly #rings = new Map<string, Ring>()
  readonly #listeners = new Set<Listener>()

  /** An `inspect` callback for one root actor. It follows microsteps, which come in the order of cause and effect. */
  watch(session: string, provider: string): (inspected: InspectionEvent) => void {
    const started = new WeakMap<object, Pick<Entry, 'at' | 'detail'>>()
    return (inspected) => {
      if (inspected.type !== '@xstate.event' && inspected.type !== '@xstate.microstep') return
      const { actorRef, event } = inspected
      if (NOISE.has(event.type) || !(actorRef instanceof Actor)) return
      const isStart = event.type === 'xstate.init'
      const snapshot: unknown = inspected.type === '@xstate.microstep' ? inspected.snapshot : actorRef.getSnapshot()
      const entry = { at: Date.now(), actor: actorRef.id, event: isStart ? 'started' : event.type }

      if (!isMachineSnapshot(snapshot)) {
        if (!isStart) this.#add(session, provider, { ...entry, detail: detailFor(event) })
        return
      }
      if (isStart !== (inspected.type === '@xstate.event')) return
      if (isStart) started.set(actorRef, { at: entry.at, detail: purposeOf(snapshot.context) })
      const start = started.get(actorRef) ?? { at: entry.at, detail: {} }
      this.#add(session, provider, {
        ...entry,
        detail: { ...start.detail, ...detailFor(event) },
        chart: chartOf(snapshot, start.at),
      })
    }
  }

  crashed(session: string, provider: string): void {
    for (const { actor, chart } of this.#rings.get(session)?.running.values() ?? []) {
      const entry = {
        at: Date.now(),
        actor,
        event: actor === 'session' ? 'crashed' : 'xstate.stop',
        detail: { code: 'INTERNAL' },
      }
      if (chart) this.#add(session, provider, { ...entry, chart: { ...chart, active: false } })
    }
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
    const dropped = [...ring.running.values()].filter((entry) => !ring.entries.includes(entry))
    return { format: 1, session, provider: ring.provider, entries: [...dropped, ...ring.entries] }
  }

  #add(session: string, provider: string, entry: Entry): void {
    const ring = this.#rings.get(session) ?? { session, provider, entries: [], running: new Map<string, Entry>() }
    if (isRedundant(ring, entry)) return
    ring.provider = provider
    if (ring.entries.push(entry) > RING_SIZE) ring.entries.shift()
    if (entry.chart?.active) ring.running.set(entry.actor, entry)
    else ring.running.delete(entry.actor)

    this.#rings.delete(session)
    this.#rings.set(session, ring)
    if (this.#rings.size > MAX_TRACES) this.#forgetOne()
    for (const listener of this.#listeners) listener(ring, entry)
  }

  /** A session that is waiting on something is the one that somebody will ask about. */
  #forgetOne(): void {
    const rings = [...this.#rings.values()]
    const oldest =
      rings.find(({ running }) => running.size === 0) ??
      rings.find(({ running }) => running.size === 1 && running.has('session'))
    if (oldest) this.#rings.delete(oldest.session)
  }
}

/** XState types an inspected event as any object. Ours are the only machines that the recorder watches. */
const isObserved = (event: AnyEventObject): event is Observed =>
  !event.type.startsWith('xstate.') || event.type === 'xstate.done.actor.turn'

const detailFor = (event: AnyEventObject): Entry['detail'] => (isObserved(event) ? detailOf(event) : {})

function chartOf(snapshot: AnyMachineSnapshot, since: number): NonNullable<Entry['chart']> {
  const active = snapshot.status === 'active'
  return { machine: snapshot.machine.id, state: snapshot.value, active, since }
}

/** A run of deltas is one entry, and so is an event that the session only passes on. */
function isRedundant({ entries, running }: Ring, { actor, event, chart }: Entry): boolean {
  if (event === 'step.write') return entries.at(-1)?.event === event
  if (!/^(agent\.|bridge\.|xstate\.done\.actor\.call)/.test(event) || !chart) return false
  const passedOn = actor === 'session' ? running.size > 1 : event.startsWith('xstate.')
  return passedOn && JSON.stringify(running.get(actor)?.chart) === JSON.stringify(chart)
}
