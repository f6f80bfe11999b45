/** The doctor's check on one provider: its server answers, and its models have room for DSH. It spends nothing. */
import type { Warning } from '../backend.ts'
import { takesPath } from './config/address.ts'
import { blockedReason } from './models/allowlist.ts'
import { type ListingFailure, probe } from './models/listing/ask.ts'
import { adviceFor } from './errors.ts'
import { hasLogin } from './server/home.ts'
import { type Inventory, MAX_AGE_MS, type ProviderModels } from './models/inventory.ts'
import type { OpenCodeEnvironment } from './config/options.ts'
import { misfitsOf } from './models/prompts-seen.ts'
import { targetOf } from './config/providers.ts'
import { tokens, tooSmall } from './request/window.ts'

interface Parts {
  environment: OpenCodeEnvironment
  inventory: Inventory
  thorough: boolean
}

const NAMES = { ollama: 'Ollama', lmstudio: 'LM Studio', vllm: 'vLLM', llamacpp: 'llama.cpp', other: 'a server' }

export async function checkProvider(given: ProviderModels, parts: Parts): Promise<string | Warning> {
  const { environment } = parts
  const models = await withOneLoaded(given, parts)
  const { name, declared, answer, entries } = models
  const failure = await failureOf(models, environment)
  // OpenCode may have a key for it that we never see.
  const mayHaveKey =
    !declared?.headers.authorization &&
    (hasLogin(environment) || Boolean(declared?.block.env) || entries.some((entry) => entry.isFromCatalog))
  const isUntested = entries.length > 0 && failure?.kind === 'refused' && mayHaveKey
  if (failure && !isUntested) throw new Error(failure.message)
  if (entries.length === 0) {
    if (answer) throw new Error('Its server has no model. Download one there.')
    throw new Error(
      `OpenCode has no model for it. Give it an address, such as "${name}: http://127.0.0.1:8080/v1". ${adviceFor(environment)}`,
    )
  }

  const allowed = entries.filter((entry) => !blockedReason(entry, environment.options()))
  const misfitOf = misfitsOf(environment)
  const faults = allowed.flatMap((entry) => {
    if (entry.isAbsent) return { text: `The server does not have "${entry.modelId}".`, isGuess: false }
    const misfit = misfitOf(entry)
    return misfit ? { text: tooSmall(entry, misfit.tokens), isGuess: misfit.isGuess } : []
  })
  const fault = faults[0]?.text
  if (fault && faults.filter(({ isGuess }) => !isGuess).length === allowed.length) throw new Error(fault)

  const assumed = allowed.find(({ windowFrom }) => windowFrom === 'assumed')
  const warnings = [
    isUntested && 'Its server needs a key. OpenCode may have one, which only a message can test.',
    allowed.length === 0 &&
      `None of its models is offered. ${entries.map((entry) => blockedReason(entry, environment.options()))[0]}`,
    fault && (faults.length > 1 ? `${faults.length} models may not work. ${fault}` : fault),
    assumed?.isUnloaded && `The window of "${assumed.id}" shows only when it is loaded, and is checked then.`,
    assumed &&
      !assumed.isUnloaded &&
      `The server does not say what window "${assumed.id}" has, so ${tokens(assumed.contextWindow)} are assumed. Give the real number as the provider’s "contextWindow".`,
  ].filter(Boolean)
  if (warnings.length > 0) return { warning: warnings.join(' ') }
  const listing = answer?.listing
  const where = listing ? `${NAMES[listing.kind]} at ${models.target?.shown}; ` : ''
  const smallest = Math.min(...allowed.map(({ contextWindow }) => contextWindow))
  return `${where}${allowed.length} of ${entries.length} models offered; smallest window ${tokens(smallest)}`
}

async function failureOf(
  { declared, answer, entries }: ProviderModels,
  environment: OpenCodeEnvironment,
): Promise<ListingFailure | undefined> {
  const { signal } = environment.scope
  const listingFailure = answer?.failure
  if (listingFailure && (listingFailure.kind !== 'unlisted' || entries.length === 0)) return listingFailure
  const hasKey = Boolean(declared?.headers.authorization)
  const address = answer?.listing?.address ?? declared?.address ?? (hasKey ? entries[0]?.address : undefined)
  if (!address || !takesPath(address)) return undefined
  const target = targetOf(address, declared, environment)
  // With another protocol than OpenAI's, any answer will do.
  if (declared?.speaksOpenAi === false) {
    const failure = await probe({ ...target, headers: {} }, '', signal)
    return failure?.kind === 'unreachable' ? failure : undefined
  }
  const failure = await probe(target, '/chat/completions', signal)
  // Some servers answer 404 for the model that the request lacks.
  return failure?.kind === 'unlisted' ? listingFailure : failure
}

/** Loads the smallest model that has no window of its own. On Ollama, that shows the window of the others too. */
async function withOneLoaded(
  models: ProviderModels,
  { environment, inventory, thorough }: Parts,
): Promise<ProviderModels> {
  const [smallest] = models.entries
    .filter((entry) => (entry.takesDefault ?? entry.isUnloaded) && !blockedReason(entry, environment.options()))
    .sort((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0))
  // LM Studio's windows are set one by one, so a loaded model there shows all that another would.
  const isKnown = models.entries.some(({ server, windowFrom }) => server === 'lmstudio' && windowFrom === 'server')
  if (!thorough || !smallest || isKnown) return models
  await inventory.load(models, smallest, environment.scope.signal)
  return (await inventory.byProvider(MAX_AGE_MS.step)).find(({ name }) => name === models.name) ?? models
}
