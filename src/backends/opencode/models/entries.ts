/** OpenCode's models, with their prices and windows. */
import * as z from 'zod'
import { maybe } from '../../../system/json.ts'
import { modelSchema } from '../../model.ts'
import { orderEfforts } from '../../efforts.ts'
import { isPrivate, withoutCredentials } from '../config/address.ts'
import { DEFAULT_LIMIT, type ProviderEntry } from '../config/provider-entry.ts'
import { billingOf, billingSchema, pricesSchema } from './prices.ts'

export const entrySchema = modelSchema.extend({
  provider: z.string(),
  /** The provider's own name for it. */
  modelId: z.string(),
  /** Only that of a server with OpenAI's API. */
  address: z.string().optional(),
  billing: billingSchema,
  prices: pricesSchema,
  usable: z.boolean(),
  callsTools: z.boolean(),
  hosted: z.boolean(),
  isFromCatalog: z.boolean(),
  /** `stated`: by the user, or by OpenCode's catalog. */
  windowFrom: z.enum(['server', 'stated', 'assumed']),
  server: z.enum(['ollama', 'lmstudio', 'vllm', 'llamacpp', 'other']),
  maxOutputTokens: z.int().positive().optional(),
  takesMaxTokens: z.boolean(),
  takesTemperature: z.boolean(),
  /** OpenCode has a parser of its own for Mistral's dialect of chat completions. */
  isMistralApi: z.boolean(),
})

/** What its server has added, which is never stored. */
interface Live {
  servedAt?: string
  /** The window of a server that truncates a longer prompt without saying so. */
  truncatesAt?: number | undefined
  largestWindow?: number | undefined
  isUnloaded?: boolean | undefined
  takesDefault?: boolean | undefined
  /** The window that it had when we last loaded it. */
  defaultWindow?: number | undefined
  bytes?: number | undefined
  /** Declared, but not on the server. */
  isAbsent?: boolean
}

export type OpenCodeModel = z.infer<typeof entrySchema> & Live

const served = z.object({
  id: z.string().min(1),
  modelID: maybe(z.string()),
  providerID: z.string(),
  name: maybe(z.string().min(1)),
  package: maybe(z.string()),
  status: maybe(z.string()),
  enabled: maybe(z.boolean()),
  settings: maybe(z.object({ baseURL: maybe(z.string()) })),
  capabilities: z.object({
    tools: maybe(z.boolean()),
    temperature: maybe(z.boolean()),
    input: z.array(z.string()),
    output: z.array(z.string()),
  }),
  limit: maybe(z.object({ context: maybe(z.int().positive()), output: maybe(z.int().positive()) })),
  variants: z.array(z.looseObject({ id: z.string() })).catch([]),
  cost: pricesSchema,
})

type RawModel = z.infer<typeof served>

export const isHostedByOpenCode = (provider: string): boolean => /^opencode(-go)?$/.test(provider)

/** Too small a guess only makes DSH compact early. */
export const assumedWindow = (address: string | undefined): number => (isPrivate(address) ? 32_768 : 128_000)

export function toEntries(list: unknown[], providers: readonly ProviderEntry[]): OpenCodeModel[] {
  return list
    .flatMap((item) => served.safeParse(item).data ?? [])
    .filter(({ enabled }) => enabled !== false)
    .map((model) =>
      toEntry(
        model,
        providers.find(({ name }) => name === model.providerID),
      ),
    )
}

function toEntry(model: RawModel, declared: ProviderEntry | undefined): OpenCodeModel {
  const { providerID: provider, id, modelID: modelId = id, cost, limit } = model
  const address = model.settings?.baseURL
  const own = declared?.models.get(id)
  const speaksOpenAi = /openai|openrouter/.test(model.package ?? 'openai') && !address?.includes('${')
  const prices = cost.flatMap(({ input, output, cache }) => [input, output, cache?.read ?? 0, cache?.write ?? 0])
  const billing = billingOf({ provider, id: modelId, address, prices, declared: own?.hasPrice ?? false })
  const isFromCatalog = cost.length > 0 && !own?.hasPrice
  const isDefault =
    limit?.context === DEFAULT_LIMIT.context && (own ?? limit.output === DEFAULT_LIMIT.output) && !isFromCatalog
  const listed = isDefault ? undefined : limit?.context
  const stated = own?.window ?? (declared?.window ? Math.min(declared.window, listed ?? Infinity) : listed)
  // By what it sets, not by its name: a variant may be no more than a temperature.
  const efforts = model.variants.filter((variant) =>
    /effort|thinking|reasoning/i.test(JSON.stringify({ ...variant, id: '' })),
  )
  return {
    id: `${provider}/${id}`,
    provider,
    modelId,
    address: address && URL.canParse(address) && speaksOpenAi ? withoutCredentials(address) : undefined,
    name: `${model.name ?? id} (${provider})`,
    description: '',
    prices: cost,
    contextWindow: stated ?? assumedWindow(address),
    windowFrom: stated ? 'stated' : 'assumed',
    server: 'other',
    seesImages: model.capabilities.input.includes('image'),
    efforts: orderEfforts(efforts.map((variant) => variant.id)),
    maxOutputTokens: own?.output ?? limit?.output,
    // With a ChatGPT login, OpenAI's models have no price, and the service refuses a limit on the output.
    takesMaxTokens: !(provider === 'openai' && billing === 'unknown'),
    takesTemperature: own?.takesTemperature ?? model.capabilities.temperature ?? true,
    isMistralApi: model.package?.includes('mistral') ?? false,
    billing,
    isFromCatalog,
    usable: model.status !== 'deprecated' && model.capabilities.output.includes('text'),
    callsTools: model.capabilities.tools !== false,
    hosted: isHostedByOpenCode(provider) && billing !== 'priced',
  }
}
