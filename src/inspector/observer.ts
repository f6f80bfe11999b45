/** Turns XState's inspection events into entries: one for each event that an actor receives, in the order of sending. */
import {
  Actor,
  type AnyActorLogic,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyTransitionDefinition,
  type InspectionEvent,
  isMachineSnapshot,
} from 'xstate'
import { detailOf, purposeOf } from './detail.ts'
import { type Entry, leafOf } from './entry.ts'
import { redact } from './redact.ts'
import { relationOf } from './relation.ts'
import { deadlinesOf } from './timers.ts'

type AnyActor = Actor<AnyActorLogic>

interface Delivery {
  actor: AnyActor
  event: AnyEventObject
  entry: Entry
  isHandled: boolean
}

/** What is known of a running machine. */
interface Known {
  /** What it was started for. Each of its entries repeats this. */
  purpose: Entry['detail']
  last: Entry['chart']
  /** The transitions that the current event has caused so far. */
  transitions: AnyTransitionDefinition[]
}

/** It watches one root actor and those below it. */
export class Observer {
  readonly #emit: (entry: Entry) => void
  readonly #now: () => number
  /** An actor reports its new state only after those that it sent to have reported theirs, so entries wait here. */
  readonly #deliveries: Delivery[] = []
  readonly #known = new WeakMap<AnyActor, Known>()

  constructor(emit: (entry: Entry) => void, now = (): number => Date.now()) {
    this.#emit = emit
    this.#now = now
  }

  readonly inspect = (inspected: InspectionEvent): void => {
    const actor = inspected.actorRef
    if (!(actor instanceof Actor)) return
    if (inspected.type === '@xstate.event') this.#deliver(actor, inspected.event, inspected.sourceRef)
    if (inspected.type === '@xstate.microstep') this.#known.get(actor)?.transitions.push(...inspected._transitions)
    if (inspected.type === '@xstate.snapshot') this.#handle(actor, inspected.event, inspected.snapshot)
  }

  /** Emits the entries that are still waiting. An actor that has stopped or crashed never handles its event. */
  readonly flush = (): void => {
    for (const { entry } of this.#deliveries.splice(0)) this.#emit(entry)
  }

  #deliver(actor: AnyActor, event: AnyEventObject, source: unknown): Delivery {
    const before: unknown = actor.getSnapshot()
    const relation = isMachineSnapshot(before) && relationOf(before, event)
    const entry: Entry = {
      // All that follows from one event gets that event's time, so that a replay sets the same deadlines.
      at: this.#deliveries[0]?.entry.at ?? this.#now(),
      actor: actor.id,
      parent: actor._parent?.id,
      from: source instanceof Actor ? source.id : undefined,
      event: event.type === 'xstate.init' ? 'started' : event.type,
      detail: detailOf(event),
      data: relation ? { ...redact(event), ...relation } : redact(event),
    }
    const delivery = { actor, event, entry, isHandled: false }
    if (this.#deliveries.push(delivery) === 1) queueMicrotask(this.flush)
    return delivery
  }

  /** XState does not announce the event that stops an actor, so that one is first seen here. */
  #handle(actor: AnyActor, event: AnyEventObject, snapshot: unknown): void {
    const isIt = (each: Delivery): boolean => each.actor === actor && each.event === event && !each.isHandled
    const delivery = this.#deliveries.find(isIt) ?? this.#deliver(actor, event, undefined)
    delivery.isHandled = true
    if (isMachineSnapshot(snapshot)) this.#addChart(delivery, snapshot)
    for (let [first] = this.#deliveries; first?.isHandled; [first] = this.#deliveries) {
      this.#deliveries.shift()
      this.#emit(first.entry)
    }
  }

  #addChart({ actor, entry }: Delivery, snapshot: AnyMachineSnapshot): void {
    const known = this.#known.get(actor) ?? { purpose: purposeOf(snapshot.context), last: undefined, transitions: [] }
    this.#known.set(actor, known)
    const { last } = known
    const chart = {
      machine: snapshot.machine.id,
      state: snapshot.value,
      context: redact(snapshot.context),
      active: snapshot.status === 'active',
      since: last?.since ?? entry.at,
      entered: entry.at,
      deadlines: deadlinesOf(snapshot, known.transitions.splice(0), last?.deadlines ?? {}, entry.at),
    }
    if (last?.entered && leafOf({ chart: last }) === leafOf({ chart })) chart.entered = last.entered
    entry.chart = known.last = chart
    entry.detail = { ...known.purpose, ...entry.detail }
  }
}
