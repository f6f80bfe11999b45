/** Keeps a title behind its chat's own request. On a server with one slot, whichever comes first is answered first. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { StepSink } from '../conversation/step.ts'

/** DSH asks for the title and the first step at about the same time, in either order. */
const GRACE_MS = 1000

export class TitleGate {
  /** For each chat, until the model answers its own step or that step ends. */
  readonly #unanswered = new Map<string, Promise<void>>()

  /** Gives the sink for a chat's own step, and the function that opens the gate if the step never reaches it. */
  watch(sessionId: string, sink: StepSink): [sink: StepSink, open: () => void] {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#unanswered.set(sessionId, promise)
    const open = (): void => {
      if (this.#unanswered.get(sessionId) === promise) this.#unanswered.delete(sessionId)
      resolve()
    }
    const watched: StepSink = {
      get ended() {
        return sink.ended
      },
      write: (output) => (open(), sink.write(output)),
      finish: (end) => sink.finish(end),
      fail: (failure, usage) => sink.fail(failure, usage),
    }
    return [watched, open]
  }

  async pass(sessionId: string, signal: AbortSignal): Promise<void> {
    if (!this.#unanswered.has(sessionId)) await sleep(GRACE_MS, undefined, { signal })
    await this.#unanswered.get(sessionId)
  }
}
