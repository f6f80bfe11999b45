/** One backend as a provider. Every step starts here: its model is looked up, and it goes to the backend's runner. */
import { randomUUID } from 'node:crypto'
import { failures } from '../../machines/failures.ts'
import type { Backend, Freshness, ModelLookup, UsableModel } from '../backends/backend.ts'
import type { BackendDefinition, Configured } from '../backends/definition.ts'
import type { Model } from '../backends/model.ts'
import { problemsOf } from '../config/check.ts'
import { Fault, failureOf } from '../conversation/failure.ts'
import type { StepRequest, StepSink } from '../conversation/step.ts'
import { say, sentences } from '../messages/text.ts'
import { isRecord } from '../system/json.ts'
import { withTimeout } from '../system/scope.ts'
import { ChatStatus } from './chat-status.ts'
import type { ProbeTarget, Runner, RunnerContext, Snapshot } from './runner.ts'

export interface ProviderContext extends RunnerContext {
  statusOf: (sessionId: string) => ChatStatus
  /** Ends what the other providers hold for a session. */
  releaseElsewhere: (sessionId: string) => void
}

/** DSH's picker waits for every provider, so a first download must not hold it up. */
const PICKER_WAIT_MS = 20_000

/** What requests of no chat spend is kept under this id. Each DSH has its own, so that none overwrites another's. */
const NO_CHAT = `no-chat-${randomUUID()}`

/** DSH gives `user` for its Stop button, `parent` when a chat stops its subagent, and `disposed` when it shuts down. */
const stopperOf = ({ reason }: AbortSignal): string =>
  ['user', 'parent', 'disposed'].find((kind) => isRecord(reason) && reason.kind === kind) ?? 'dsh'

const summary = (models: readonly Model[]): string =>
  JSON.stringify(models.map(({ id, name, description, price, efforts }) => [id, name, description, price, efforts]))

export async function createProvider(
  definition: BackendDefinition,
  configure: () => Promise<Configured>,
  context: ProviderContext,
): Promise<Provider> {
  const configured = await configure()
  const { backend } = configured
  // Imported here, so that a gateway does not load ACP and MCP.
  const runner =
    backend.kind === 'agent'
      ? new (await import('./agent/runner.ts')).AgentRunner(context)
      : new (await import('./gateway-runner.ts')).GatewayRunner(context, backend.server)
  return new Provider({ definition, runner, context, configure }, configured)
}

interface ProviderParts {
  definition: BackendDefinition
  runner: Runner
  context: ProviderContext
  configure: () => Promise<Configured>
}

export class Provider {
  readonly definition: BackendDefinition
  readonly runner: Runner
  readonly #context: ProviderContext
  readonly #configure: () => Promise<Configured>
  /** The sink of each session's own step, while DSH is reading it. */
  readonly #steps = new Map<string, StepSink>()
  /** DSH has one signal for each turn. */
  readonly #turns = new WeakSet<AbortSignal>()
  #configured: Configured
  #shown: string | undefined

  constructor({ definition, runner, context, configure }: ProviderParts, configured: Configured) {
    this.definition = definition
    this.runner = runner
    this.#context = context
    this.#configure = configure
    this.#configured = configured
  }

  get backend(): Backend {
    return this.#configured.backend
  }

  async followSettings(): Promise<void> {
    this.#configured = await this.#configure()
  }

  /** For the picker. */
  async models(): Promise<readonly Model[]> {
    const late = new Fault(
      'TIMEOUT',
      say`${this.definition.name} is still being set up. Its models appear when it is ready.`,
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

  async model(id: string, lookup?: ModelLookup): Promise<UsableModel> {
    return this.#validSnapshot().backend.model(id, lookup)
  }

  /** What the doctor needs to start an agent by itself. A gateway has none. */
  probeTarget(model: string): ProbeTarget | undefined {
    const target = this.runner.probeTarget?.(this.#snapshot(), model)
    return target && { ...target, charge: (credits) => this.#context.statusOf(NO_CHAT).openBill()({ credits }) }
  }

  /**
   * Starts a step, whose reply goes to `sink`; it throws if the step cannot start. Returns the function to call when
   * done with the sink, which cancels a step that has not ended.
   */
  async step(request: StepRequest, sink: StepSink, signal: AbortSignal | undefined): Promise<() => void> {
    const { statusOf, releaseElsewhere, chatFacts, note } = this.#context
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
      signal.addEventListener('abort', () => note(id, 'turn.stopped', { by: stopperOf(signal) }))
    }
    const forget = (): void => {
      if (this.#steps.get(id) === sink) this.#steps.delete(id)
    }
    try {
      const snapshot = this.#validSnapshot()
      const onWait = (): void => note(id, 'step.waiting', { model: request.model })
      const model = await snapshot.backend.model(request.model, { request, signal, onWait })
      signal?.throwIfAborted()
      if (this.#context.scope.signal.aborted) throw Fault.from(failures.closed)
      // Another backend's agent for this session is about to fall behind, so it is of no more use.
      if (isOwnStep) releaseElsewhere(id)
      const status = isOwnStep ? statusOf(id) : new ChatStatus({ owner: statusOf(sessionId ?? NO_CHAT) })
      const counted = status.open(this.definition.name, model, request, sink, signal)
      const leave = this.runner.run({
        ...snapshot,
        id,
        isSideRequest: !isOwnStep,
        request,
        model,
        status,
        sink: counted,
        signal,
      })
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
    await this.runner.prewarm({ ...this.#validSnapshot(), id, modelId, effort, status: this.#context.statusOf(id) })
  }

  #snapshot(): Snapshot {
    const { backend, checked, options } = this.#configured
    return { backend, settings: checked.settings, options }
  }

  #validSnapshot(): Snapshot {
    const problems = problemsOf(this.#configured.checked, this.definition.section).map(({ message }) => message)
    if (problems.length === 0) return this.#snapshot()
    throw new Fault('INVALID_CONFIG', say`Fix the llm-local-agents settings: ${sentences(...problems)}`)
  }
}
