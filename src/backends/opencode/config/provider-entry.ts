/**
 * One entry of `opencode.providers`, read as people type it and rewritten as OpenCode takes it. OpenCode has two forms,
 * and ignores in silence a key that it does not know, or drops the whole provider.
 */
import { closest } from 'fastest-levenshtein'
import { valueAt } from '../../../config/change.ts'
import { isMapping } from '../../../config/check.ts'
import { toBoolean, toList, toNumber } from '../../../config/coerce.ts'
import { Fault, Mistake } from '../../../conversation/failure.ts'
import { type Text, say } from '../../../messages/text.ts'
import { toAddress, toShownAddress } from './address.ts'

type Section = Record<string, unknown>

export interface DeclaredModel {
  window: number | undefined
  output: number | undefined
  hasPrice: boolean
  takesTemperature: boolean | undefined
}

export interface ProviderEntry {
  name: string
  /** The key of OpenCode's config that `block` goes under: `provider` is the older form. */
  form: 'provider' | 'providers'
  block: Section
  address: string | undefined
  /** The address for messages. `address` has its placeholders filled in, so it must never be shown. */
  shownAddress: string | undefined
  /** The headers of our own requests to the server, with their placeholders filled in. */
  headers: Record<string, string>
  speaksOpenAi: boolean
  /** The context window of each model that does not declare one. */
  window: number | undefined
  models: Map<string, DeclaredModel>
  /** Whether the entry rules out a model that the server has. */
  hides: (id: string) => boolean
}

export const USUAL_ADDRESSES = new Map([
  ['ollama', 'http://127.0.0.1:11434/v1'],
  ['lmstudio', 'http://127.0.0.1:1234/v1'],
  ['vllm', 'http://127.0.0.1:8000/v1'],
])

/** The limits that OpenCode gives a model that was declared with none. */
export const DEFAULT_LIMIT = { context: 200_000, output: 32_000 }

const words = (text: string): string[] => text.split(' ')

const PROVIDER_KEYS = [
  ...words('baseURL apiKey contextWindow models'),
  ...words('npm package options settings name env api id canonical compatibility headers body whitelist blacklist'),
]
const OPTION_KEYS = words('baseURL apiKey headers')
const FLAGS = words('attachment reasoning temperature tool_call disabled')
const MODEL_KEYS = [
  ...FLAGS,
  ...words(
    'contextWindow limit cost id modelID name family type release_date releaseDate status experimental interleaved modalities',
  ),
  ...words('capabilities compatibility provider package options settings headers body variants'),
]

const plain = (key: string): string => key.toLowerCase().replaceAll(/[-_]/g, '')

const mistake = (path: string, fault: Text, subject = say`This`): Fault =>
  new Mistake(path, say`${path} ${fault}`, say`${subject} ${fault}`)

/** The paths at which an entry, as it was typed, has the key. */
export function placesOf(entry: unknown, wanted: string): string[][] {
  return [[], ['options'], ['settings']].flatMap((path) => {
    const section = valueAt(entry, path)
    return Object.keys(isMapping(section) ? section : {}).flatMap((key) =>
      plain(key) === plain(wanted) ? [[...path, key]] : [],
    )
  })
}

/**
 * The section with its keys spelt as in `known`. Case, `_` and `-` do not matter. Any other key is a mistake, since
 * OpenCode would ignore it and might send a key to the wrong server. In an `isOpen` section, such a key is kept.
 */
function readSection(typed: unknown, path: string, known: string[], isOpen = false): Section {
  const section: Section = {}
  for (const [key, value] of Object.entries(toSection(typed, path))) {
    const name = known.includes(key) ? key : known.find((each) => plain(each) === plain(key))
    if (name === undefined && !(isOpen && !/^(url|apibase)$/.test(plain(key)))) {
      throw mistake(`${path}.${key}`, say`is not a setting. Did you mean "${nearest(key, known)}"?`)
    }
    if (value !== null) section[name ?? key] = value
  }
  return section
}

/** A name that contains the typed one, as `baseURL` contains `url`, is nearer than any that is merely short. */
function nearest(key: string, known: string[]): string {
  const isAddress = known.includes('baseURL') && /host|port|address|endpoint|base/.test(plain(key))
  return isAddress ? 'baseURL' : (known.find((name) => plain(name).includes(plain(key))) ?? closest(key, known))
}

function toSection(value: unknown, path: string): Section {
  if (value === undefined || value === null) return {}
  if (isMapping(value)) return { ...value }
  throw mistake(path, say`must be a section.`)
}

