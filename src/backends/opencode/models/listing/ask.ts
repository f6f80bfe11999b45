/** Asks model servers what they have, and remembers the answers for a moment. */
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { required } from '../../../../../machines/support.ts'
import { isPrivate } from '../../config/address.ts'
import { ListingClient, type Listing, type ListedByServer, type Target } from './client.ts'
import { askLmStudio, loadInLmStudio } from './lmstudio.ts'
import { askOllama, loadInOllama } from './ollama.ts'
import { askOpenAi } from './openai.ts'

export interface ListingFailure {
  /** `unlisted`: it answers, but not with a list of models. */
  kind: 'unreachable' | 'refused' | 'unlisted'
  message: string
}

export interface ListingResult {
  /** The last one that it gave, even if it has failed since. */
  listing: Listing | undefined
  failure?: ListingFailure
}

interface Asked {
  /** The answer to the newest question that has one, with the time of that question. */
  last?: { answer: ListingResult; at: number }
  pending?: Promise<ListingResult> | undefined
}

const networkError = z.object({ code: z.string() })

const TIMEOUT_MS = 5000

/** An answer this young is used as it is. The calls of one step, or of one opening of the picker, thus share one. */
const FRESH_MS = 2000

export class Discovery {
  readonly #signal: AbortSignal
  readonly #changed: () => void
  readonly #asked = new Map<string, Asked>()

  constructor(signal: AbortSignal, changed: () => void) {
    this.#changed = changed
    this.#signal = signal
  }

  /** Waits for a new answer if the last is older than `maxAgeMs`. A younger one from the user's own server is renewed in the background. */
  async ask(target: Target, maxAgeMs: number): Promise<ListingResult> {
    const key = JSON.stringify(target)
    const asked = this.#asked.get(key) ?? {}
    this.#asked.set(key, asked)
    const { last } = asked
    const age = performance.now() - (last?.at ?? -Infinity)
    if (
      maxAgeMs === 0 ||
      (!asked.pending && age > (isPrivate(target.address) ? Math.min(FRESH_MS, maxAgeMs) : maxAgeMs))
    ) {
      asked.pending = this.#renew(asked, target)
    }
    return last && age < maxAgeMs ? last.answer : required(asked.pending)
  }

  /** Has the server load a model. If it cannot, the request that follows gets its error. */
  async load(target: Target, { kind, address }: Listing, model: string, signal: AbortSignal): Promise<void> {
    const load = kind === 'ollama' ? loadInOllama : loadInLmStudio
    await load(new ListingClient(target, AbortSignal.any([this.#signal, signal])), address, model).catch(() => {})
    await this.ask(target, 0)
  }

  async #renew(asked: Asked, target: Target): Promise<ListingResult> {
    const at = performance.now()
    const fresh = await askServer(target, AbortSignal.any([this.#signal, AbortSignal.timeout(TIMEOUT_MS)]))
    const answer = { ...fresh, listing: fresh.listing ?? asked.last?.answer.listing }
    const isNews = asked.last !== undefined && !isDeepStrictEqual(answer.listing, asked.last.answer.listing)
    if (at > (asked.last?.at ?? -Infinity)) asked.last = { answer, at }
    asked.pending = undefined
    if (isNews) this.#changed()
    return answer
  }
}

async function askServer(target: Target, signal: AbortSignal): Promise<ListingResult> {
  const { address } = target
  const client = new ListingClient(target, signal)
  try {
    const general = await askOpenAi(client, address)
    const [first] = client.statuses
    // Under a public name, only a server whose models are Ollama's or LM Studio's in form is asked further.
    const isWorthAsking = isPrivate(address) || general?.models.some(({ id }) => /:(latest|[\d.]+b)/.test(id))
    const special =
      isWorthAsking && (general?.kind ?? 'other') === 'other'
        ? ((await askOllama(client, general?.address ?? address)) ??
          (await askLmStudio(client, general?.address ?? address)))
        : undefined
    // A gateway may imitate Ollama's API, and then only OpenAI's list shows who owns its models.
    const withOwner = (model: ListedByServer): ListedByServer => ({
      ...model,
      owner: general?.models.find(({ id }) => id === model.id || `${id}:latest` === model.id)?.owner,
    })
    const listing = special ? { ...special, models: special.models.map(withOwner) } : general
    if (listing) return { listing }
    return { listing, failure: refused(target, client.statuses) ?? unlisted(target, first) }
  } catch (error) {
    return { listing: undefined, failure: unreachable(target, error) }
  }
}

/**
 * Posts a request with no model and no message, which costs nothing. A list of models is often public, so only this
 * shows whether the key is taken.
 */
export async function probe(target: Target, path: string, signal: AbortSignal): Promise<ListingFailure | undefined> {
  const { address } = target
  const client = new ListingClient(target, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]))
  try {
    await client.ask(address + path, z.unknown(), {})
    return client.statuses[0] === 404 ? unlisted(target, 404) : refused(target, client.statuses)
  } catch (error) {
    return unreachable(target, error)
  }
}

function refused({ shown }: Target, statuses: number[]): ListingFailure | undefined {
  const status = statuses.find((each) => each === 401 || each === 403)
  const message = `${shown} refused the key (HTTP ${status}). Check the provider’s "apiKey".`
  return status ? { kind: 'refused', message } : undefined
}

function unlisted({ shown }: Target, status = 0): ListingFailure {
  // 501 is how some small servers say that they have no such call.
  return status === 408 || status === 429 || (status >= 500 && status !== 501)
    ? {
        kind: 'unreachable',
        message: `${shown} answers with HTTP ${status}. Wait until it has started, or see its log.`,
      }
    : {
        kind: 'unlisted',
        message: `${shown} answers, but lists no models (HTTP ${status}). Check the address, or name them under "models".`,
      }
}

/** An error's message may quote the address, so only its code is shown. */
function unreachable({ shown }: Target, error: unknown): ListingFailure {
  const cause = networkError.safeParse(error).data?.code ?? 'no answer'
  const message = `${shown} cannot be reached (${cause}). Start the server, or correct its address.`
  return { kind: 'unreachable', message }
}
