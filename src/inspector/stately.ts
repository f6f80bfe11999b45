/** Tells entries in Stately's inspection protocol. It sees only what the recorder let through. The page uses it too. */
import type { StatelyInspectionEvent } from '@statelyai/inspect'
import { CONTINUED, type Entry, GAP, type Trace } from './entry.ts'

/** The version of `@statelyai/inspect` whose messages these are. A test compares the two. */
const VERSION = '0.7.2'

/** Each step on a gateway is a root actor of its own, so the feed remembers only this many of the most recent roots. */
const MAX_FAMILIES = 2000

/** Format 1 does not record parents. */
const FORMER_PARENTS: Record<string, string> = { turn: 'session', rebuild: 'session', 'tool-call': 'turn' }

/** Stately's ids for the actors under one root. */
interface Family {
  rootId: string | undefined
  ids: Map<string, string>
}

/** There is one for each viewer, since each must be told of an actor before it hears from it. */
export class StatelyFeed {
  readonly #definitions: Record<string, string>
  readonly #send: (message: StatelyInspectionEvent) => void
  readonly #families = new Map<string, Family>()
  #actorCount = 0

  /** `definitions` has each machine's config as JSON. */
  constructor(definitions: Record<string, string>, send: (message: StatelyInspectionEvent) => void) {
    this.#definitions = definitions
    this.#send = send
  }

  /** Tells the whole of a trace. */
  play({ session, entries }: Trace): void {
    for (const [at, entry] of entries.entries()) {
      const next = entries[at + 1]
      // Format 1 has an entry for each state that one event passes through.
      const isPassing = entry.root === undefined && next?.actor === entry.actor && next.event === entry.event
      if (!isPassing) this.tell(session, entry)
    }
  }

  /** Tells only of the machines that are running at the end of a trace. */
  catchUp({ session, entries }: Trace): void {
    const sinceGap = entries.slice(entries.findLastIndex(({ event }) => event === GAP) + 1).filter(({ chart }) => chart)
    const latest = new Map(sinceGap.map((entry) => [`${entry.root} ${entry.actor}`, entry]))
    const running = [...latest.values()].filter(({ chart }) => chart?.active)
    for (const entry of running.sort((a, b) => depthOf(a) - depthOf(b))) {
      this.tell(session, { ...entry, event: CONTINUED })
    }
  }

  tell(session: string, entry: Entry): void {
    const { root, actor, from, event: type, chart } = entry
    // A note of the runtime's own belongs to no actor.
    if (root === undefined && !chart) return
    const parent = entry.parent ?? FORMER_PARENTS[chart?.machine ?? '']
    const key = `${session} ${root}`
    const family = this.#families.get(key) ?? { rootId: undefined, ids: new Map() }
    this.#families.delete(key)
    this.#families.set(key, family)
    if (this.#families.size > MAX_FAMILIES) this.#families.delete(String(this.#families.keys().next().value))

    const status = type === 'xstate.stop' ? 'stopped' : chart?.active === false ? 'done' : 'active'
    const snapshot = {
      status,
      value: chart?.state,
      context: chart?.context,
      output: undefined,
      error: undefined,
    } as const
    const envelope = { _version: VERSION, createdAt: String(entry.at), id: '' }
    const introduce = (name: string, parentId: string | undefined, machine?: string): string => {
      const sessionId = `${session}/${name}#${++this.#actorCount}`
      family.ids.set(name, sessionId)
      const rootId = (family.rootId = parentId ? (family.rootId ?? parentId) : sessionId)
      const definition = this.#definitions[machine ?? name] ?? JSON.stringify({ id: name })
      const first = machine ? snapshot : ({ status: 'active' } as const)
      this.#send({ ...envelope, type: '@xstate.actor', name, sessionId, parentId, rootId, definition, snapshot: first })
      return sessionId
    }
    const parentId = parent && (family.ids.get(parent) ?? introduce(parent, family.rootId))
    const sessionId = (type !== 'started' && family.ids.get(actor)) || introduce(actor, parentId, chart?.machine)
    const sourceId = from && type !== CONTINUED ? (family.ids.get(from) ?? introduce(from, family.rootId)) : undefined

    const address = { ...envelope, sessionId, rootId: family.rootId ?? sessionId }
    const event = { ...entry.detail, ...entry.data, type: type === 'started' ? 'xstate.init' : type }
    if (type !== CONTINUED && type !== 'xstate.stop') this.#send({ ...address, type: '@xstate.event', event, sourceId })
    if (type !== CONTINUED && (chart || status === 'stopped')) {
      this.#send({ ...address, type: '@xstate.snapshot', event, snapshot })
    }
  }
}

const depthOf = ({ parent }: Entry): number => (parent === undefined ? 0 : parent === 'turn' ? 2 : 1)
