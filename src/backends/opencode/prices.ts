/**
 * Whether a model is known to cost nothing. OpenCode's zeros prove nothing by themselves: it gives them to a model with
 * no price, and its catalog gives them to routers that bill at the routed model's rate and to plans that spend points.
 */
import { z } from 'zod'

export const billingSchema = z.enum(['own-server', 'free', 'priced', 'unknown'])

export type Billing = z.infer<typeof billingSchema>

export interface Offer {
  provider: string
  id: string
  address: string | undefined
  /** Every price of every tier. Empty when the model is not from OpenCode's catalog and was declared with none. */
  prices: number[]
  /** Whether the prices are from the user's own provider block. */
  declared: boolean
  /** Whether its local server says that it forwards this model to a hosted service. */
  forwarded: boolean
}

const MARKED_FREE = /[:/-]free$/i

/** The catalog states these zeros, and their vendors have no paid rate for them. */
const STATED_FREE = /^(nvidia\/.*|modelscope\/.*|(zai|zhipuai)\/glm-4\.(5|6v|7)-flash)$/

/** The catalog's other loopback provider, `lynkr`, is a router to paid services. */
const LOCAL_RUNTIMES = new Set(['lmstudio', 'atomic-chat', 'qvac'])

const OLLAMA_CLOUD = /[:-]cloud$/i

export function billingOf({ provider, id, address, prices, declared, forwarded }: Offer): Billing {
  if (prices.some((price) => price !== 0)) return 'priced'
  const runsHere = isLoopback(address) && !forwarded && !OLLAMA_CLOUD.test(id)
  if (runsHere && (prices.length === 0 || declared || LOCAL_RUNTIMES.has(provider))) return 'own-server'
  const marked = MARKED_FREE.test(id) || STATED_FREE.test(`${provider}/${id}`)
  return prices.length > 0 && (declared || marked) ? 'free' : 'unknown'
}

export function isLoopback(address: string | undefined): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(address ?? '')?.hostname ?? '')
}

const ollamaTags = z.object({ models: z.array(z.object({ model: z.string(), remote_host: z.string().optional() })) })

/** Ollama's cloud models, which can be copied to any name. A server that is not Ollama has none. */
export async function forwardedModels(address: string): Promise<string[]> {
  const body: unknown = await fetch(new URL('/api/tags', address), { signal: AbortSignal.timeout(2000) })
    .then((response) => response.json())
    .catch(() => undefined)
  const models = ollamaTags.safeParse(body).data?.models ?? []
  // A model may be named without its default tag.
  return models.flatMap(({ model, remote_host }) => (remote_host ? [model, model.replace(/:latest$/, '')] : []))
}
