/** Whether a server on the user's own network passes a model's requests on to a hosted service, which may charge for them. */
import type { Listing, ListedByServer } from './listing/client.ts'

/** LiteLLM gives "openai" for every model. The others are what such gateways pass on. */
const VENDOR =
  /^(openai.*|system|anthropic|claude|google|gemini|vertex.*|azure.*|aws|bedrock|deepseek|x-?ai|mistral.*|moonshot.*|zhipu.*|openrouter|github.*|copilot|groq|custom)$/i

const HOSTED_NAME = /(^|[/.])(claude-|gpt-\d|o\d(-|$)|gemini-|grok-|deepseek-(chat|reasoner))/i

/** `offer` is the model's entry in the listing. A declared model may have none, and a server may have no listing. */
export function isForwarded(modelId: string, offer: ListedByServer | undefined, listing: Listing | undefined): boolean {
  const { owner = '', isHosted = false } = offer ?? {}
  if (isHosted) return true
  // On a server that we recognise, a name is only what someone called a download. Ollama gives its namespace as the owner.
  if (listing && listing.kind !== 'other') return VENDOR.test(owner) && !modelId.includes(`${owner}/`)
  if (HOSTED_NAME.test(modelId) || VENDOR.test(owner)) return true
  // A gateway may take names that it does not list.
  return !offer && (listing?.models ?? []).some((other) => isForwarded(other.id, other, listing))
}
