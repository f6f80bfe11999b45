/** Which sessions of one backend may keep an agent. */
import { assertEvent, assign, emit, enqueueActions, setup } from 'xstate'
import { type TimerEvent, machineTypes } from './support.ts'
import { waits } from './waiting.ts'

/** `side`: a one-shot session. `spare`: pre-warmed, and not used yet. */
export type Use = 'busy' | 'side' | 'idle' | 'spare'

export interface Seat {
  id: string
  use: Use
}

export type PoolEvent =
  | TimerEvent
  | { type: 'host.asked'; id: string; use: Exclude<Use, 'idle'>; maxSessions: number }
  | { type: 'session.idled'; id: string }
  | { type: 'session.left'; id: string }
  | { type: 'host.unloaded' }
  | { type: 'host.drained' }

export type PoolOrder = { type: 'pool.evicted'; id: string } | { type: 'pool.draining' }

interface PoolContext {
  /** Least recently used first. */
  seats: Seat[]
  maxSessions: number
}

/** `maxSessions` is soft, since a parked parent may be waiting on its subagents. */
const HARD_LIMIT_FACTOR = 4

const withUse = (seats: Seat[], ...uses: Use[]): Seat[] => seats.filter(({ use }) => uses.includes(use))

/** Pre-warmed and one-shot sessions do not count towards `maxSessions`, so they never evict a chat. */
function surplus({ seats, maxSessions }: PoolContext): Seat[] {
  const excess = Math.max(0, withUse(seats, 'busy', 'idle').length - maxSessions)
  return [...withUse(seats, 'spare').slice(0, -1), ...withUse(seats, 'idle').slice(0, excess)]
}

export const poolMachine = setup({
  types: machineTypes<{ context: PoolContext; events: PoolEvent; emitted: PoolOrder }>(),
  guards: {
    /** A spare stays a spare until it is used. A one-shot session is never used again, and must not push out one that will be. */
    wasBusy: ({ context, event }) => {
      assertEvent(event, 'session.idled')
      return withUse(context.seats, 'busy').some(({ id }) => id === event.id)
    },
    isSeated: ({ context, event }) => {
      assertEvent(event, 'session.left')
      return context.seats.some(({ id }) => id === event.id)
    },
    hasRoom: ({ context: { seats }, event }) => {
      assertEvent(event, 'host.asked')
      const others = withUse(seats, 'busy', 'side').filter(({ id }) => id !== event.id)
      return others.length < event.maxSessions * HARD_LIMIT_FACTOR
    },
  },
  actions: {
    vacate: assign(({ context, event }) => {
      assertEvent(event, ['host.asked', 'session.idled', 'session.left'])
      return { seats: context.seats.filter(({ id }) => id !== event.id) }
    }),
    admit: assign(({ context, event }) => {
      assertEvent(event, 'host.asked')
      return { seats: [...context.seats, { id: event.id, use: event.use }], maxSessions: event.maxSessions }
    }),
    seatAsIdle: assign(({ context, event }) => {
      assertEvent(event, 'session.idled')
      return { seats: [...context.seats, { id: event.id, use: 'idle' }] }
    }),
    evictSurplus: enqueueActions(({ context, enqueue }) => {
      const evicted = surplus(context)
      enqueue.assign({ seats: context.seats.filter((seat) => !evicted.includes(seat)) })
      for (const { id } of evicted) enqueue.emit({ type: 'pool.evicted', id })
    }),
    closeSessions: emit({ type: 'pool.draining' }),
  },
}).createMachine({
  id: 'pool',
  context: { seats: [], maxSessions: 1 },
  initial: 'open',
  states: {
    open: {
      description: 'Admits steps, and evicts the least recently used idle sessions.',
      meta: waits('user', 'a step of any chat', 'that chat gets an agent'),
      on: {
        'host.asked': { guard: 'hasRoom', actions: ['vacate', 'admit', 'evictSurplus'] },
        'session.idled': { guard: 'wasBusy', actions: ['vacate', 'seatAsIdle', 'evictSurplus'] },
        'session.left': { guard: 'isSeated', actions: 'vacate' },
        'host.unloaded': 'draining',
      },
    },
    draining: {
      description: 'Admits nothing, and waits for every process tree to be gone.',
      meta: waits('cli', 'its processes to end', 'the plugin is unloaded'),
      entry: 'closeSessions',
      on: { 'host.drained': 'closed' },
    },
    closed: { description: 'Nothing is left.', type: 'final' },
  },
})
