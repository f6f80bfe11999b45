/**
 * Owns resources outside XState, which neither stops the children of an actor that threw nor awaits a clean-up.
 * Acquire synchronously, straight after `defer` or `signal.throwIfAborted()`, so that nothing outlives its scope.
 */
import { Fault } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'
import { startTimer } from './timer.ts'

export class Scope {
  readonly #abort = new AbortController()
  readonly #children = new Set<Scope>()
  readonly #cleanups: (() => unknown)[] = []
  readonly #report: (error: unknown) => void
  #closed: Promise<void> | undefined

  /** `report` hears of clean-ups that fail; the rest still run. */
  constructor(report: (error: unknown) => void) {
    this.#report = report
  }

  get signal(): AbortSignal {
    return this.#abort.signal
  }

  child(): Scope {
    this.signal.throwIfAborted()
    const child = new Scope(this.#report)
    this.#children.add(child)
    child.defer(() => this.#children.delete(child))
    return child
  }

  defer(cleanup: () => unknown): void {
    this.signal.throwIfAborted()
    this.#cleanups.push(cleanup)
  }

  /** Runs `work` in a child scope that ends with it. */
  async during<Value>(work: (scope: Scope) => Promise<Value>): Promise<Value> {
    const scope = this.child()
    try {
      return await work(scope)
    } finally {
      await scope.close()
    }
  }

  /** Closes the children together, then runs the clean-ups, last first. Never rejects. */
  close(): Promise<void> {
    this.#closed ??= this.#unwind()
    return this.#closed
  }

  async #unwind(): Promise<void> {
    this.#abort.abort(new Fault('TRANSPORT', say`The agent was stopped. Send your message again.`))
    await Promise.all([...this.#children].map((child) => child.close()))
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      try {
        await cleanup()
      } catch (error) {
        this.#report(error)
      }
    }
  }
}

/** Stops waiting for `work` when `signal` fires. The work itself goes on. */
export function abortable<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort, { once: true })
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

/** Fails with `fault` if `work` takes longer than `ms`. The work itself goes on. */
export function withTimeout<Value>(ms: number, fault: Fault, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    void work.then(resolve, reject).finally(startTimer(ms, () => reject(fault)))
  })
}
