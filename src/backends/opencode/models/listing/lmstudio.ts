/** LM Studio. A model has a window only once it is loaded, which is often far below its largest. */
import * as z from 'zod'
import { maybe } from '../../../../system/json.ts'
import { type ListingClient, type Listing, type ListedByServer, rootOf } from './client.ts'

const count = maybe(z.int().positive())

/** From LM Studio 0.4. */
const current = z.object({
  models: z.array(
    z.object({
      key: z.string(),
      type: z.string(),
      size_bytes: count,
      max_context_length: count,
      loaded_instances: z.array(z.object({ id: z.string(), config: z.object({ context_length: count }) })),
      capabilities: maybe(z.object({ vision: maybe(z.boolean()), trained_for_tool_use: maybe(z.boolean()) })),
    }),
  ),
})

const older = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      type: z.string(),
      state: z.string(),
      max_context_length: count,
      loaded_context_length: count,
      capabilities: maybe(z.array(z.string())),
    }),
  ),
})

export async function askLmStudio(client: ListingClient, address: string): Promise<Listing | undefined> {
  const root = rootOf(address)
  const models = (await askCurrent(client, root)) ?? (await askOlder(client, root))
  return models && { kind: 'lmstudio', address: `${root}/v1`, models }
}

async function askCurrent(client: ListingClient, root: string): Promise<ListedByServer[] | undefined> {
  return (await client.ask(`${root}/api/v1/models`, current))?.models.flatMap((model) => {
    const common = {
      largest: model.max_context_length,
      bytes: model.size_bytes,
      callsTools: model.type === 'llm' && model.capabilities?.trained_for_tool_use !== false,
      seesImages: model.capabilities?.vision,
    }
    const instances = model.loaded_instances.map(({ id, config }) => ({ ...common, id, window: config.context_length }))
    // An instance may have been loaded under another name. The model's own name then reaches it too.
    const own = { ...common, ...instances[0], id: model.key, isUnloaded: instances.length === 0 }
    return instances.some(({ id }) => id === model.key) ? instances : [own, ...instances]
  })
}

async function askOlder(client: ListingClient, root: string): Promise<ListedByServer[] | undefined> {
  return (await client.ask(`${root}/api/v0/models`, older))?.data.map((model) => ({
    id: model.id,
    window: model.loaded_context_length,
    largest: model.max_context_length,
    isUnloaded: model.state !== 'loaded',
    callsTools: model.type !== 'embeddings' && (model.capabilities?.includes('tool_use') ?? true),
    seesImages: model.type === 'vlm',
  }))
}

/** A request loads the model as the step would. Its own "load" call would keep the model in memory for good. */
export const loadInLmStudio = (client: ListingClient, address: string, model: string): Promise<unknown> =>
  client.ask(`${address}/chat/completions`, z.unknown(), {
    model,
    messages: [{ role: 'user', content: '.' }],
    max_tokens: 1,
  })
