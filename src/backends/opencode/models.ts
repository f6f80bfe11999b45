/** OpenCode's models with their prices, and which of them the settings allow. */
import { z } from 'zod'
import type { Settings } from '../../config/schema.ts'
import { modelSchema } from '../catalog.ts'
import { orderEfforts } from '../efforts.ts'
import { maybe } from '../wire.ts'
import { FREE_TIER } from './errors.ts'

export const entrySchema = modelSchema.extend({ free: z.boolean(), usable: z.boolean(), hosted: z.boolean() })

export type Entry = z.infer<typeof entrySchema>

/** `settings` also holds the provider's key, which this schema drops unread. */
const served = z.object({
  id: z.string().min(1),
  providerID: z.string(),
  name: maybe(z.string().min(1)),
  status: maybe(z.string()),
  enabled: maybe(z.boolean()),
  settings: maybe(z.object({ baseURL: maybe(z.string()) })),
  capabilities: z.object({ input: z.array(z.string()), output: z.array(z.string()) }),
  limit: maybe(z.object({ context: z.int().positive() })),
  variants: z.array(z.looseObject({ id: z.string() })).catch([]),
  cost: z.array(
    z.object({
      input: z.number(),
      output: z.number(),
      cache: z.object({ read: z.number(), write: z.number() }).optional(),
    }),
  ),
})

const DEFAULT_WINDOW = 128_000

export function toEntries(list: unknown[]): Entry[] {
  return list.flatMap((item) => {
    const model = served.safeParse(item).data
    if (!model || model.enabled === false) return []
    const prices = model.cost.flatMap(({ input, output, cache }) => [
      input,
      output,
      cache?.read ?? 0,
      cache?.write ?? 0,
    ])
    const costless = prices.every((price) => price === 0)
    const free = prices.length > 0 ? costless : isLoopback(model.settings?.baseURL)
    const [tier] = model.cost
    // By what it sets, not by its name: a variant may be no more than a temperature.
    const efforts = model.variants.filter((variant) =>
      /effort|thinking|reasoning/i.test(JSON.stringify({ ...variant, id: '' })),
    )
    return {
      id: `${model.providerID}/${model.id}`,
      name: `${model.name ?? model.id} (${model.providerID})`,
      description: free ? 'Free' : tier ? `$${tier.input} in, $${tier.output} out per million tokens` : 'Price unknown',
      contextWindow: model.limit?.context ?? DEFAULT_WINDOW,
      seesImages: model.capabilities.input.includes('image'),
      efforts: orderEfforts(efforts.map(({ id }) => id)),
      free,
      usable: model.status !== 'deprecated' && model.capabilities.output.includes('text'),
      hosted: model.providerID === 'opencode' && costless,
    }
  })
}

/** Why the model may not be used, if it may not. */
export function objection(id: string, entry: Entry | undefined, settings: Settings['opencode']): string | undefined {
  const { modelAllowlist, freeOnly } = settings
  if (entry ? entry.hosted : id.startsWith('opencode/')) return FREE_TIER
  if (!entry) return `OpenCode has no model "${id}". Declare it under opencode.providers, or log in to its provider.`
  if (modelAllowlist.length > 0) {
    return modelAllowlist.includes(id)
      ? undefined
      : `"${id}" is not in opencode.modelAllowlist. Add it there to use it.`
  }
  if (!entry.usable) {
    return `"${id}" is deprecated, or writes no text. To use it anyway, add it to opencode.modelAllowlist.`
  }
  if (entry.free || !freeOnly) return undefined
  return `"${id}" may cost money. To use it, add it to opencode.modelAllowlist, or set opencode.freeOnly to false.`
}

function isLoopback(address: string | undefined): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(address ?? '')?.hostname ?? '')
}
