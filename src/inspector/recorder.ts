/** The flight recorder: a small ring of redacted events for each session, always on. */
import type { InspectionEvent } from 'xstate'
import type { Entry, Trace } from './entry.ts'
import type { Label } from './feed.ts'
import { Observer } from './observer.ts'
import { Ring } from './ring.ts'

export const RING_SIZE = 600
export const MAX_TRACES = 24

export type Listener = (trace: Pick<Trace, 'session' | 'provider'>, entry: Entry) => void

/** What the inspector reads: the recorder, or a saved trace. */
export interface Source {
  traces(): Trace[]
  listen(listener: Listener): () => void
}

/** The last entry of each running actor under one root. */
type RunningActors = Map<string, Entry>

interface Recording extends Pick<Trace, 'session' | 'provider'> {
  entries: Ring
  /** By the root chart's name. */
  roots: Map<string, RunningActors>
  label?: Label
}

export class Recorder implements Source {
  readonly #recordings = new Map<string, Recording>()
  readonly #listeners = new Set<Listener>()
  #entryCount = 0
  #rootCount = 0

  /** An `inspect` callback for one root actor, which takes over from any earlier one of that session and name. */
  watch(session: string, provider: string, name: string): (inspected: InspectionEvent) => void {
    const root = ++this.#rootCount
    const running: RunningActors = new Map()
    const first = this.#recordingOf(session, provider)
    this.#endActors(first, name)
    first.provider = provider
    first.roots.set(name, running)

    // The recording is looked up each time, since that of a cold session may have been forgotten.
    const observer = new Observer((entry) => {
      const recording = this.#recordingOf(session, provider)
      if (!recording.roots.has(name)) recording.roots.set(name, running)
      entry.root = root
      if (recording.roots.get(name) === running) this.#add(recording, running, entry)
    })
    return observer.inspect
  }

  /** Records what no chart sees. */
  note(session: string, provider: string, event: string, detail: Entry['detail'] = {}): void {
    this.#add(this.#recordingOf(session, provider), new Map(), { at: Date.now(), actor: 'host', event, detail })
  }

  crashed(session: string, name: string): void {
    const recording = this.#recordings.get(session)
    if (!recording) return
    this.#endActors(recording, name)
    this.note(session, recording.provider, 'crashed', { code: 'INTERNAL' })
  }

  /** Keeps the latest label, since DSH forgets a subagent when it has finished. Returns the label to show. */
  label(session: string, latest: Label | undefined): Label {
    const recording = this.#recordings.get(session)
    if (recording && latest) recording.label = latest
    return latest ?? (recording?.label ? { ...recording.label, isRunning: false } : {})
  }

  listen(listener: Listener): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  traces(): Trace[] {
    return [...this.#recordings.keys()].flatMap((session) => this.traceOf(session) ?? [])
  }

  traceOf(session: string): Trace | undefined {
    const recording = this.#recordings.get(session)
    return recording && { format: 2, session, provider: recording.provider, entries: recording.entries.entries() }
  }

  #recordingOf(session: string, provider: string): Recording {
    const known = this.#recordings.get(session)
    if (known) return known
    const recording: Recording = { session, provider, entries: new Ring(RING_SIZE), roots: new Map() }
    this.#recordings.set(session, recording)
    if (this.#recordings.size > MAX_TRACES) this.#forgetOldest(recording)
    return recording
  }

  #add(recording: Recording, running: RunningActors, entry: Entry): void {
    const { actor, event, chart } = entry
    entry.number = ++this.#entryCount
    recording.entries.push(entry)
    if (chart ? chart.active : event === 'started') running.set(actor, entry)
    else if (chart || event === 'xstate.stop') running.delete(actor)
    for (const listener of this.#listeners) listener(recording, entry)
  }

  #endActors(recording: Recording, name: string): void {
    const running = recording.roots.get(name) ?? new Map<string, Entry>()
    for (const { root, actor, parent, chart } of running.values()) {
      const stop = { at: Date.now(), root, actor, parent, event: 'xstate.stop', detail: {} }
      this.#add(recording, running, { ...stop, chart: chart && { ...chart, active: false } })
    }
  }

  /** A session with an agent or a request keeps its recording, and so do the most recent of the others. */
  #forgetOldest(newest: Recording): void {
    const ended = [...this.#recordings.values()].filter((each) => each !== newest && !isInUse(each))
    const lastHeard = ({ entries }: Recording): number => entries.last?.at ?? Infinity
    const surplus = ended.sort((a, b) => lastHeard(a) - lastHeard(b)).slice(0, Math.max(0, ended.length - MAX_TRACES))
    for (const { session } of surplus) this.#recordings.delete(session)
  }
}

const isInUse = ({ roots }: Recording): boolean =>
  [...roots.values()].some((running) => [...running.values()].some(({ chart }) => chart && chart.state !== 'cold'))
