/**
 * Whether a model is known to cost nothing. OpenCode's zeros prove nothing by themselves: it gives them to a model with
 * no price, and its catalog gives them to routers that bill at the routed model's rate and to plans that spend points.
 */
import * as z from 'zod'
import { type Usage, promptTokensOf } from '../../../conversation/step.ts'
import { isPrivate } from '../config/address.ts'

export const billingSchema = z.enum(['own-server', 'free', 'priced', 'unknown'])

export type Billing = z.infer<typeof billingSchema>

const price = z.number()

/** Dollars for a million tokens. A tier applies to a prompt of more than its `size`. */
export const pricesSchema = z.array(
  z.object({
    input: price,
    output: price,
    cache: z.object({ read: price, write: price }).optional(),
    tier: z.object({ size: z.number() }).optional(),
  }),
)

interface Priced {
  billing: Billing
  prices: z.infer<typeof pricesSchema>
  server: string
}

/** Dollars, if the price is known. A server that we do not recognise may be a gateway that hides a paid service. */
export function costOf({ billing, prices, server }: Priced, usage: Usage): number | undefined {
  if (billing === 'own-server' && server === 'other') return undefined
  if (billing !== 'priced') return billing === 'unknown' ? undefined : 0
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage
  const prompt = promptTokensOf(usage)
  const rates = prices.findLast(({ tier }) => prompt > (tier?.size ?? -1))
  if (!rates) return undefined
  // Where no price is stated for the cache, OpenCode gives 0, but no provider is known to give those tokens away.
  const [read, write] = [rates.cache?.read || rates.input, rates.cache?.write || rates.input]
  return (
    (inputTokens * rates.input + outputTokens * rates.output + cacheReadTokens * read + cacheWriteTokens * write) / 1e6
  )
}

export interface PriceEvidence {
  provider: string
  id: string
  address: string | undefined
  /** Every price of every tier. Empty when the model is not from OpenCode's catalog and was declared with none. */
  prices: number[]
  /** Whether the prices are from the user's own provider block. */
  declared: boolean
}

const MARKED_FREE = /[:/-]free$/i

/** The catalog states these zeros, and their vendors have no paid rate for them. */
const STATED_FREE = /^(nvidia\/.*|modelscope\/.*|(zai|zhipuai)\/glm-4\.(5|6v|7)-flash)$/

/** The catalog's other loopback provider, `lynkr`, is a router to paid services. */
const LOCAL_RUNTIMES = new Set(['lmstudio', 'atomic-chat', 'qvac'])

const OLLAMA_CLOUD = /[:-]cloud$/i

export function billingOf({ provider, id, address, prices, declared }: PriceEvidence): Billing {
  if (prices.some((each) => each !== 0)) return 'priced'
  if (declared && prices.length > 0) return 'free'
  const runsHere = isPrivate(address) && !OLLAMA_CLOUD.test(id)
  if (runsHere && (prices.length === 0 || LOCAL_RUNTIMES.has(provider))) return 'own-server'
  const marked = MARKED_FREE.test(id) || STATED_FREE.test(`${provider}/${id}`)
  return prices.length > 0 && marked ? 'free' : 'unknown'
}