/** `expand` replaces `{env:…}` and `{file:…}`. Throws an error that names the first mistake. */
export function readProvider(name: string, typed: unknown, expand: (text: string) => string): ProviderEntry {
  const path = `opencode.providers.${name}`
  if (name.includes('/')) {
    throw mistake(path, say`cannot have "/" in its name, since a model’s id is <provider>/<model>.`)
  }
  const {
    baseURL,
    apiKey,
    contextWindow,
    options: older,
    settings: newer,
    ...entry
  } = readSection(typeof typed === 'string' ? { baseURL: typed } : typed, path, PROVIDER_KEYS)
  const isNewForm = !('npm' in entry) && ('package' in entry || newer !== undefined)
  const { headers: optionHeaders, ...options } = {
    ...readSection(older, `${path}.options`, OPTION_KEYS, true),
    ...readSection(newer, `${path}.settings`, OPTION_KEYS, true),
  }
  const typedAddress = options.baseURL ?? baseURL ?? USUAL_ADDRESSES.get(name)
  const address = readAddress(typedAddress, path, expand)
  const key = options.apiKey ?? apiKey
  if (key !== undefined && typeof key !== 'string') {
    throw mistake(`${path}.apiKey`, say`must be text in quotes, such as "{env:MY_KEY}".`)
  }
  // The older form has headers among its options, and the newer one beside them.
  const headers = toSection(entry.headers ?? optionHeaders, `${path}.headers`)
  delete entry.headers
  Object.assign(isNewForm ? entry : options, { headers })
  const window = readCount(contextWindow, `${path}.contextWindow`)

  const models = modelsIn(entry.models, `${path}.models`).map(([id, model]) => ({
    id,
    ...readModel(model, `${path}.models.${id}`, isNewForm),
  }))
  const lists = ['env', 'whitelist', 'blacklist'].flatMap((list) => (entry[list] ? [[list, toList(entry[list])]] : []))
  const block: Section = {
    ...entry,
    ...Object.fromEntries(lists),
    [isNewForm ? 'settings' : 'options']: { ...options, baseURL: address, apiKey: key },
    models: Object.fromEntries(models.map(({ id, block: model }) => [id, model])),
  }
  const code = entry.npm ?? entry.package
  const has = (list: unknown, id: string): boolean => Array.isArray(list) && list.includes(id)
  return {
    name,
    form: isNewForm ? 'providers' : 'provider',
    block,
    address,
    shownAddress: typeof typedAddress === 'string' ? toShownAddress(typedAddress) : undefined,
    headers: {
      ...(key && { authorization: `Bearer ${expand(key)}` }),
      ...Object.fromEntries(
        Object.entries(headers).map(([header, value]) => [header.toLowerCase(), expand(String(value))]),
      ),
    },
    speaksOpenAi: typeof code !== 'string' || code.includes('openai'),
    window,
    models: new Map(models.map((model) => [model.id, model])),
    hides: (id) =>
      has(block.blacklist, id) ||
      (!!block.whitelist && !has(block.whitelist, id)) ||
      models.some((model) => model.id === id && model.block.disabled === true),
  }
}

function readAddress(typed: unknown, path: string, expand: (text: string) => string): string | undefined {
  if (typed === undefined) return undefined
  const text = typeof typed === 'string' ? expand(typed) : ''
  // OpenCode itself fills in the `${VARIABLE}` placeholders that its catalog uses.
  if (text.includes('${')) return text
  const address = toAddress(text)
  if (address) return address
  throw mistake(
    path,
    say`has an address that cannot be read. Write one such as http://127.0.0.1:8080/v1, with no key in it.`,
    say`The provider`,
  )
}

export function modelsIn(typed: unknown, path: string): [id: string, model: unknown][] {
  const list = toList(typed)
  if (!Array.isArray(list)) return Object.entries(toSection(list, path))
  return list.flatMap((item: unknown): [string, unknown][] => {
    if (typeof item === 'string') return [[item, {}]]
    const model = toSection(item, `${path}[]`)
    const id = model.id ?? model.name
    return typeof id === 'string' ? [[id, model]] : Object.entries(model)
  })
}

function readModel(typed: unknown, path: string, isNewForm: boolean): DeclaredModel & { block: Section } {
  const { limit: typedLimit, contextWindow, ...model } = readSection(typed, path, MODEL_KEYS)
  const limit = readSection(
    isMapping(typedLimit) ? typedLimit : { context: typedLimit },
    `${path}.limit`,
    words('context output input'),
  )
  const window = readCount(limit.context ?? contextWindow, `${path}.limit.context`)
  const output = readCount(limit.output, `${path}.limit.output`)
  const input = readCount(limit.input, `${path}.limit.input`)
  // The older form takes both numbers or neither. If the user gave only one, `entries.ts` applies it.
  if (window && output) model.limit = { context: window, output, input }
  for (const flag of FLAGS.filter((each) => each in model)) {
    model[flag] = toBoolean(model[flag])
    if (typeof model[flag] !== 'boolean') throw mistake(`${path}.${flag}`, say`must be true or false.`)
  }
  if (model.cost !== undefined && !(isNewForm && Array.isArray(model.cost))) {
    model.cost = readCost(model.cost, `${path}.cost`)
  }
  if (model.modalities !== undefined) {
    const { input: takes = 'text', output: gives = 'text' } = toSection(model.modalities, `${path}.modalities`)
    model.modalities = { input: toList(takes), output: toList(gives) }
  }
  const takesTemperature = typeof model.temperature === 'boolean' ? model.temperature : undefined
  return { block: model, window, output, hasPrice: !!model.cost, takesTemperature }
}

function readCount(typed: unknown, path: string): number | undefined {
  if (typed === undefined || typed === null) return undefined
  // "128k" may mean 128,000 or 131,072. We take the smaller number, which cannot overflow the window.
  const count = typeof typed === 'string' && /^\d+k$/i.test(typed) ? Number.parseInt(typed) * 1000 : toNumber(typed)
  if (typeof count === 'number' && Number.isInteger(count) && count > 0) return count
  throw mistake(path, say`must be a number of tokens, such as 32768.`)
}

function readCost(typed: unknown, path: string): Section {
  if (toNumber(typed) === 0 || typed === 'free') return { input: 0, output: 0 }
  const prices = Object.entries(isMapping(typed) ? typed : {}).map(([name, price]) => [name, toNumber(price)])
  const cost: Section = Object.fromEntries(prices)
  if (typeof cost.input === 'number' && typeof cost.output === 'number') return cost
  throw mistake(path, say`must give "input" and "output", in dollars per million tokens.`)
}
