/** Whether a server on the user's own network passes a model's requests on to a hosted service, which may charge for them. */
import type { Listing, ListedByServer } from './listing/client.ts'

/** The owners that gateways list for hosted models. LiteLLM lists "openai" for every model. */
const VENDOR =
  /^(openai.*|system|anthropic|claude|google|gemini|vertex.*|azure.*|aws|bedrock|deepseek|x-?ai|mistral.*|moonshot.*|zhipu.*|openrouter|github.*|copilot|groq|alibaba|dashscope|cohere|minimax|perplexity|together.*|fireworks.*|cerebras|custom)$/i

const HOSTED_NAME = /(^|[/.])(claude-|gpt-\d|o\d(-|$)|gemini-|grok-|deepseek-(chat|reasoner))/i

/** `offer` is the model's entry in the listing. A declared model may have none, and a server may have no listing. */
export function isForwarded(modelId: string, offer: ListedByServer | undefined, listing: Listing | undefined): boolean {
  const { owner = '', isHosted = false } = offer ?? {}
  if (isHosted) return true
  // On a server that we recognise, users may name a local model as they like. Ollama lists a model's namespace as its owner.
  const isNamespace = modelId.includes(`${owner}/`) && !HOSTED_NAME.test(modelId)
  if (listing && listing.kind !== 'other') return VENDOR.test(owner) && !isNamespace
  if (HOSTED_NAME.test(modelId) || VENDOR.test(owner)) return true
  // A gateway may take names that it does not list.
  return !offer && (listing?.models ?? []).some((other) => isForwarded(other.id, other, listing))
}
