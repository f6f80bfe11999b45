/** Turns an edit in the settings page's provider form into a change of the settings. */
import { type Change, type Operation, valueAt } from '../../../config/change.ts'
import { isMapping } from '../../../config/check.ts'
import { toList, toNumber } from '../../../config/coerce.ts'
import type { ProviderEdit } from '../../../config/form.ts'
import { Mistake } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { hasPlaceholder, toAddress } from './address.ts'
import { MALFORMED_KEY, isWellFormedKey } from './key.ts'
import type { OpenCodeOptions } from './options.ts'
import { modelsIn, placesOf } from './provider-entry.ts'
import { entriesOf } from './providers.ts'

export const PROVIDERS = ['opencode', 'providers']

/** The name of a provider's key in DSH's credential store. Each provider gets a different name. */
export const keyNameOf = (provider: string): string =>
  `LOCAL_AGENTS_${provider.replaceAll(/[^a-z\d]/gu, (other) => `_${other.codePointAt(0)?.toString(16)}_`).toUpperCase()}_KEY`

export const addressIn = (entry: unknown): unknown =>
  typeof entry === 'string' ? entry : valueAt(entry, placesOf(entry, 'baseURL')[0] ?? [''])

/** A list that cannot be read counts as empty. The provider's check names the mistake. */
export function declaredModels(entry: unknown): [id: string, model: unknown][] {
  try {
    return modelsIn(valueAt(entry, placesOf(entry, 'models')[0] ?? ['']), '')
  } catch {
    return []
  }
}

/** The page is not shown an address's password or query, so they are kept while the host stays the same. */
function withHiddenParts(typed: string, old: unknown): string {
  const [next, last] = [typed, old].map((each) => URL.parse(toAddress(String(each)) ?? ''))
  if (!next || next.hostname !== last?.hostname || !(last.username || last.search)) return typed
  const { username, password } = next.username ? next : last
  return Object.assign(next, { username, password, search: next.search || last.search }).href
}

/** A model that stays keeps its details, which the page is not shown. */
function modelsFor(typed: string, entry: unknown): unknown {
  const details = new Map(
    declaredModels(entry).filter(([, model]) => isMapping(model) && Object.keys(model).length > 0),
  )
  const ids = [...new Set([toList(typed.replaceAll(/[，、]/g, ','))].flat().map(String))]
  if (ids.length === 0) return ''
  return ids.map((id) => (details.has(id) ? { [id]: details.get(id) } : id))
}

function requireValid(
  { providers }: OpenCodeOptions,
  { name, from, address, key }: ProviderEdit,
  exists: boolean,
): void {
  if (!from && exists) throw new Mistake('name', say`There is already a provider named "${name}". Choose another name.`)
  if (!exists && !/^[a-z\d][\w.-]*$/i.test(name)) {
    throw new Mistake('name', say`Give the provider a name of letters, digits and hyphens.`)
  }
  // What a lower layer of DSH's config has under that name, a key included, would come back with it.
  if (!from && Object.hasOwn(providers, name)) {
    throw new Mistake('name', say`A provider named "${name}" is turned off in a config file. Choose another name.`)
  }
  // Whoever can call the page's route could otherwise have any variable or file sent to a server of theirs.
  if (hasPlaceholder(address ?? '')) {
    throw new Mistake(
      'address',
      say`Type the address itself. A variable or a file can stand for it only in a config file.`,
    )
  }
  if (key?.trim() && !isWellFormedKey(key.trim())) throw new Mistake('key', MALFORMED_KEY)
}

/** Field by field and under the user's own spellings, so that the rest of a typed entry stays as it is. */
export function changeFor(options: OpenCodeOptions, edit: ProviderEdit): Change {
  const { name, address, window, models, key } = edit
  const existing = entriesOf(options).find(([each]) => each === name)
  requireValid(options, edit, existing !== undefined)
  if (hasPlaceholder(models ?? '')) throw new Mistake('models', say`Type the models’ names, with commas between them.`)

  const entry = existing?.[1]
  const path = [...PROVIDERS, name]
  const operations: Operation[] = isMapping(entry) ? [] : [{ op: 'set', path, value: entry ? { baseURL: entry } : {} }]
  const fields: [field: string, value: unknown][] = [
    ['baseURL', address && withHiddenParts(address.trim(), addressIn(entry))],
    ['contextWindow', toNumber(window?.trim())],
    ['models', models && modelsFor(models, entry)],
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
  return { operations, keys: key === undefined ? {} : { [keyNameOf(name)]: key.trim() } }
}
