/** One backend as a DSH provider: its models, and which session takes each request. */
import { randomUUID } from 'node:crypto'
import type { Backend } from '../backends/backend.ts'
import type { Model } from '../backends/catalog.ts'
import type { BackendDefinition } from '../backends/registry.ts'
import { problemsOf } from '../config/check.ts'
import { Fault } from '../conversation/failure.ts'
import type { LaunchKey } from '../conversation/request.ts'
import type { Chunk, Options } from '../host/dsh.ts'
import { normalise } from '../host/normalise.ts'
import { abortable, withTimeout } from '../system/scope.ts'
import { LaunchKeys } from './agent/launch-keys.ts'
import { Sessions } from './agent/pool.ts'
import { ChatStatus } from './chat-status.ts'
import type { Runtime } from './runtime.ts'

/** DSH's picker waits for every provider, so a first download must not hold it up. */
const PICKER_WAIT_MS = 20_000

export class Provider {
  readonly registration: BackendDefinition
  readonly backend: Backend
  readonly sessions: Sessions
  readonly #runtime: Runtime
  readonly #keys: LaunchKeys

  constructor(runtime: Runtime, registration: BackendDefinition, backend: Backend) {
    this.#runtime = runtime
    this.registration = registration
    this.backend = backend
    this.sessions = new Sessions(runtime, registration, backend)
    this.#keys = new LaunchKeys(registration.provider, () => runtime.settings().dataDir)
  }

  models(): Promise<Model[]> {
    const { name } = this.registration
    const late = new Fault('TIMEOUT', `${name} is still being set up. Open the list again in a minute.`)
    return withTimeout(PICKER_WAIT_MS, late, this.backend.models())
  }

  async model(id: string): Promise<Model & { listed: boolean }> {
    const problems = problemsOf(this.#runtime.checked(), this.registration.section).map(({ message }) => message)
    if (problems.length === 0) return this.backend.model(id)
    throw new Fault('INVALID_CONFIG', `Fix the llm-local-agents settings: ${problems.join(' ')}`)
  }

  async *stream(options: Options): AsyncIterable<Chunk> {
    const runtime = this.#runtime
    const { sessionId, purpose, signal } = options
    const { messages, ...asked } = normalise(options)
    const model = await abortable(signal ?? runtime.scope.signal, this.model(options.model))
    // Another backend's agent for this session is about to fall behind, so it is of no more use.
    if (sessionId !== undefined && !purpose) await runtime.disposeSession(sessionId, this.registration)
    signal?.throwIfAborted()
    const key = this.#keyFor(model, { ...asked, cwd: runtime.cwdOf(sessionId) })

    // A second step of one session at the same time cannot be a continuation of the first.
    const isMain = sessionId !== undefined && !purpose && !this.sessions.find(sessionId)?.hasOpenStep
    const id = isMain ? sessionId : `${purpose ?? 'one-shot'}-${randomUUID().slice(0, 8)}`
    const owner = sessionId === undefined ? undefined : runtime.accountOf(sessionId)
    const account = isMain && owner ? owner : new ChatStatus(owner)
    const session = this.sessions.admit(id, isMain ? 'busy' : 'side', account)
    account.backend = this.registration.name
    account.model = [key.model, key.effort].filter(Boolean).join(', effort ')

    const request = { key, messages, listed: model.listed, limits: this.sessions.limits }
    const step = session.request(request, model.contextWindow, signal)
    if (isMain && runtime.settings().prewarm && !runtime.isSubagent(id)) this.#keys.remember(key)
    try {
      yield* step.read(signal)
    } finally {
      if (!step.ended) session.abort()
      if (!isMain) void session.close()
    }
  }

  /** Starts an agent for a chat that DSH has opened. It sends no prompt. */
  async prewarm(id: string, modelId: string, effort: string | undefined): Promise<void> {
    const model = await this.model(modelId)
    const cwd = this.#runtime.cwdOf(id)
    const blank = this.backend.sharesProcess ? { system: '', tools: [], effort: undefined } : undefined
    const guess = this.#keys.recall(cwd, modelId) ?? blank
    if (!guess || this.sessions.find(id)?.isCold === false) return
    const key = this.#keyFor(model, { ...guess, effort: effort ?? guess.effort, cwd })
    this.sessions.admit(id, 'spare', this.#runtime.accountOf(id)).prewarm(key)
  }

  #keyFor({ id, seesImages }: Model, asked: Pick<LaunchKey, 'effort' | 'system' | 'tools' | 'cwd'>): LaunchKey {
    return { ...asked, model: id, seesImages, setup: this.backend.setup() }
  }
}
