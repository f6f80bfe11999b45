/** Runs the `lookup` chart, so that the inspector shows a step that is waiting for the model list. */
import { setImmediate } from 'node:timers/promises'
import { createActor } from 'xstate'
import { lookupMachine } from '../../machines/lookup.ts'
import { type Inspect, RootActor } from '../actors/root.ts'
import { Fault, failureOf } from '../conversation/failure.ts'

/** Gives what `find` gives, unless `signal` fires first. */
export async function lookUp<Model>(
  find: () => Promise<Model>,
  signal: AbortSignal,
  watch: () => Inspect,
): Promise<Model> {
  signal.throwIfAborted()
  const found = find()
  // Nearly every answer comes from the cache, with no wait to show.
  if (await Promise.race([Promise.allSettled([found]), setImmediate(false)])) return found
  signal.throwIfAborted()
  const result = Promise.withResolvers<Model>()
  const abort = (): void => root.send({ type: 'host.aborted' })
  const root: RootActor<typeof lookupMachine> = new RootActor(
    (options) => createActor(lookupMachine, { ...options, id: 'lookup' }),
    {
      inspect: watch(),
      onEnd(bug) {
        signal.removeEventListener('abort', abort)
        const failure = bug === undefined ? root.actor.getSnapshot().output?.failure : failureOf(bug)
        if (failure) result.reject(new Fault(failure.code, failure.message))
        else result.resolve(found)
      },
    },
  )
  signal.addEventListener('abort', abort)
  root.actor.start()
  found.then(
    () => root.send({ type: 'catalog.found' }),
    (error: unknown) => root.send({ type: 'catalog.failed', failure: failureOf(error) }),
  )
  return result.promise
}
