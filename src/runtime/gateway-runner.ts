/** Runs each step of a gateway backend as one `request` chart. Nothing is kept from one step to the next. */
import { createActor, fromCallback } from 'xstate'
import { type SinkCommand, requestMachine } from '../../machines/request.ts'
import { RootActor } from '../actors/root.ts'
import type { GatewayBackend } from '../backends/backend.ts'
import { failureOf } from '../conversation/failure.ts'
import type { OpenedChat, Runner, RunnerContext, Step } from './runner.ts'

export class GatewayRunner implements Runner {
  readonly #context: RunnerContext
  readonly #backend: GatewayBackend
  /** The requests under way, with their sessions' ids. */
  readonly #requests = new Map<RootActor<typeof requestMachine>, string>()

  constructor(context: RunnerContext, backend: GatewayBackend) {
    this.#context = context
    this.#backend = backend
  }

  get running(): number {
    return this.#backend.server.running
  }

  run(step: Step): () => void {
    const { id, request, status, sink, signal } = step
    const { options, readImage, watch, reportCrash } = this.#context
    const scope = this.#context.scope.child()
    const gateway = this.#backend.requestActor(request, { read: readImage, verdicts: status.imageVerdicts }, scope)
    const host = fromCallback<SinkCommand>(({ receive }) => receive(root.contain((command) => deliver(command, step))))
    const logic = requestMachine.provide({ actors: { gateway, host } })
    const input = {
      model: request.model,
      messages: request.messages.length,
      requestTimeoutMs: options().requestTimeoutMs,
    }
    const abort = (): void => root.send({ type: 'host.aborted' })

    const root: RootActor<typeof requestMachine> = new RootActor(
      (actorOptions) => createActor(logic, { ...actorOptions, id: 'request', input }),
      {
        inspect: watch(id, 'request'),
        onSnapshot: ({ value }) => (status.state = value),
        onEnd: (bug) => {
          this.#requests.delete(root)
          signal?.removeEventListener('abort', abort)
          status.state = 'idle'
          void scope.close()
          if (bug === undefined) return
          sink.fail(failureOf(bug))
          reportCrash(id, 'request', bug)
        },
      },
    )
    this.#requests.set(root, id)
    signal?.addEventListener('abort', abort)
    root.actor.start()
    return abort
  }

  async prewarm({ findModel }: OpenedChat): Promise<void> {
    if (await this.#backend.missingSetUp()) return
    // Finding the model asks its server, which the start need not wait for.
    this.#backend.server.start()
    await findModel()
    this.#backend.server.prewarm()
  }

  release(id: string): void {
    for (const [root, owner] of this.#requests) if (owner === id) root.send({ type: 'host.closed' })
  }

  releaseAll(): void {
    void this.close()
  }

  /** The server fails the requests that it has, so none starts another server by being next in line. */
  close(): Promise<void> {
    return this.#backend.server.stop()
  }
}

function deliver(command: SinkCommand, { sink }: Step): void {
  if (command.type === 'step.write') return sink.write(command.output)
  if (command.type === 'step.fail') return sink.fail(command.failure, command.usage)
  sink.finish(command)
}
