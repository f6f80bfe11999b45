/**
 * Asks a model server what it has. A failure has one of three codes: `TRANSPORT` if the server is down or busy,
 * `LOGIN_REQUIRED` if it refuses the key, and `INVALID_CONFIG` if it answers but has no list of models.
 */
import * as z from 'zod'
import { Fault } from '../../../../conversation/failure.ts'
import { say } from '../../../../messages/text.ts'
import { isPrivate } from '../../config/address.ts'
import { type ListedByServer, type Listing, ListingClient, MAX_LISTING_BYTES, type Target } from './client.ts'
import { askLmStudio, loadInLmStudio } from './lmstudio.ts'
import { askOllama, loadInOllama } from './ollama.ts'
import { askOpenAi } from './openai.ts'

export const LISTING_TIMEOUT_MS = 5000

/** `loaded` is the model that we have just had the server load, if there is one. */
export async function askServer(
  target: Target,
  signal: AbortSignal,
  previous?: Listing,
  loaded?: string,
): Promise<Listing> {
  const client = new ListingClient(target, signal)
  const listing = await askEachApi(client, target.address, previous).catch((error: unknown) => {
    throw unreachable(target, error)
  })
  if (!listing) throw refused(target, client.statuses) ?? unlisted(target, client.statuses[0])
  const withDefault = (model: ListedByServer): ListedByServer => {
    const isJustLoaded = !model.isUnloaded && (model.id === loaded || model.id === `${loaded}:latest`)
    const before = previous?.models.find(({ id }) => id === model.id)?.defaultWindow
    return model.takesDefault ? { ...model, defaultWindow: isJustLoaded ? model.window : before } : model
  }
  return listing.kind === 'ollama' ? { ...listing, models: listing.models.map(withDefault) } : listing
}

async function askEachApi(
  client: ListingClient,
  declared: string,
  previous: Listing | undefined,
): Promise<Listing | undefined> {
  const general = await askOpenAi(client, declared)
  const { address = declared, kind = 'other', models = [] } = general ?? {}
  // Under a public name, only a server whose models are named as Ollama's or LM Studio's are is asked further.
  const isWorthAsking = isPrivate(declared) || models.some(({ id }) => /:(latest|[\d.]+b)/.test(id))
  if (kind !== 'other' || !isWorthAsking) return general
  const special = (await askOllama(client, address, previous)) ?? (await askLmStudio(client, address))
  // A gateway may imitate Ollama's API, and then only OpenAI's list shows who owns its models.
  const withOwner = (model: ListedByServer): ListedByServer => ({
    ...model,
    owner: models.find(({ id }) => id === model.id || `${id}:latest` === model.id)?.owner,
  })
  return special ? { ...special, models: special.models.map(withOwner) } : general
}

export function loadModel(
  target: Target,
  signal: AbortSignal,
  { kind, address }: Listing,
  model: string,
): Promise<unknown> {
  const load = kind === 'ollama' ? loadInOllama : loadInLmStudio
  return load(new ListingClient(target, signal), address, model)
}

/**
 * Posts a request with no model and no message, which costs nothing. A list of models is often public, so only this
 * shows whether the key is taken.
 */
export async function probe(target: Target, path: string, signal: AbortSignal): Promise<Fault | undefined> {
  const { address } = target
  const client = new ListingClient(target, AbortSignal.any([signal, AbortSignal.timeout(LISTING_TIMEOUT_MS)]))
  try {
    await client.ask(address + path, z.unknown(), {})
    const [status = 0] = client.statuses
    const isNoApi = [404, 405, 501].includes(status) || (status < 300 ? client.gaveWebPage : status < 400)
    if (!isNoApi) return refused(target, client.statuses)
    return new Fault(
      'INVALID_CONFIG',
      say`${target.shown} answers, but not as a model server (HTTP ${status}). Check the address and its port.`,
    )
  } catch (error) {
    return unreachable(target, error)
  }
}

function refused({ shown }: Target, statuses: number[]): Fault | undefined {
  const status = statuses.find((each) => each === 401 || each === 403)
  if (status === undefined) return undefined
  return new Fault('LOGIN_REQUIRED', say`${shown} refused the key (HTTP ${status}). Check the provider’s API key.`)
}

function unlisted({ shown }: Target, status = 0): Fault {
  // 501 is how some small servers say that they have no such call.
  if (status === 408 || status === 429 || (status >= 500 && status !== 501)) {
    return new Fault('TRANSPORT', say`${shown} answers with HTTP ${status}. Wait until it has started, or see its log.`)
  }
  const fix = say`Check the address, or give the models’ names in the provider’s "models" field.`
  return new Fault('INVALID_CONFIG', say`${shown} answers, but lists no models (HTTP ${status}). ${fix}`)
}

/** An error's message may quote the address, so only its code is shown. */
export function unreachable({ shown }: Target, error?: unknown): Fault {
  const cause = z.object({ code: z.string() }).safeParse(error).data?.code ?? say`no answer`
  if (cause === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') {
    const size = `${MAX_LISTING_BYTES / 2 ** 20} MiB`
    return new Fault(
      'INVALID_CONFIG',
      say`${shown} answers with more than ${size}, which is no list of models. Check the address.`,
    )
  }
  return new Fault('TRANSPORT', say`${shown} cannot be reached (${cause}). Start the server, or correct its address.`)
}
