/** The flight recorder: a small ring of redacted events for each session, always on. */
import { Actor, type AnyEventObject, type InspectionEvent, isMachineSnapshot } from 'xstate'
import type { Entry } from './entry.ts'
import { type Observed, detailOf, purposeOf } from './redact.ts'
import type { Trace } from './trace.ts'

export const RING_SIZE = 400
export const MAX_TRACES = 32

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
  readonly #rings = new Map<string, Ring>()
  readonly #listeners = new Set<Listener>()

  /**
   * An `inspect` callback for one root actor, which takes over from any earlier one of that session. It follows
   * microsteps, since they come in the order of cause and effect.
   */
  watch(session: string, provider: string): (inspected: InspectionEvent) => void {
    this.#endMachines(session)
    const entries = this.#rings.get(session)?.entries ?? []
    const ring: Ring = { session, provider, entries, running: new Map() }
    this.#rings.set(session, ring)
    if (this.#rings.size > MAX_TRACES) this.#forgetOldest(ring)

    const started = new WeakMap<object, Pick<Entry, 'at' | 'detail'>>()
    return (inspected) => {
      if (inspected.type !== '@xstate.event' && inspected.type !== '@xstate.microstep') return
      const { actorRef, event } = inspected
      if (NOISE.has(event.type) || !(actorRef instanceof Actor)) return
      const snapshot: unknown = inspected.type === '@xstate.microstep' ? inspected.snapshot : actorRef.getSnapshot()
      const actor = actorRef.id
      const isStart = event.type === 'xstate.init'
      if (!isMachineSnapshot(snapshot)) {
        if (!isStart) this.#add(ring, { at: Date.now(), actor, event: event.type, detail: detailFor(event) })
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
      }
      this.#add(ring, {
        at,
        actor,
        event: isStart ? 'started' : event.type,
        detail: { ...start.detail, ...detailFor(event) },
        chart,
      })
    }
  }

  crashed(session: string): void {
    this.#endMachines(session)
    const ring = this.#rings.get(session)
    if (ring) this.#add(ring, { at: Date.now(), actor: 'host', event: 'crashed', detail: { code: 'INTERNAL' } })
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

  #add(ring: Ring, entry: Entry): void {
    const current = this.#rings.get(ring.session)
    if (!current) this.#rings.set(ring.session, ring)
    else if (current !== ring) return
    if (isRedundant(ring, entry)) return
    if (ring.entries.push(entry) > RING_SIZE) ring.entries.shift()
    if (entry.chart?.active) ring.running.set(entry.actor, entry)
    else if (entry.chart) ring.running.delete(entry.actor)
    for (const listener of this.#listeners) listener(ring, entry)
  }

  #endMachines(session: string): void {
    const ring = this.#rings.get(session)
    for (const { actor, chart } of ring?.running.values() ?? []) {
      if (ring && chart) {
        this.#add(ring, { at: Date.now(), actor, event: 'xstate.stop', detail: {}, chart: { ...chart, active: false } })
      }
    }
  }

  /** A session with an agent keeps its ring, and the pools bound how many of those there are. */
  #forgetOldest(newest: Ring): void {
    const ended = [...this.#rings.values()].filter((ring) => ring !== newest && !isInUse(ring))
    const lastHeard = ({ entries }: Ring): number => entries.at(-1)?.at ?? 0
    const surplus = ended.sort((a, b) => lastHeard(a) - lastHeard(b)).slice(0, this.#rings.size - MAX_TRACES)
    for (const { session, entries } of surplus) {
      this.#rings.delete(session)
      // A cold session's callback still holds the ring.
      entries.length = 0
    }
  }
}

const isInUse = ({ running }: Ring): boolean => running.size > 0 && running.get('session')?.chart?.state !== 'cold'

/** XState types an inspected event as any object. Ours are the only machines that the recorder watches. */
const isObserved = (event: AnyEventObject): event is Observed =>
  !event.type.startsWith('xstate.') || event.type === 'xstate.done.actor.turn'

const detailFor = (event: AnyEventObject): Entry['detail'] => (isObserved(event) ? detailOf(event) : {})

/** A run of deltas is one entry, and so is an event that the session only passes on. */
function isRedundant({ entries, running }: Ring, { actor, event }: Entry): boolean {
  if (event === 'step.write') return entries.at(-1)?.event === event
  if (event.startsWith('xstate.done.actor.call')) return true
  return actor === 'session' && running.size > 1 && /^(agent|bridge)\.(?!compacted)/.test(event)
}
