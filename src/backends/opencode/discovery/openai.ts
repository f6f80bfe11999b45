/** OpenAI's list of models, with what vLLM, llama.cpp and hosted routers add to it. */
import * as z from 'zod'
import { maybe } from '../../../system/json.ts'
import { type Client, type Listing, type Offered, rootOf } from './listing.ts'

const count = maybe(z.int().positive())

const model = z.object({
  id: z.string().min(1),
  owned_by: maybe(z.string()),
  max_model_len: count,
  context_length: count,
  context_window: count,
  meta: maybe(z.object({ n_ctx: count, n_ctx_train: count })),
  supported_parameters: maybe(z.array(z.string())),
  pricing: maybe(z.record(z.string(), z.unknown())),
})

const list = z.object({ data: z.array(z.unknown()) })

const props = z.object({
  default_generation_settings: z.object({ n_ctx: count }),
  chat_template_caps: maybe(z.object({ supports_tools: maybe(z.boolean()) })),
  modalities: maybe(z.object({ vision: maybe(z.boolean()) })),
})

/** LiteLLM gives "openai" for every model. The others are what such gateways pass on. */
const VENDOR =
  /^(openai.*|system|anthropic|claude|google|gemini|vertex.*|azure.*|aws|bedrock|deepseek|x-?ai|mistral.*|moonshot.*|zhipu.*|openrouter|github.*|copilot|groq|custom)$/i
const HOSTED_NAME = /(^|\/)(claude-|gpt-\d|o\d(-|$)|gemini-|grok-|deepseek-(chat|reasoner))/i
const NOT_FOR_CHAT = /embed|rerank|whisper|\btts\b|moderation|dall-e/i

export async function askOpenAi(client: Client, declared: string): Promise<Listing | undefined> {
  for (const address of /\/v\d\w*$/.test(declared) ? [declared] : [declared, `${declared}/v1`]) {
    const listed = await client.ask(`${address}/models`, list)
    if (!listed) continue
    const models = listed.data.flatMap((item) => model.safeParse(item).data ?? [])
    const kind = (['vllm', 'llamacpp'] as const).find((name) => models[0]?.owned_by === name) ?? 'other'
    const only =
      kind === 'llamacpp' && models.length === 1 ? await client.ask(`${rootOf(address)}/props`, props) : undefined
    return { kind, address, models: models.map((each) => toOffered(each, kind === 'other', only)) }
  }
  return undefined
}

function toOffered(
  listed: z.infer<typeof model>,
  mayForward: boolean,
  server: z.infer<typeof props> | undefined,
): Offered {
  const { id, owned_by = '', meta, pricing = {}, supported_parameters } = listed
  const hasPrice = Object.values(pricing).some((price) => Boolean(Number(price)))
  const isSuspect = mayForward && (VENDOR.test(owned_by) || HOSTED_NAME.test(id))
  return {
    id,
    window:
      server?.default_generation_settings.n_ctx ??
      meta?.n_ctx ??
      listed.max_model_len ??
      listed.context_length ??
      listed.context_window,
    largest: meta?.n_ctx_train,
    callsTools:
      server?.chat_template_caps?.supports_tools ?? supported_parameters?.includes('tools') ?? !NOT_FOR_CHAT.test(id),
    seesImages: server?.modalities?.vision,
    forwarded: hasPrice ? 'certainly' : isSuspect ? 'perhaps' : undefined,
  }
}
