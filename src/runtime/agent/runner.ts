/** Runs the steps of an agent backend: each DSH session has a `session` chart, which the pool admits. */
import { Bridge } from '../../actors/bridge/server.ts'
import type { AgentBackend, UsableModel } from '../../backends/backend.ts'
import { Fault } from '../../conversation/failure.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import type { StepRequest } from '../../conversation/step.ts'
import { say } from '../../messages/text.ts'
import type { OpenedChat, ProbeTarget, Runner, RunnerContext, Snapshot, Step } from '../runner.ts'
import { LaunchKeys } from './launch-keys.ts'
import { Pool, limitsOf } from './pool.ts'

export class AgentRunner implements Runner {
  readonly #context: RunnerContext
  readonly #bridge: Bridge
  readonly #pool: Pool
  readonly #keys: LaunchKeys

  constructor(context: RunnerContext) {
    this.#context = context
    this.#bridge = new Bridge(context.scope)
    this.#pool = new Pool(context, this.#bridge)
    this.#keys = new LaunchKeys(context.provider, () => context.settings().dataDir)
  }

  run(step: Step<AgentBackend>): () => void {
    const { id, isSideRequest, request, model, status, sink, signal, backend, settings } = step
    // DSH sets these options itself on a title, a compaction or a review of a tool call, which must not fail for them.
    if (!isSideRequest) refuseSampling(request)
    const { effort, system, messages, purpose } = request
    const { cwd, isSubagent } = this.#context.chatFacts(request.sessionId)
    // DSH offers its tools to a compaction only to keep a cache prefix, and would drop any call.
    const tools = purpose === 'compaction' || purpose === 'session-title' ? [] : request.tools
    const key = keyFor(backend, model, { effort, system, tools, cwd })

    const prewarm = !isSideRequest && settings.prewarm
    const session = this.#pool.admit(id, isSideRequest ? 'side' : 'busy', status, step)
    session.request(
      { key, messages, listed: model.listed, limits: limitsOf(step), prewarm },
      model.contextWindow,
      sink,
      signal,
    )
    if (prewarm && !isSubagent) this.#keys.remember(key)
    return () => {
      if (!sink.ended) session.abort()
      if (isSideRequest) void session.close()
    }
  }

  async prewarm(chat: OpenedChat<AgentBackend>): Promise<void> {
    const { id, modelId, status, effort, backend } = chat
    const model = await backend.model(modelId)
    const { cwd } = this.#context.chatFacts(id)
    const guess = this.#keys.recall(cwd, model.id)
    if (!guess || this.#pool.find(id)?.isCold === false) return
    const key = keyFor(backend, model, { ...guess, effort: effort ?? guess.effort, cwd })
    this.#pool.admit(id, 'spare', status, chat).prewarm(key)
  }

  release(id: string): void {
    this.#pool.dispose(id)
  }

  releaseAll(): void {
    this.#pool.disposeAll()
  }

  close(): Promise<void> {
    return this.#pool.drain()
  }

  probeTarget(
    { backend: { driver }, settings: { dataDir }, options }: Snapshot<AgentBackend>,
    model: string,
  ): Omit<ProbeTarget, 'charge'> {
    const { scope } = this.#context
    return { scope, dataDir, bridge: this.#bridge, driver, model, timeoutMs: options.requestTimeoutMs }
  }
}

function keyFor(
  { setup }: AgentBackend,
  { id, seesImages }: UsableModel,
  asked: Pick<LaunchKey, 'effort' | 'system' | 'tools' | 'cwd'>,
): LaunchKey {
  return { ...asked, model: id, seesImages, setup }
}

/** ACP has no way to pass these. */
function refuseSampling({ temperature, stop }: StepRequest): void {
  const option = temperature !== undefined ? 'temperature' : stop?.length ? 'stop' : undefined
  if (option) throw new Fault('UNSUPPORTED', say`An agent CLI cannot honour the option "${option}". Remove it.`)
}
