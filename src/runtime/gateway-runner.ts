/** Runs each step of a gateway backend as one `request` chart. Nothing is kept from one step to the next. */
import { createActor, fromCallback } from 'xstate'
import { type ChatFact, type SinkCommand, requestMachine } from '../../machines/request.ts'
import { RootActor } from '../actors/root.ts'
import type { GatewayBackend } from '../backends/backend.ts'
import { failureOf } from '../conversation/failure.ts'
import type { StepSink } from '../conversation/step.ts'
import type { OpenedChat, Runner, RunnerContext, Step } from './runner.ts'

interface RunningRequest {
  root: RootActor<typeof requestMachine>
  /** The session of the step, or for a side request an id of its own. */
  id: string
  /** For a title: the session that it is for. */
  titleOf: string | undefined
  isAnswered: boolean
}

export class GatewayRunner implements Runner {
  readonly #context: RunnerContext
  readonly #server: GatewayBackend['server']
  readonly #requests = new Set<RunningRequest>()

  constructor(context: RunnerContext, server: GatewayBackend['server']) {
    this.#context = context
    this.#server = server
  }

  run(step: Step<GatewayBackend>): () => void {
    const { id, request, model, status, sink, signal, options } = step
    const { readImage, watch, reportCrash } = this.#context
    const scope = this.#context.scope.child()
    const gateway = model.requestActor(request, { read: readImage, verdicts: status.imageVerdicts }, scope)
    const noteAnswer = (): void => {
      if (!running.isAnswered) this.#tellTitles(id, { type: 'chat.answered' })
      running.isAnswered = true
    }
    const write = (command: SinkCommand): void => {
      deliver(command, sink)
      noteAnswer()
    }
    const host = fromCallback<SinkCommand>(({ receive }) => receive(root.contain(write)))
    const logic = requestMachine.provide({ actors: { gateway, host } })
    const titleOf = request.purpose === 'session-title' ? request.sessionId : undefined
    const input = {
      model: request.model,
      messages: request.messages.length,
      requestTimeoutMs: options.requestTimeoutMs,
      isTitle: titleOf !== undefined,
    }
    const abort = (): void => root.send({ type: 'host.aborted' })

    const root: RootActor<typeof requestMachine> = new RootActor(
      (actorOptions) => createActor(logic, { ...actorOptions, id: 'request', input }),
      {
        inspect: watch(id, 'request'),
        onEnd: (bug) => {
          this.#requests.delete(running)
          noteAnswer()
          signal?.removeEventListener('abort', abort)
          void scope.close()
          if (bug === undefined) return
          sink.fail(failureOf(bug))
          reportCrash(id, 'request', bug)
        },
      },
    )
    const running: RunningRequest = { root, id, titleOf, isAnswered: false }
    this.#requests.add(running)
    signal?.addEventListener('abort', abort)
    root.actor.start()
    for (const other of this.#requests) {
      const isPair = other === running || other.id === titleOf
      if (isPair && !other.isAnswered) this.#tellTitles(other.id, { type: 'chat.asked' })
    }
    return abort
  }

  async prewarm({ backend, modelId }: OpenedChat<GatewayBackend>): Promise<void> {
    if (await backend.missingSetUp()) return
    // Finding the model asks its server, which the start need not wait for.
    backend.server.start()
    await backend.model(modelId)
    backend.server.prewarm()
  }

  release(id: string): void {
    for (const each of this.#requests) if (each.id === id) each.root.send({ type: 'host.closed' })
  }

  releaseAll(): void {
    void this.close()
  }

  /** The requests end first, so that none starts another server by being next in line. */
  close(): Promise<void> {
    const newestFirst = [...this.#requests].reverse()
    for (const { root } of newestFirst) root.send({ type: 'host.closed' })
    return this.#server.stop()
  }

  #tellTitles(sessionId: string, fact: ChatFact): void {
    for (const { root, titleOf } of this.#requests) if (titleOf === sessionId) root.send(fact)
  }
}

function deliver(command: SinkCommand, sink: StepSink): void {
  if (command.type === 'step.write') return sink.write(command.output)
  if (command.type === 'step.fail') return sink.fail(command.failure, command.usage)
  sink.finish(command)
}
