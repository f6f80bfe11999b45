/** Ollama. Its window is a model's `num_ctx`, else a default that shows only on a loaded model. */
import * as z from 'zod'
import { maybe } from '../../../../system/json.ts'
import { type ListingClient, type Listing, type ListedByServer, rootOf } from './client.ts'

const tags = z.object({
  models: z.array(
    z.object({ name: z.string(), digest: maybe(z.string()), size: maybe(z.number()), remote_host: maybe(z.string()) }),
  ),
})
const running = z.object({ models: z.array(z.object({ name: z.string(), context_length: maybe(z.int().positive()) })) })
const details = z.object({
  parameters: maybe(z.string()),
  capabilities: maybe(z.array(z.string())),
  model_info: maybe(z.record(z.string(), z.unknown())),
})

export async function askOllama(
  client: ListingClient,
  address: string,
  previous: Listing | undefined,
): Promise<Listing | undefined> {
  const root = rootOf(address)
  const listed = await client.ask(`${root}/api/tags`, tags)
  if (!listed) return undefined
  const loaded = await client.ask(`${root}/api/ps`, running)
  const models = await Promise.all(
    listed.models.map(async ({ name, digest, size, remote_host }) => {
      const known = digest ? previous?.models.find((model) => model.details?.digest === digest)?.details : undefined
      const show =
        details.safeParse(known?.show).data ?? (await client.ask(`${root}/api/show`, details, { model: name }))
      const largest = Object.entries(show?.model_info ?? {}).find(([field]) => /^\w+\.context_length$/.test(field))?.[1]
      return {
        name,
        size,
        kept: { digest, show },
        isRemote: Boolean(remote_host) || /[:-]cloud$/i.test(name),
        capabilities: show?.capabilities,
        largest: typeof largest === 'number' ? largest : undefined,
        own: Number(/^num_ctx\s+(\d+)/m.exec(show?.parameters ?? '')?.[1]) || undefined,
        running: loaded?.models.find((model) => model.name === name),
      }
    }),
  )
  // Another client may have loaded a model with a window of its own, so we take the smallest window.
  const usual = Math.min(
    ...models.map(({ own, running: now, largest }) =>
      own || now?.context_length === largest ? Infinity : (now?.context_length ?? Infinity),
    ),
  )
  return {
    kind: 'ollama',
    address: `${root}/v1`,
    models: models.map(({ name, size, kept, isRemote, capabilities, largest, own, running: now }): ListedByServer => {
      const window = isRemote ? largest : (own ?? now?.context_length ?? (usual < Infinity ? usual : undefined))
      return {
        id: name,
        window: window && Math.min(window, largest ?? Infinity),
        largest,
        isUnloaded: Boolean(loaded) && !isRemote && !own && !now,
        takesDefault: Boolean(loaded) && !isRemote && !own,
        details: kept,
        bytes: size,
        callsTools: capabilities?.includes('tools') ?? true,
        seesImages: capabilities?.includes('vision'),
        isHosted: isRemote,
      }
    }),
  }
}

/** With no prompt, this only loads the model. */
export const loadInOllama = (client: ListingClient, address: string, model: string): Promise<unknown> =>
  client.ask(`${rootOf(address)}/api/generate`, z.unknown(), { model, stream: false })
