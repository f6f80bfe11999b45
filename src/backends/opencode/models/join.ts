/** Joins OpenCode's entries for a provider with its server's own list. Where they differ, the server is right. */
import { isPrivate, takesPath } from '../config/address.ts'
import { type ProviderEntry, USUAL_ADDRESSES } from '../config/provider-entry.ts'
import type { Listing, ListedByServer } from './listing/client.ts'
import { isForwarded } from './forwarding.ts'
import { type OpenCodeModel, assumedWindow, isHostedByOpenCode } from './entries.ts'

/** One provider's models. `known` are those that OpenCode lists for it. */
export function joinModels(
  name: string,
  declared: ProviderEntry | undefined,
  known: OpenCodeModel[],
  listing: Listing | undefined,
): OpenCodeModel[] {
  // With another protocol than OpenAI's, the list serves only to show whether the server is a gateway.
  if (!listing || declared?.speaksOpenAi === false) return known.map((entry) => withBilling(entry, listing))
  return withListing(name, declared, known, listing)
}

/** The address at which a provider's server can be asked for its models, if there is one. */
export function listingAddressOf(declared: ProviderEntry | undefined, known: OpenCodeModel[]): string | undefined {
  const address = declared?.address ?? known.find((entry) => isPrivate(entry.address))?.address
  return address && takesPath(address) && (declared?.speaksOpenAi !== false || isPrivate(address)) ? address : undefined
}

function withListing(
  name: string,
  declared: ProviderEntry | undefined,
  known: OpenCodeModel[],
  listing: Listing,
): OpenCodeModel[] {
  const { kind, address, models } = listing
  const offerFor = (entry: OpenCodeModel): ListedByServer | undefined => findOffer(entry, listing)
  // OpenCode's catalog has models for LM Studio that the user has not downloaded.
  const kept = known.flatMap((entry) => {
    const offer = offerFor(entry)
    if (offer) return [updated(entry, offer, listing, declared)]
    if (kind === 'other' || kind === 'llamacpp') {
      return [{ ...withBilling(entry, listing), server: kind, servedAt: address }]
    }
    return declared?.models.has(entry.id.slice(name.length + 1))
      ? [{ ...entry, servedAt: address, isAbsent: true }]
      : []
  })
  // The user's own OpenCode config names the models that they want, so the server's other models are not added.
  if (!declared && !USUAL_ADDRESSES.has(name)) return kept
  const taken = new Set(known.map(offerFor))
  const resells = kind === 'other' && known.some((entry) => entry.isFromCatalog || entry.billing === 'priced')
  const found = models.filter((offer) => !taken.has(offer) && !declared?.hides(offer.id))
  return [
    ...kept,
    ...found.map((offer) => {
      const entry: OpenCodeModel = {
        id: `${name}/${offer.id}`,
        provider: name,
        modelId: offer.id,
        name: `${offer.id.split(/[\\/]/).at(-1)} (${name})`,
        description: '',
        contextWindow: declared?.window ?? assumedWindow(address),
        windowFrom: declared?.window ? 'stated' : 'assumed',
        server: kind,
        seesImages: false,
        efforts: [],
        billing: isPrivate(address) && !resells ? 'own-server' : 'unknown',
        prices: [],
        usable: true,
        callsTools: true,
        hosted: isHostedByOpenCode(name),
        takesMaxTokens: true,
        takesTemperature: true,
        isMistralApi: false,
        isFromCatalog: false,
      }
      return updated(entry, offer, listing, declared)
    }),
  ]
}

/** A model that was taken for the user's own has an unknown price once there is a sign that it is forwarded. */
function withBilling(entry: OpenCodeModel, listing: Listing | undefined): OpenCodeModel {
  const mayCost = entry.billing === 'own-server' && isForwarded(entry.modelId, findOffer(entry, listing), listing)
  return mayCost ? { ...entry, billing: 'unknown' } : entry
}

/** llama.cpp answers to any name with the one model that it has. */
const findOffer = ({ modelId }: OpenCodeModel, listing: Listing | undefined): ListedByServer | undefined =>
  listing?.models.find(({ id }) => id === modelId || id === `${modelId}:latest`) ??
  (listing?.kind === 'llamacpp' && listing.models.length === 1 ? listing.models[0] : undefined)

function updated(
  entry: OpenCodeModel,
  offer: ListedByServer,
  listing: Listing,
  declared: ProviderEntry | undefined,
): OpenCodeModel {
  const { kind, address } = listing
  const own = declared?.models.get(entry.id.slice(entry.provider.length + 1))
  // The user may choose a smaller window than the server's. A window from OpenCode's catalog is only the model's maximum.
  const isChosen =
    entry.windowFrom === 'stated' &&
    (kind === 'other' ||
      (!entry.isFromCatalog && !(!declared && USUAL_ADDRESSES.has(entry.provider))) ||
      !!(own?.window ?? declared?.window))
  const stated = isChosen ? entry.contextWindow : Infinity
  const guess = Math.min(assumedWindow(address), offer.largest ?? Infinity)
  const window: Pick<OpenCodeModel, 'contextWindow' | 'windowFrom'> =
    offer.window && offer.window <= stated
      ? { contextWindow: offer.window, windowFrom: 'server' }
      : isChosen
        ? { contextWindow: stated, windowFrom: 'stated' }
        : { contextWindow: guess, windowFrom: 'assumed' }
  return {
    ...withBilling(entry, listing),
    ...window,
    server: kind,
    servedAt: address,
    truncatesAt:
      kind === 'ollama' || kind === 'lmstudio' ? (offer.window ?? (isChosen ? stated : undefined)) : undefined,
    maxOutputTokens: own?.output ?? offer.output ?? entry.maxOutputTokens,
    largestWindow: offer.largest,
    isUnloaded: offer.isUnloaded,
    takesDefault: offer.takesDefault,
    defaultWindow: offer.defaultWindow,
    bytes: offer.bytes,
    takesTemperature: own?.takesTemperature ?? offer.takesTemperature ?? entry.takesTemperature,
    seesImages: offer.seesImages ?? entry.seesImages,
    // Only Ollama refuses tools to a model. On other servers, a model that the user declared is assumed to call tools.
    callsTools: entry.callsTools && (offer.callsTools || (own !== undefined && kind !== 'ollama')),
  }
}
