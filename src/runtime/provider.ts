/** One backend as a provider. Every step starts here: its model is looked up, and it goes to the backend's runner. */
import { randomUUID } from 'node:crypto'
import type { Inspect } from '../actors/root.ts'
import type { Backend, NextStep, UsableModel } from '../backends/backend.ts'
import type { Freshness, Model } from '../backends/catalog.ts'
import type { BackendDefinition } from '../backends/definition.ts'
import { type Checked, problemsOf } from '../config/check.ts'
import { Fault, failureOf } from '../conversation/failure.ts'
import type { StepRequest, StepSink } from '../conversation/step.ts'
import { withTimeout } from '../system/scope.ts'
import { ChatStatus } from './chat-status.ts'
import { lookUp } from './lookup.ts'
import type { Runner, RunnerContext } from './runner.ts'
import { TitleGate } from './title-gate.ts'

export interface ProviderContext extends RunnerContext {
  checked: () => Checked
  statusOf: (sessionId: string) => ChatStatus
  /** Records what no chart sees. */
  note: (id: string, event: string, detail?: Record<string, string>) => void
  /** Ends what the other providers hold for a session. */
  releaseElsewhere: (sessionId: string) => void
}

/** DSH's picker waits for every provider, so a first download must not hold it up. */
const PICKER_WAIT_MS = 20_000

const summary = (models: Model[]): string =>
  JSON.stringify(models.map(({ id, name, description, efforts }) => [id, name, description, efforts]))

export async function createProvider(
  definition: BackendDefinition,
  backend: Backend,
  context: ProviderContext,
): Promise<Provider> {
  // Imported here, so that a gateway does not load ACP and MCP.
  const runner =
    backend.kind === 'agent'
      ? new (await import('./agent/runner.ts')).AgentRunner(context, backend)
      : new (await import('./gateway-runner.ts')).GatewayRunner(context, backend)
  return new Provider(definition, backend, runner, context)
}

export class Provider {
  readonly definition: BackendDefinition
  readonly backend: Backend
  readonly runner: Runner
  readonly #context: ProviderContext
  /** The sink of each session's own step, while DSH is reading it. */
  readonly #steps = new Map<string, StepSink>()
  /** DSH has one signal for each turn. */
  readonly #turns = new WeakSet<AbortSignal>()
  readonly #titles = new TitleGate()
  #shown: string | undefined

  constructor(definition: BackendDefinition, backend: Backend, runner: Runner, context: ProviderContext) {
    this.definition = definition
    this.backend = backend
    this.runner = runner
    this.#context = context
  }

  /** For the picker. */
  async models(): Promise<Model[]> {
    const late = new Fault(
      'TIMEOUT',
      `${this.definition.name} is still being set up. Its models appear when it is ready.`,
    )
    this.#shown ??= ''
    const models = await withTimeout(PICKER_WAIT_MS, late, this.backend.models('usual')).catch((error: unknown) => {
      this.#shown = ''
      throw error
    })
    this.#shown = summary(models)
    return models
  }

  /** Whether the picker has loaded a list, and it is not this one. */
  async hasNewModels(freshness: Freshness): Promise<boolean> {
    if (this.#shown === undefined) return false
    const now = await this.backend.models(freshness).then(summary, () => this.#shown)
    const isNew = now !== this.#shown
    this.#shown = now
    return isNew
  }

  async model(id: string, step?: NextStep): Promise<UsableModel> {
    this.#requireValidSettings()
    return this.backend.model(id, step)
  }

  /** DSH asks this before each step, and does not say for which session. So this is where a first step waits. */
  resolve(id: string, signal: AbortSignal): Promise<UsableModel> {
    const watch = (): Inspect => this.#context.watch(`lookup-${this.definition.provider}`, 'lookup')
    return lookUp(() => this.backend.model(id), signal, watch)
  }

  /**
   * Starts a step, whose reply goes to `sink`; it throws if the step cannot start. Returns the function to call when
   * done with the sink, which cancels a step that has not ended.
   */
  async step(request: StepRequest, sink: StepSink, signal: AbortSignal | undefined): Promise<() => void> {
    const { scope, watch, statusOf, releaseElsewhere, chatFacts, note } = this.#context
    const { sessionId, purpose } = request
    // A second step of one session at the same time cannot be a continuation of the first.
    const isOwnStep =
      sessionId !== undefined &&
      !purpose &&
      this.#steps.get(sessionId)?.ended !== false &&
      !chatFacts(sessionId).isAtRest &&
      !statusOf(sessionId).isForeign(request)
    const id = isOwnStep ? sessionId : `${purpose ?? 'one-shot'}-${randomUUID().slice(0, 8)}`
    if (isOwnStep) this.#steps.set(id, sink)
    else note(id, 'aside', { purpose: purpose ?? 'one-shot', ...(sessionId !== undefined && { parent: sessionId }) })
    // While a tool runs, there may be no chart to hear a Stop.
    if (isOwnStep && signal && !this.#turns.has(signal)) {
      this.#turns.add(signal)
      signal.addEventListener('abort', () => note(id, 'turn.stopped'))
    }
    const [watched, openGate] = isOwnStep ? this.#titles.watch(id, sink) : [sink]
    const forget = (): void => {
      openGate?.()
      if (this.#steps.get(id) === sink) this.#steps.delete(id)
    }
    try {
      const model = await lookUp(
        async () => {
          // An agent of its own writes an agent backend's title, so that queues behind nothing.
          const queues = purpose === 'session-title' && this.backend.kind === 'gateway'
          if (queues && sessionId !== undefined) await this.#titles.pass(sessionId, signal ?? scope.signal)
          return this.model(request.model, { request, signal: signal ?? scope.signal })
        },
        signal ?? scope.signal,
        () => watch(id, 'lookup'),
      )
      signal?.throwIfAborted()
      // Another backend's agent for this session is about to fall behind, so it is of no more use.
      if (isOwnStep) releaseElsewhere(id)
      const status = isOwnStep
        ? statusOf(id)
        : new ChatStatus(sessionId === undefined ? {} : { parent: statusOf(sessionId) })
      const counted = status.open(this.definition.name, model, request, watched, signal)
      const leave = this.runner.run({ id, isSideRequest: !isOwnStep, request, model, status, sink: counted, signal })
      return () => {
        forget()
        leave()
      }
    } catch (error) {
      forget()
      note(id, 'step.fail', { code: signal?.aborted ? 'ABORTED' : failureOf(error).code, model: request.model })
      throw error
    }
  }

  async prewarm(id: string, modelId: string, effort: string | undefined): Promise<void> {
    this.#requireValidSettings()
    const findModel = (): Promise<UsableModel> => this.backend.model(modelId)
    await this.runner.prewarm({ id, findModel, effort, status: this.#context.statusOf(id) })
  }

  #requireValidSettings(): void {
    const problems = problemsOf(this.#context.checked(), this.definition.section).map(({ message }) => message)
    if (problems.length > 0) {
      throw new Fault('INVALID_CONFIG', `Fix the llm-local-agents settings: ${problems.join(' ')}`)
    }
  }
}
