/** OpenCode's models with their prices, and which of them the settings allow. */
import { z } from 'zod'
import { maybe } from '../../system/json.ts'
import { modelSchema } from '../catalog.ts'
import { orderEfforts } from '../efforts.ts'
import { FREE_TIER } from './errors.ts'
import type { Options } from './options.ts'
import { type Offer, billingOf, billingSchema, forwardedModels, isLoopback } from './prices.ts'
import { declaresPrice } from './providers.ts'

export const entrySchema = modelSchema.extend({
  billing: billingSchema,
  usable: z.boolean(),
  hosted: z.boolean(),
  maxOutputTokens: z.int().positive().optional(),
  takesMaxTokens: z.boolean(),
})

export type Entry = z.infer<typeof entrySchema>

const served = z.object({
  id: z.string().min(1),
  /** The provider's own name for it. */
  modelID: maybe(z.string()),
  providerID: z.string(),
  name: maybe(z.string().min(1)),
  status: maybe(z.string()),
  enabled: maybe(z.boolean()),
  settings: maybe(z.object({ baseURL: maybe(z.string()) })),
  capabilities: z.object({ input: z.array(z.string()), output: z.array(z.string()) }),
  limit: maybe(z.object({ context: maybe(z.int().positive()), output: maybe(z.int().positive()) })),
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

type Served = z.infer<typeof served>

const LABELS = { 'own-server': 'On your own server', free: 'Free', unknown: 'Price unknown' }

export async function toEntries(list: unknown[], providers: Options['providers']): Promise<Entry[]> {
  const models = list.flatMap((item) => served.safeParse(item).data ?? []).filter(({ enabled }) => enabled !== false)
  const addresses = new Set(models.flatMap(({ settings }) => settings?.baseURL ?? []).filter(isLoopback))
  const forwarded = new Map<string | undefined, string[]>(
    await Promise.all([...addresses].map(async (address) => [address, await forwardedModels(address)] as const)),
  )
  return models.map((model) => {
    const { providerID: provider, id, modelID = id, settings, cost } = model
    return toEntry(model, {
      provider,
      id: modelID,
      address: settings?.baseURL,
      prices: cost.flatMap(({ input, output, cache }) => [input, output, cache?.read ?? 0, cache?.write ?? 0]),
      declared: declaresPrice(providers[provider], id),
      forwarded: forwarded.get(settings?.baseURL)?.includes(modelID) ?? false,
    })
  })
}

function toEntry(model: Served, offer: Offer): Entry {
  const billing = billingOf(offer)
  const [tier] = model.cost
  // By what it sets, not by its name: a variant may be no more than a temperature.
  const efforts = model.variants.filter((variant) =>
    /effort|thinking|reasoning/i.test(JSON.stringify({ ...variant, id: '' })),
  )
  return {
    id: `${model.providerID}/${model.id}`,
    name: `${model.name ?? model.id} (${model.providerID})`,
    description: billing === 'priced' ? `$${tier?.input} in, $${tier?.output} out per million tokens` : LABELS[billing],
    contextWindow: model.limit?.context ?? DEFAULT_WINDOW,
    seesImages: model.capabilities.input.includes('image'),
    efforts: orderEfforts(efforts.map(({ id }) => id)),
    maxOutputTokens: model.limit?.output,
    // With a ChatGPT login, OpenAI's models have no price, and the service refuses a limit on the output.
    takesMaxTokens: !(model.providerID === 'openai' && billing === 'unknown'),
    billing,
    usable: model.status !== 'deprecated' && model.capabilities.output.includes('text'),
    hosted: /^opencode(-go)?$/.test(model.providerID) && billing !== 'priced',
  }
}

/** Why the model may not be used, if it may not. */
export function objection(id: string, entry: Entry | undefined, options: Options): string | undefined {
  const { modelAllowlist, freeOnly } = options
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
  if (entry.billing === 'free' || entry.billing === 'own-server' || !freeOnly) return undefined
  return `"${id}" may cost money. To use it, add it to opencode.modelAllowlist, or set opencode.freeOnly to false.`
}
