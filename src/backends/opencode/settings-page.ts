/** What the settings page does to OpenCode's providers and allowlist. */
import { isDeepStrictEqual } from 'node:util'
import { type Change, type Operation, applied, valueAt } from '../../config/change.ts'
import type { Offer, ProviderEdit, ShownProvider } from '../../config/form.ts'
import { digest } from '../../conversation/digest.ts'
import { Fault, Mistake, failureOf } from '../../conversation/failure.ts'
import { type Words, say } from '../../messages/text.ts'
import { type Accounts, type ProviderSettings } from '../backend.ts'
import { toShownAddress } from './config/address.ts'
import { PROVIDERS, addressIn, changeFor, declaredModels, keyNameOf } from './config/provider-edit.ts'
import { blockedReason, unmatched, withFreeOnly, withTicks, without } from './models/allowlist.ts'
import { placesOf } from './config/provider-entry.ts'
import type { OpenCodeModel } from './models/entries.ts'
import { misfitsOf } from './models/prompts-seen.ts'
import { checkProvider } from './provider-check.ts'
import type { BackendParts } from './checks.ts'
import { type OpenCodeConfig, resolveConfig } from './config/resolve.ts'
import { Catalogs } from './models/catalogs.ts'
import { entriesOf } from './config/providers.ts'

/** The editor's field for a mistake, by the end of the mistake's key. */
const FIELDS = new Map([
  ['', 'address'],
  ['.contextWindow', 'window'],
])

function toOffers(entries: readonly OpenCodeModel[], config: OpenCodeConfig): Offer[] {
  const [{ options }, misfitOf] = [config, misfitsOf(config)]
  const flipped = withFreeOnly(options, !options.freeOnly)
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
      ifFlipped: { key: 'opencode.freeOnly', to: flipped.freeOnly, isAllowed: !blockedReason(entry, flipped) },
      flaw: !entry.callsTools ? 'tools' : misfitOf(entry) ? 'window' : undefined,
    }))
}

export class SettingsPage implements ProviderSettings {
  readonly accounts: Accounts | undefined
  readonly #parts: BackendParts
  readonly #config: OpenCodeConfig

  constructor(parts: BackendParts, accounts: Accounts | undefined) {
    this.accounts = accounts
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
        models: declaredModels(entry)
          .map(([id]) => id)
          .join(', '),
        hasKey: Boolean(first('apiKey')),
      }
    })
  }

  async pulse(): Promise<string> {
    const all = await this.#parts.catalogs.all('kept').catch(() => [])
    return digest(all.map(({ name, server, entries }) => [name, server?.failure?.code, entries.length]))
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

  async allow(ticks: Record<string, boolean>, { operations }: Change): Promise<Change> {
    const { options } = this.#config
    const freeOnly = valueAt(operations.reduce(applied, { opencode: options }), ['opencode', 'freeOnly']) === true
    const entries = Object.keys(ticks).length > 0 ? await this.#entries() : []
    const value = withTicks(withFreeOnly(options, freeOnly), entries, ticks)
    if (isDeepStrictEqual(value, options.modelAllowlist)) return { operations: [], keys: {} }
    return { operations: [{ op: 'set', path: ['opencode', 'modelAllowlist'], value }], keys: {} }
  }

  /** Throws if the provider has been changed elsewhere, or could then not be read. */
  put(edit: ProviderEdit): Change {
    const { name, from } = edit
    const current = this.providers().find((each) => each.name === name)
    if (from && !current) {
      throw new Mistake('from', say`This provider has been removed elsewhere. Save again to add it back, or cancel.`)
    }
    if (from && !isDeepStrictEqual(from, current)) {
      throw new Mistake('from', say`This provider has been changed elsewhere. Check it here, and then save again.`)
    }
    const change = changeFor(this.#config.options, edit)
    const fault = this.#draft(name, change).faults.get(name)
    if (!fault) return change
    const field = fault instanceof Mistake && FIELDS.get(fault.key.slice(`opencode.providers.${name}`.length))
    throw field ? new Mistake(field, fault.beside) : Fault.from(fault.failure)
  }

  remove(name: string): Change {
    const operations: Operation[] = [{ op: 'unset', path: [...PROVIDERS, name] }, ...this.#forgetTicks(name)]
    return { operations, keys: this.#config.keys[keyNameOf(name)] ? { [keyNameOf(name)]: '' } : {} }
  }

  afterSignOut(name: string): Change {
    const isDeclared = this.providers().some((each) => each.name === name)
    return { operations: isDeclared ? [] : this.#forgetTicks(name), keys: {} }
  }

  /** Runs the same charts on a draft, in an OpenCode of its own, so that nothing is saved and no chat is disturbed. */
  test(edit: ProviderEdit): Promise<{ offers: Offer[]; problem: Words | undefined }> {
    const config = this.#draft(edit.name, this.put(edit))
    return this.#parts.services.scope.during(async (scope) => {
      const services = { ...this.#parts.services, scope, watch: () => () => {} }
      const catalogs = new Catalogs({ ...this.#parts, config, services, shared: undefined })
      const outcome = await checkProvider(await catalogs.of(edit.name, 'usual', {}), {
        catalogs,
        scope,
        thorough: true,
      }).catch((error: unknown) => ({ warning: failureOf(error).message }))
      const offers = toOffers((await catalogs.of(edit.name, 'usual', {})).entries, config)
      return { offers, problem: 'warning' in outcome ? outcome.warning : undefined }
    })
  }

  /** An entry for a model that is gone would fail the doctor's check on the allowlist. An exclusion stays, as its model may come back. */
  #forgetTicks(provider: string): Operation[] {
    const { modelAllowlist } = this.#config.options
    const value = without(modelAllowlist, (item, isExclusion) => !isExclusion && item.split('/')[0] === provider)
    return isDeepStrictEqual(value, modelAllowlist) ? [] : [{ op: 'set', path: ['opencode', 'modelAllowlist'], value }]
  }

  async #entries(): Promise<OpenCodeModel[]> {
    return (await this.#parts.catalogs.all('usual')).flatMap(({ entries }) => entries)
  }

  /** The config after the change, with that provider alone. */
  #draft(name: string, { operations, keys }: Change): OpenCodeConfig {
    const config = this.#config
    const changed = operations.reduce(applied, { opencode: config.options })
    const options = { ...config.options, providers: { [name]: valueAt(changed, [...PROVIDERS, name]) } }
    return resolveConfig({ ...config, options, keys: { ...config.keys, ...keys } })
  }
}
