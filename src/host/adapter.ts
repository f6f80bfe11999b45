/** The object that DSH calls. It answers from the runtime, which is loaded at the first call. */
import { failures } from '../../machines/failures.ts'
import type { Model } from '../backends/model.ts'
import type { BackendDefinition } from '../backends/definition.ts'
import { EFFORTS } from '../backends/efforts.ts'
import { failureOf } from '../conversation/failure.ts'
import { inEnglish } from '../messages/text.ts'
import type { Provider } from '../runtime/provider.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { abortable } from '../system/scope.ts'
import { ChunkWriter, type Show, failureChunk } from './chunk-writer.ts'
import type { Adapter, Chunk, ModelInfo, StreamOptions } from './dsh.ts'

/** Imported at the first step, so that DSH's boot does not load zod. */
let normaliser: Promise<typeof import('./normalise.ts')> | undefined

const NEVER = new AbortController().signal

export function createAdapter(definition: BackendDefinition, loadRuntime: () => Promise<Runtime>): Adapter {
  const { provider: id, name } = definition
  let runtime: Runtime | undefined
  const load = async (): Promise<Provider> => (runtime = await loadRuntime()).provider(definition)
  const show: Show = (words) => runtime?.show(words) ?? inEnglish(words)

  async function listModels(): Promise<ModelInfo[]> {
    try {
      return (await (await load()).models()).map((model) => describe(id, model, show))
    } catch (error) {
      // DSH keeps a thrown error's code only when the error has both `code` and `failure` of its own.
      const { code, message: words } = failureOf(error)
      const message = show(words)
      throw Object.assign(new Error(message), { code, failure: { code, message } })
    }
  }

  async function resolveModel(_: string, model: string, signal: AbortSignal = NEVER): Promise<ModelInfo> {
    // DSH drops the code of an error thrown here, and never retries it. The step meets the same error, and reports it.
    const found = load()
      .then((provider) => provider.backend.model(model, { signal }))
      .catch(() => unresolved(model))
    return describe(id, await abortable(signal, found), show)
  }

  async function* stream(options: StreamOptions): AsyncIterable<Chunk> {
    try {
      const [provider, { normalise }] = await Promise.all([load(), (normaliser ??= import('./normalise.ts'))])
      const writer = new ChunkWriter(show)
      const leave = await provider.step(normalise(options), writer, options.signal)
      try {
        yield* writer.read(options.signal)
      } finally {
        leave()
      }
    } catch (error) {
      yield failureChunk(options.signal?.aborted ? failures.stopped : failureOf(error), show)
    }
  }

  return {
    providerInfo: () => ({ id, name }),
    providerRetryPolicy: () => undefined,
    listModels,
    resolveModel,
    prepareCall: async (provider, model, signal) => ({ model: await resolveModel(provider, model, signal), stream }),
    stream,
    providerCredential: () => undefined,
    imageRequestPricing: () => undefined,
    imageRequestTarget: (_provider, _model, { width, height, bytes }) => ({ width, height, maxBytes: bytes }),
  }
}

/** DSH's base class keeps gaining methods with defaults. Where it can be imported, it supplies those that we lack. */
export async function inheritHostDefaults(adapter: Adapter): Promise<void> {
  const hostPackage = '@deepseek-ai/dsh-llm'
  const llm: { LlmAdapter?: { prototype: object } } = await import(hostPackage).catch(() => ({}))
  if (llm.LlmAdapter) Object.setPrototypeOf(adapter, llm.LlmAdapter.prototype)
}

/** Accepts whatever was chosen, so that DSH's own checks do not hide the real cause. */
function unresolved(id: string): Model {
  return { id, name: id, description: '', contextWindow: 1_000_000, seesImages: true, efforts: EFFORTS }
}

function describe(provider: string, model: Model, show: Show): ModelInfo {
  const { id, name, price, contextWindow, seesImages, efforts } = model
  const description = [price && show(price), model.description].filter(Boolean).join(' · ')
  const levels = efforts.map((effort) => ({ id: effort, name: effort.replace(/^./, (first) => first.toUpperCase()) }))
  return {
    provider,
    id,
    name,
    ...(description && { description }),
    inputModalities: seesImages ? ['text', 'image'] : ['text'],
    context: { contextWindow },
    ...(levels.length > 0 && { reasoning: { efforts: levels } }),
  }
}
