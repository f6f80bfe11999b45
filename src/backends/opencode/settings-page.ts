/** What the settings page does to OpenCode's providers and allowlist. */
import { isDeepStrictEqual } from 'node:util'
import { type Change, type Operation, applied, valueAt } from '../../config/change.ts'
import { isMapping } from '../../config/check.ts'
import { toNumber } from '../../config/coerce.ts'
import type { Offer, ProviderEdit, ShownProvider } from '../../config/form.ts'
import { messageOf } from '../../conversation/failure.ts'
import type { ProviderSettings } from '../backend.ts'
import { hasPlaceholder, toAddress, toShownAddress } from './config/address.ts'
import { blockedReason, unmatched, withTicks, without } from './models/allowlist.ts'
import { placesOf } from './config/provider-entry.ts'
import type { OpenCodeModel } from './models/entries.ts'
import { misfitsOf } from './models/prompts-seen.ts'
import { checkProvider } from './provider-check.ts'
import type { BackendParts } from './checks.ts'
import { type OpenCodeConfig, resolveConfig } from './config/resolve.ts'
import { Catalogs } from './models/catalogs.ts'
import { entriesOf } from './config/providers.ts'

const PROVIDERS = ['opencode', 'providers']

/** The name of a provider's key in DSH's credential store. Each provider gets a different name. */
const keyNameOf = (provider: string): string =>
  `LOCAL_AGENTS_${provider.replaceAll(/[^a-z\d]/gu, (other) => `_${other.codePointAt(0)?.toString(16)}_`).toUpperCase()}_KEY`

const addressIn = (entry: unknown): unknown =>
  typeof entry === 'string' ? entry : valueAt(entry, placesOf(entry, 'baseURL')[0] ?? [''])

/** The page is not shown an address's password or query, so they are kept while the host stays the same. */
function withHiddenParts(typed: string, old: unknown): string {
  const [next, last] = [typed, old].map((each) => URL.parse(toAddress(String(each)) ?? ''))
  if (!next || next.hostname !== last?.hostname || !(last.username || last.search)) return typed
  const { username, password } = next.username ? next : last
  return Object.assign(next, { username, password, search: next.search || last.search }).href
}

function toOffers(entries: readonly OpenCodeModel[], config: OpenCodeConfig): Offer[] {
  const [{ options }, misfitOf] = [config, misfitsOf(config)]
  return entries
    .filter((entry) => !entry.hosted && (entry.usable || !blockedReason(entry, options)))
    .map((entry) => ({
      id: entry.id,
      window: entry.contextWindow,
      price:
        entry.billing === 'priced'
          ? { input: entry.prices[0]?.input ?? 0, output: entry.prices[0]?.output ?? 0 }
          : entry.billing,
      isAllowed: !blockedReason(entry, options),
      flaw: !entry.callsTools ? 'tools' : misfitOf(entry) ? 'window' : undefined,
    }))
}

export class SettingsPage implements ProviderSettings {
  readonly #parts: BackendParts
  readonly #config: OpenCodeConfig

  constructor(parts: BackendParts) {
    this.#parts = parts
    this.#config = parts.catalogs.config
  }

  downloaded(): number | undefined {
    return this.#parts.programs.percent
  }

