/** Which models the settings allow. */
import { FREE_TIER } from './errors.ts'
import type { Entry } from './models.ts'
import type { Options } from './options.ts'

/** In the allowlist, this stands for every model that costs nothing. */
export const FREE = 'free'

const isFree = ({ billing }: Entry): boolean => billing === 'free' || billing === 'own-server'

/** By its id, with or without Ollama's default tag. */
const names = (item: string, { id }: Entry): boolean => id === item || id === `${item}:latest`

/** `*` stands for any text, and a provider's name for all its models. */
export function covers(item: string, entry: Entry): boolean {
  if (item === FREE) return isFree(entry)
  if (!item.includes('*')) return item === entry.provider || names(item, entry)
  const parts = item.split('*').map((part) => part.replaceAll(/\W/g, String.raw`\$&`))
  return new RegExp(`^${parts.join('.*')}$`).test(entry.id)
}

/** A list of nothing but `!` entries only takes from what is allowed without it. */
const includesAny = (list: string[]): boolean => list.some((item) => !item.startsWith('!'))

/** The allowlist with these models allowed or not, and every other as it was, also one that appears later. */
export function withTicks(options: Options, entries: Entry[], ticks: Record<string, boolean>): string[] {
  let list = options.modelAllowlist
  for (const entry of entries) {
    const isWanted = ticks[entry.id]
    if (isWanted === undefined) continue
    const rest = list.filter((item) => !names(item.replace(/^!/, ''), entry))
    list = includesAny(list) && !includesAny(rest) ? [...rest, '!*'] : rest
    if (isWanted === !objection(entry, { ...options, modelAllowlist: list })) continue
    const base = includesAny(list) || list.includes('!*') ? [] : [options.freeOnly ? FREE : '*']
    list = isWanted ? [...base, ...list, entry.id] : [...list, `!${entry.id}`]
  }
  return list
}

/** Why the model may not be used, if it may not. */
export function objection(entry: Entry, { modelAllowlist, freeOnly }: Options): string | undefined {
  const { id } = entry
  if (entry.hosted) return FREE_TIER
  if (modelAllowlist.some((item) => names(item, entry))) return undefined
  if (!entry.callsTools) return `"${id}" cannot call tools, which DSH needs. Choose another model.`
  if (!entry.usable) {
    return `"${id}" is deprecated, or writes no text. To use it anyway, add it to opencode.modelAllowlist.`
  }
  const isExcluded = modelAllowlist.some((item) => item.startsWith('!') && covers(item.slice(1), entry))
  if (isExcluded || includesAny(modelAllowlist)) {
    const isCovered = !isExcluded && modelAllowlist.some((item) => covers(item, entry))
    return isCovered ? undefined : `"${id}" is not in opencode.modelAllowlist. Add it there to use it.`
  }
  if (isFree(entry) || !freeOnly) return undefined
  return `"${id}" may cost money. To use it beside the free models, set opencode.modelAllowlist to [${FREE}, ${JSON.stringify(id)}].`
}
