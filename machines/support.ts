/** What every chart's `setup()` uses. */
import { type AnyActorRef, type CallbackActorLogic, fromCallback } from 'xstate'

/** How long output may trail an agent's response. */
export const LATE_OUTPUT_MS = 50

/** XState's `setup({ types })` wants a value, and reads only its type. */
export function machineTypes<Types>(): Partial<Types> {
  return {}
}

/** Stands in for an actor that does I/O. Whoever runs the chart puts the real one in with `provide()`. */
export function placeholder<Command extends { type: string }, Input = unknown>(): CallbackActorLogic<Command, Input> {
  return fromCallback<Command, Input>(() => {})
}

/** A `sendTo` target: the actor with that `systemId`, from anywhere under the same root. */
export function actorNamed(id: string): (scope: { system: { get(id: string): AnyActorRef } }) => AnyActorRef {
  return ({ system }) => system.get(id)
}

/** For data that a state always has, though the context's type cannot say so. */
export function required<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Error('a chart reached a state without its data')
  return value
}

/** What XState sends a machine when one of its timers runs out. A test may send it too. */
export interface TimerEvent {
  type: `xstate.after.${string}`
}