  providers(): ShownProvider[] {
    return entriesOf(this.#config.options).map(([name, entry]) => {
      const first = (key: string): unknown => valueAt(entry, placesOf(entry, key)[0] ?? [''])
      const typed = addressIn(entry)
      const window = first('contextWindow')
      return {
        name,
        // What is no address may be a misplaced key, which must not reach the browser.
        address: (typeof typed === 'string' && toShownAddress(typed)) || '',
        window: typeof window === 'number' || typeof window === 'string' ? String(window) : '',
        hasKey: Boolean(first('apiKey')),
      }
    })
  }

  async offers(): Promise<Offer[]> {
    const [entries, options] = [await this.#entries(), this.#config.options]
    const gone = unmatched(options, entries).map((id): Offer => ({
      id,
      window: 0,
      price: 'unknown',
      isAllowed: true,
      flaw: 'gone',
    }))
    return [...gone, ...toOffers(entries, this.#config)]
  }

  async allow(ticks: Record<string, boolean>): Promise<Change> {
    const value = withTicks(this.#config.options, await this.#entries(), ticks)
    return { operations: [{ op: 'set', path: ['opencode', 'modelAllowlist'], value }], keys: {} }
  }

  /** Throws if the provider could then not be read. */
  put(edit: ProviderEdit): Change {
    const change = this.#changeFor(edit)
    const fault = this.#draft(edit.name, change).faults.get(edit.name)
    if (fault) throw fault
    return change
  }

  remove(name: string): Change {
    const { modelAllowlist } = this.#config.options
    const kept = without(modelAllowlist, (item) => item.split('/')[0] === name)
    const operations: Operation[] = [{ op: 'unset', path: [...PROVIDERS, name] }]
    if (!isDeepStrictEqual(kept, modelAllowlist)) {
      operations.push({ op: 'set', path: ['opencode', 'modelAllowlist'], value: kept })
    }
    return { operations, keys: this.#config.keys[keyNameOf(name)] ? { [keyNameOf(name)]: '' } : {} }
  }

  /** Runs the same charts on a draft, in an OpenCode of its own, so that nothing is saved and no chat is disturbed. */
  test(edit: ProviderEdit): Promise<{ offers: Offer[]; problem: string | undefined }> {
    const config = this.#draft(edit.name, this.put(edit))
    return this.#parts.services.scope.during(async (scope) => {
      const services = { ...this.#parts.services, scope, watch: () => () => {} }
      const catalogs = new Catalogs({ ...this.#parts, config, services, shared: undefined })
      const outcome = await checkProvider(await catalogs.of(edit.name, 'usual', {}), {
        catalogs,
        scope,
        thorough: true,
      }).catch((error: unknown) => ({ warning: messageOf(error) }))
      const offers = toOffers((await catalogs.of(edit.name, 'usual', {})).entries, config)
      return { offers, problem: typeof outcome === 'object' ? outcome.warning : undefined }
    })
  }

  async #entries(): Promise<OpenCodeModel[]> {
    return (await this.#parts.catalogs.all('usual')).flatMap(({ entries }) => entries)
  }

  /** Field by field and under the user's own spellings, so that the rest of a typed entry stays as it is. */
  #changeFor({ name, isNew, address, window, key }: ProviderEdit): Change {
    const existing = entriesOf(this.#config.options).find(([each]) => each === name)
    if (isNew && existing) throw new Error(`There is already a provider named "${name}".`)
    if (!existing && !/^[a-z\d][\w.-]*$/i.test(name)) {
      throw new Error('Give the provider a name of letters, digits and hyphens.')
    }
    // What a lower layer of DSH's config has under that name, a key included, would come back with it.
    if (isNew && Object.hasOwn(this.#config.options.providers, name)) {
      throw new Error(`A provider named "${name}" is turned off in a config file. Choose another name.`)
    }
    // Whoever can call the page's route could otherwise have any variable or file sent to a server of theirs.
    if (hasPlaceholder(address ?? '')) {
      throw new Error('Type the address itself. A variable or a file can stand for it only in a config file.')
    }
    const entry = existing?.[1]
    const path = [...PROVIDERS, name]
    const operations: Operation[] = isMapping(entry)
      ? []
      : [{ op: 'set', path, value: entry ? { baseURL: entry } : {} }]
    const fields: [field: string, value: unknown][] = [
      ['baseURL', address && withHiddenParts(address.trim(), addressIn(entry))],
      ['contextWindow', toNumber(window?.trim())],
      ['apiKey', key?.trim() && `{env:${keyNameOf(name)}}`],
    ]
    for (const [field, value] of fields.filter(([, each]) => each !== undefined)) {
      const places = placesOf(entry, field)
      for (const place of places.length > 0 ? places : [[field]]) {
        operations.push(
          value === '' ? { op: 'unset', path: [...path, ...place] } : { op: 'set', path: [...path, ...place], value },
        )
      }
    }
    if (key && /[^!-~]/.test(key.trim())) {
      throw new Error('The key has a space or another character that no key has. Paste it again.')
    }
    return { operations, keys: key === undefined ? {} : { [keyNameOf(name)]: key.trim() } }
  }

  /** The config after the change, with that provider alone. */
  #draft(name: string, { operations, keys }: Change): OpenCodeConfig {
    const config = this.#config
    const changed = operations.reduce(applied, { opencode: config.options })
    const options = { ...config.options, providers: { [name]: valueAt(changed, [...PROVIDERS, name]) } }
    return resolveConfig({ ...config, options, keys: { ...config.keys, ...keys } })
  }
}
