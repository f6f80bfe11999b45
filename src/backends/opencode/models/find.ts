/** Finds a model in the catalogs, and refuses one that may not be used. */
import { Fault } from '../../../conversation/failure.ts'
import { type Text, say, sentences } from '../../../messages/text.ts'
import type { Freshness, ModelLookup } from '../../backend.ts'
import { type OpenCodeConfig, adviceFor } from '../config/resolve.ts'
import { sizeOf } from '../request/prompt-size.ts'
import { risksTruncation } from '../request/window.ts'
import { databaseOf } from '../server/home.ts'
import { FREE_TIER, blockedReason } from './allowlist.ts'
import type { Catalogs, ProviderModels } from './catalogs.ts'
import { type OpenCodeModel, assumedWindow } from './entries.ts'

/** For a step, the model has the window that the step will get. Otherwise it has the window that DSH should plan with. */
export async function findModel(catalogs: Catalogs, id: string, lookup: ModelLookup): Promise<OpenCodeModel> {
  const { config } = catalogs
  const { request } = lookup
  const [name = ''] = id.split('/')
  const fault = config.faults.get(name)
  if (fault) throw fault

  async function find(freshness: Freshness): Promise<OpenCodeModel> {
    const models = await catalogs.of(name, freshness, lookup)
    const listed = modelIn(models, id)
    const refusal = request && listed && refusalWithoutListing(models, listed, config)
    // The user may just have pulled the model, started the server or logged in.
    if (freshness !== 'now' && (!listed || refusal)) return find('now')
    if (!listed) await databaseOf(config) // The advice names a damaged login.
    const model = requireAllowed(models, id, config)
    if (refusal) throw refusal
    if (!needsLoad(model)) return model
    return request ? requireAllowed(await catalogs.load(model, lookup), id, config) : withUsualWindow(model)
  }
  const model = await find('usual')
  // The user may just have raised the window, so the server is asked again before a prompt is refused.
  return request && model.truncatesAt && risksTruncation(model, sizeOf(request)) ? find('now') : model
}

/** Ollama takes a name without its default tag. */
const modelIn = ({ entries }: ProviderModels, id: string): OpenCodeModel | undefined =>
  entries.find((entry) => entry.id === id) ?? entries.find((entry) => entry.id === `${id}:latest`)

/** Only the server's list can show that a declared model is forwarded to a paid service, so a step is refused until there is a list. */
function refusalWithoutListing(
  { outage }: ProviderModels,
  model: OpenCodeModel,
  config: OpenCodeConfig,
): Fault | undefined {
  const needsList = model.billing === 'own-server' && blockedReason({ ...model, billing: 'unknown' }, config.options)
  const fix = say`If it runs but cannot list its models, add this model to opencode.modelAllowlist.`
  return outage && needsList ? new Fault('TRANSPORT', sentences(outage.message, fix)) : undefined
}

/** Another client may have loaded an Ollama model with a window of its own. Our request would get the default. */
const needsLoad = ({ isUnloaded, takesDefault, defaultWindow, truncatesAt }: OpenCodeModel): boolean =>
  Boolean(isUnloaded || (takesDefault && defaultWindow !== truncatesAt))

/** A small window that another client chose must not make DSH compact. */
function withUsualWindow(model: OpenCodeModel): OpenCodeModel {
  const { contextWindow, windowFrom, defaultWindow, servedAt, largestWindow = Infinity } = model
  const usual = defaultWindow ?? Math.min(assumedWindow(servedAt), largestWindow)
  return windowFrom === 'server' && usual > contextWindow ? { ...model, contextWindow: usual } : model
}

function requireAllowed(models: ProviderModels, id: string, config: OpenCodeConfig): OpenCodeModel {
  const model = modelIn(models, id)
  if (!model) throw whyMissing(models, id, config)
  const reason = blockedReason(model, config.options)
  if (reason) throw new Fault('MODEL_UNAVAILABLE', reason)
  return model
}

function whyMissing({ server }: ProviderModels, id: string, config: OpenCodeConfig): Fault {
  const unavailable = (message: Text): Fault => new Fault('MODEL_UNAVAILABLE', message)
  if (id.startsWith('opencode/')) return unavailable(FREE_TIER)
  if (!server) return unavailable(say`OpenCode has no model "${id}". ${adviceFor(config)}`)
  const { failure } = server
  if (!failure) {
    return unavailable(say`The server of "${id}" does not have that model. Download it there, or choose another.`)
  }
  return failure.code === 'TRANSPORT' ? new Fault('TRANSPORT', failure.message) : unavailable(failure.message)
}
