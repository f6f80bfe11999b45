/** Tells recorded entries in Stately's inspection protocol. It sees only what the recorder let through. */
import { type StatelyInspectionEvent, createInspector } from '@statelyai/inspect'
import { MACHINES } from '../../machines/index.ts'
import type { Listener } from './recorder.ts'

/** Functions, such as a machine's `context` and `input`, are left out by JSON. */
const DEFINITIONS = new Map<string, string>(MACHINES.map(({ id, config }) => [id, JSON.stringify(config)]))

const ROOTS = new Set(['session', 'pool', 'server', 'request'])

/** One for each viewer, since each must be told of an actor before it hears from it. */
export function statelyFeed(send: (message: StatelyInspectionEvent) => void): Listener {
  /** With the parent of each. */
  const introduced = new Map<string, string | undefined>()
  /** The parent of a session's actors, where that is a request and not the session's own chart. */
  const root = new Map<string, string>()
  let envelope = {}
  let identity = {}
  // The inspector's manual calls take no definition, parent or time, so these are added on the way out.
  const inspector = createInspector(
    { send },
    { serialize: (message) => ({ ...message, ...envelope, ...(message.type === '@xstate.actor' && identity) }) },
  )

  return ({ session }, { at, actor, event: type, detail, chart }) => {
    const isRoot = ROOTS.has(actor) || chart?.machine === 'catalog'
    // What the recorder notes by itself belongs to no running actor.
    if (!chart && !introduced.has(root.get(session) ?? session)) return
    const id =
      ROOTS.has(actor) && actor !== 'request' ? session : `${session}/${actor}${chart ? `@${chart.since}` : ''}`
    const snapshot = {
      status: chart?.active === false ? 'done' : 'active',
      value: chart?.state,
      context: detail,
    } as const
    const event = { ...detail, type }
    if (actor === 'request') root.set(session, id)
    else if (actor === 'session') root.delete(session)
    const parent = root.get(session) ?? session
    envelope = { rootId: isRoot ? id : parent, createdAt: String(at) }
    if (!introduced.has(id)) {
      const definition = DEFINITIONS.get(chart?.machine ?? '') ?? JSON.stringify({ id: actor })
      identity = { name: chart?.machine ?? actor, definition, parentId: isRoot ? undefined : parent }
      introduced.set(id, isRoot ? undefined : parent)
      inspector.actor(id, snapshot)
    }
    inspector.event(id, event, isRoot ? undefined : { source: parent })
    if (chart) inspector.snapshot(id, snapshot, { event })
    if (chart?.active !== false) return
    // An actor with no chart, such as `agent`, is never heard to stop.
    for (const [child, itsParent] of introduced) {
      if (itsParent !== id) continue
      inspector.snapshot(child, { status: 'stopped' }, { event: { type: 'xstate.stop' } })
      introduced.delete(child)
    }
    introduced.delete(id)
  }
}
