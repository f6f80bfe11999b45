/** The doctor's check on one provider: its server answers, and its models have room for DSH. It spends nothing. */
import { type Failure, Fault } from '../../conversation/failure.ts'
import { type Text, say, sentences } from '../../messages/text.ts'
import type { Scope } from '../../system/scope.ts'
import type { Warning } from '../backend.ts'
import { takesPath } from './config/address.ts'
import { adviceFor } from './config/resolve.ts'
import { blockedReason } from './models/allowlist.ts'
import type { Catalogs, ProviderModels } from './models/catalogs.ts'
import { probe } from './models/listing/ask.ts'
import { targetOf } from './models/listing/client.ts'
import { misfitsOf } from './models/prompts-seen.ts'
import { tokens, tooSmall } from './request/window.ts'

interface CheckParts {
  catalogs: Catalogs
  scope: Scope
  thorough: boolean
}

const NAMES = { ollama: 'Ollama', lmstudio: 'LM Studio', vllm: 'vLLM', llamacpp: 'llama.cpp', other: say`a server` }

const WINDOW_FIELD = { page: say`"Context window"`, chat: '"contextWindow"', terminal: '"contextWindow"' }

export async function checkProvider(given: ProviderModels, parts: CheckParts): Promise<Text | Warning> {
  const { config } = parts.catalogs
  const models = await withOneLoaded(given, parts)
  const { declared, server, entries } = models
  const failure = await failureOf(models, parts.scope)
  // OpenCode may have a key for it that we never see.
  const mayHaveKey =
    !declared?.headers.authorization &&
    (config.hasLogin || Boolean(declared?.block.env) || entries.some((entry) => entry.isFromCatalog))
  const isUntested = entries.length > 0 && failure?.code === 'LOGIN_REQUIRED' && mayHaveKey
  if (failure && !isUntested) throw Fault.from(failure)
  if (entries.length === 0) {
    if (server) throw new Fault('INVALID_CONFIG', say`Its server has no model. Download one there.`)
    throw new Fault(
      'INVALID_CONFIG',
      say`OpenCode has no model for it. Give it an address, such as http://127.0.0.1:8080/v1. ${{ page: '', chat: adviceFor(config), terminal: adviceFor(config) }}`,
    )
  }

  const allowed = entries.filter((entry) => !blockedReason(entry, config.options))
  const misfitOf = misfitsOf(config)
  const faults = allowed.flatMap((entry) => {
    if (entry.isAbsent) return { text: say`The server does not have "${entry.modelId}".`, isGuess: false }
    const misfit = misfitOf(entry)
    return misfit ? { text: tooSmall(entry, misfit.tokens), isGuess: misfit.isGuess } : []
  })
  const fault = faults[0]?.text
  if (fault && faults.filter(({ isGuess }) => !isGuess).length === allowed.length) {
    throw new Fault('INVALID_CONFIG', fault)
  }

  const assumed = allowed.find(({ windowFrom }) => windowFrom === 'assumed')
  const warnings = [
    isUntested && say`Its server needs a key. OpenCode may have one, which only a message can test.`,
    allowed.length === 0 &&
      say`None of its models is offered. ${entries.map((entry) => blockedReason(entry, config.options))[0] ?? ''}`,
    fault && (faults.length > 1 ? say`${faults.length} models may not work. ${fault}` : fault),
    assumed?.isUnloaded && say`The window of "${assumed.id}" shows only when it is loaded, and is checked then.`,
    assumed &&
      !assumed.isUnloaded &&
      say`The server does not say what window "${assumed.id}" has, so ${tokens(assumed.contextWindow)} are assumed. Give the real number as the provider’s ${WINDOW_FIELD}.`,
  ].filter(Boolean)
  if (warnings.length > 0) return { warning: sentences(...warnings) }
  const listing = server?.listing
  const where = listing ? say`${NAMES[listing.kind]} at ${server.target.shown}; ` : ''
  const smallest = Math.min(...allowed.map(({ contextWindow }) => contextWindow))
  return say`${where}${allowed.length} of ${entries.length} models offered; smallest window ${tokens(smallest)}`
}

async function failureOf(
  { declared, server, entries }: ProviderModels,
  { signal }: Scope,
): Promise<Failure | undefined> {
  // A server that has no list of models can still serve declared ones.
  const listingFailure = server?.failure
  if (listingFailure && (listingFailure.code !== 'INVALID_CONFIG' || entries.length === 0)) return listingFailure
  const hasKey = Boolean(declared?.headers.authorization)
  const address = server?.listing?.address ?? declared?.address ?? (hasKey ? entries[0]?.address : undefined)
  if (!address || !takesPath(address)) return undefined
  const target = targetOf(address, declared)
  // With another protocol than OpenAI's, any answer will do.
  if (declared?.speaksOpenAi === false) {
    const failure = (await probe({ ...target, headers: {} }, '', signal))?.failure
    return failure?.code === 'TRANSPORT' ? failure : undefined
  }
  const failure = (await probe(target, '/chat/completions', signal))?.failure
  // Some servers answer 404 for the model that the request lacks.
  return failure?.code === 'INVALID_CONFIG' && !listingFailure ? undefined : failure
}

/** Loads the smallest model that has no window of its own. On Ollama, that shows the window of the others too. */
async function withOneLoaded(
  models: ProviderModels,
  { catalogs, scope, thorough }: CheckParts,
): Promise<ProviderModels> {
  const [smallest] = models.entries
    .filter((entry) => (entry.takesDefault ?? entry.isUnloaded) && !blockedReason(entry, catalogs.config.options))
    .sort((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0))
  // LM Studio's windows are set one by one, so a loaded model there shows all that another would.
  const isKnown = models.entries.some(({ server, windowFrom }) => server === 'lmstudio' && windowFrom === 'server')
  return thorough && smallest && !isKnown ? catalogs.load(smallest, { signal: scope.signal }) : models
}
