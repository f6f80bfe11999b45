/** The doctor's check on one provider: its server answers, and its models have room for DSH. It spends nothing. */
import type { Warning } from '../backend.ts'
import { withoutCredentials } from './address.ts'
import { objection } from './allowed.ts'
import { reach } from './discovery/index.ts'
import { adviceFor } from './errors.ts'
import { hasLogin } from './home.ts'
import { type Inventory, MAX_AGE_MS, type ProviderModels } from './inventory.ts'
import type { Entry } from './models.ts'
import type { OpenCodeEnvironment } from './options.ts'
import { isTooSmall, tokens, tooSmall } from './window.ts'

interface Parts {
  environment: OpenCodeEnvironment
  inventory: Inventory
  thorough: boolean
}

const NAMES = { ollama: 'Ollama', lmstudio: 'LM Studio', vllm: 'vLLM', llamacpp: 'llama.cpp', other: 'a server' }

export async function checkProvider(given: ProviderModels, parts: Parts): Promise<string | Warning> {
  const { environment } = parts
  const { name, declared, answer, entries } = await withOneLoaded(given, parts)
  const failure = answer
    ? answer.failure
    : declared?.address
      ? await reach(declared.address, environment.scope.signal)
      : undefined
  // OpenCode may have a key for it that we never see.
  const mayHaveKey =
    !declared?.headers.authorization && (hasLogin(environment) || environment.options().passEnv.length > 0)
  const isExcused = entries.length > 0 && (failure?.kind === 'unlisted' || (failure?.kind === 'refused' && mayHaveKey))
  if (failure && !isExcused) throw new Error(failure.message)
  if (entries.length === 0) {
    if (answer) throw new Error('Its server has no model. Download one there.')
    throw new Error(
      `OpenCode has no model for it. Give it an address, such as "${name}: http://127.0.0.1:8080/v1". ${adviceFor(environment)}`,
    )
  }

  const allowed = entries.filter((entry) => !objection(entry, environment.options()))
  const faultOf = (entry: Entry): string[] =>
    entry.isAbsent ? [`The server does not have "${entry.modelId}".`] : isTooSmall(entry) ? [tooSmall(entry)] : []
  const faults = allowed.flatMap(faultOf)
  const [fault] = faults
  if (fault && faults.length === allowed.length) throw new Error(fault)

  const assumed = allowed.find(({ windowFrom }) => windowFrom === 'assumed')
  const warnings = [
    allowed.length === 0 &&
      `None of its models is offered. ${entries.map((entry) => objection(entry, environment.options()))[0]}`,
    fault && (faults.length > 1 ? `${faults.length} models cannot be used. ${fault}` : fault),
    assumed?.isUnloaded && `The window of "${assumed.id}" shows only when it is loaded, and is checked then.`,
    assumed &&
      !assumed.isUnloaded &&
      `The server does not say what window "${assumed.id}" has, so ${tokens(assumed.contextWindow)} are assumed. Give the real number as the provider’s "contextWindow".`,
    declared?.ignored.length && `OpenCode ignores ${declared.ignored.join(', ')}.`,
  ].filter(Boolean)
  if (warnings.length > 0) return { warning: warnings.join(' ') }
  const listing = answer?.listing
  const where = listing ? `${NAMES[listing.kind]} at ${withoutCredentials(listing.address)}; ` : ''
  const smallest = Math.min(...allowed.map(({ contextWindow }) => contextWindow))
  return `${where}${allowed.length} of ${entries.length} models offered; smallest window ${tokens(smallest)}`
}

/** Loads the smallest model whose window is not known. On Ollama, that shows the window of the others too. */
async function withOneLoaded(
  models: ProviderModels,
  { environment, inventory, thorough }: Parts,
): Promise<ProviderModels> {
  const [smallest] = models.entries
    .filter((entry) => entry.isUnloaded && entry.windowFrom !== 'server' && !objection(entry, environment.options()))
    .sort((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0))
  if (!thorough || !smallest) return models
  await inventory.load(models, smallest, environment.scope.signal)
  return (await inventory.byProvider(MAX_AGE_MS.step)).find(({ name }) => name === models.name) ?? models
}
