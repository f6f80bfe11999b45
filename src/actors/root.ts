/** Runs a root actor so that a bug in it, or in a listener to it, ends that actor and nothing else. */
import type { Actor, AnyStateMachine, EventFromLogic, InspectionEvent, SnapshotFrom } from 'xstate'
import { startTimer } from '../system/timer.ts'

export type Inspect = (event: InspectionEvent) => void

/** For `createActor`. */
interface ActorOptions {
  inspect: Inspect
  clock: { setTimeout(fire: () => void, ms: number): () => void; clearTimeout(cancel: () => void): void }
}

export interface RootHooks<Machine extends AnyStateMachine> {
  inspect: Inspect
  onSnapshot?: (snapshot: SnapshotFrom<Machine>) => void
  /** Called once. `bug` is what our own code threw, if that is why it ended. */
  onEnd: (bug?: unknown) => void
}

export class RootActor<Machine extends AnyStateMachine> {
  readonly actor: Actor<Machine>
  readonly #onEnd: RootHooks<Machine>['onEnd']
  /** XState leaves the timers of a crashed actor's children running. */
  readonly #timers = new Set<() => void>()
  #ended = false
  /** Kept for the case that the actor reaches its final state in the same event. */
  #bug: unknown

  constructor(create: (options: ActorOptions) => Actor<Machine>, { inspect, onSnapshot, onEnd }: RootHooks<Machine>) {
    this.#onEnd = onEnd
    const clock: ActorOptions['clock'] = {
      setTimeout: (fire, ms) => {
        const cancel = startTimer(ms, () => this.#timers.delete(cancel) && this.contain(fire)(undefined))
        this.#timers.add(cancel)
        return cancel
      },
      clearTimeout: (cancel) => this.#timers.delete(cancel) && cancel(),
    }
    this.actor = create({ inspect: this.contain(inspect), clock })
    // Without `error`, XState would rethrow from a timer, and DSH would exit.
    this.actor.subscribe({
      next: this.contain((snapshot) => onSnapshot?.(snapshot)),
      error: (bug) => this.#end(bug),
      complete: () => this.#end(),
    })
  }

  /** Drops an event for an actor that has ended. XState would print it on stderr, conversation and all. */
  readonly send = (event: EventFromLogic<Machine>): void => {
    if (!this.#ended) this.actor.send(event)
  }

  /** Wraps a listener that XState calls. If it throws, the actor ends once XState is done with the event at hand. */
  contain<Argument>(listener: (argument: Argument) => void): (argument: Argument) => void {
    return (argument) => {
      try {
        listener(argument)
      } catch (bug) {
        this.#bug ??= bug
        queueMicrotask(() => this.#end())
      }
    }
  }

  #end(bug: unknown = this.#bug): void {
    if (this.#ended) return
    this.#ended = true
    this.#onEnd(bug)
    this.actor.stop()
    for (const cancel of this.#timers) cancel()
    this.#timers.clear()
  }
}
