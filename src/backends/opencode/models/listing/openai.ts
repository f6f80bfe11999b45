/** OpenAI's list of models, with what vLLM, llama.cpp, LiteLLM and hosted routers add to it. */
import * as z from 'zod'
import { maybe } from '../../../../system/json.ts'
import { type ListingClient, type Listing, type ListedByServer, rootOf } from './client.ts'

const count = maybe(z.int().positive())

const model = z.object({
  id: z.string().min(1),
  owned_by: maybe(z.string()),
  max_model_len: count,
  context_length: count,
  context_window: count,
  max_input_tokens: count,
  max_output_tokens: count,
  status: maybe(z.object({ args: z.array(z.string()) })),
  architecture: maybe(z.object({ input_modalities: z.array(z.string()) })),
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

const NOT_FOR_CHAT = /embed|rerank|whisper|\btts\b|moderation|dall-e/i

export async function askOpenAi(client: ListingClient, declared: string): Promise<Listing | undefined> {
  for (const address of /\/v\d\w*$/.test(declared) ? [declared] : [declared, `${declared}/v1`]) {
    const listed = await client.ask(`${address}/models`, list)
    if (!listed) continue
    const models = listed.data.flatMap((item) => model.safeParse(item).data ?? [])
    const kind = (['vllm', 'llamacpp'] as const).find((name) => isAllOwnedBy(models, name)) ?? 'other'
    const only =
      kind === 'llamacpp' && models.length === 1 ? await client.ask(`${rootOf(address)}/props`, props) : undefined
    return { kind, address, models: models.map((each) => toOffered(each, only)) }
  }
  return undefined
}

/** A gateway may pass on the owner of each model, and so begin its list as vLLM would. */
const isAllOwnedBy = (models: z.infer<typeof model>[], owner: string): boolean =>
  models.length > 0 && models.every(({ owned_by }) => owned_by === owner)

function toOffered(listed: z.infer<typeof model>, server: z.infer<typeof props> | undefined): ListedByServer {
  const { id, owned_by, meta, pricing = {}, supported_parameters } = listed
  return {
    id,
    window:
      server?.default_generation_settings.n_ctx ??
      meta?.n_ctx ??
      windowInArguments(listed.status?.args ?? []) ??
      listed.max_model_len ??
      listed.context_length ??
      listed.context_window ??
      listed.max_input_tokens,
    output: listed.max_output_tokens,
    largest: meta?.n_ctx_train,
    callsTools:
      server?.chat_template_caps?.supports_tools ?? supported_parameters?.includes('tools') ?? !NOT_FOR_CHAT.test(id),
    takesTemperature: supported_parameters?.includes('temperature'),
    seesImages: server?.modalities?.vision ?? listed.architecture?.input_modalities.includes('image'),
    owner: owned_by,
    isHosted: Object.values(pricing).some((price) => Boolean(Number(price))),
  }
}

/** llama.cpp's router lists the command line of a model that is not loaded. Its slots share the window, unless the cache is unified. */
function windowInArguments(args: string[]): number | undefined {
  const valueOf = (flag: string): number => (args.includes(flag) ? Number(args[args.lastIndexOf(flag) + 1]) : 0)
  const slots = args.includes('--kv-unified') ? 1 : Math.max(1, valueOf('--parallel'))
  return Math.floor(valueOf('--ctx-size') / slots) || undefined
}
