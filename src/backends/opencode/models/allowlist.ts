/** Which models the settings allow. */
import { type Text, advice, say } from '../../../messages/text.ts'
import type { OpenCodeModel } from './entries.ts'
import type { OpenCodeOptions } from '../config/options.ts'

export const FREE_TIER = say`OpenCode’s hosted free models may be used only in OpenCode itself. Use a local model or a provider of your own.`

const TICK_IT = say`Tick it under "Models" to use it.`

/** In the allowlist, this stands for every model that costs nothing. */
const FREE = 'free'

const isFree = ({ billing }: OpenCodeModel): boolean => billing === 'free' || billing === 'own-server'

/** Whether the item is the model's id, with or without Ollama's default tag. */
const names = (item: string, { id }: OpenCodeModel): boolean => id === item || id === `${item}:latest`

/** `*` stands for any text, and a provider's name for all its models. */
function covers(item: string, entry: OpenCodeModel): boolean {
  if (item === FREE) return isFree(entry)
  if (!item.includes('*')) return item === entry.provider || names(item, entry)
  const parts = item.split('*').map((part) => part.replaceAll(/\W/g, String.raw`\$&`))
  return new RegExp(`^${parts.join('.*')}$`).test(entry.id)
}

/** Whether the list has a positive entry. A list with only `!` entries excludes models from the default. */
const includesAny = (list: string[]): boolean => list.some((item) => !item.startsWith('!'))

/** Whether the list alone decides what is allowed, so that `freeOnly` has no effect. */
const replacesDefault = (list: string[]): boolean => includesAny(list) || list.includes('!*')

/** Removes entries from the allowlist. If the last positive entry goes, adds `!*`, because an empty list means the default. */
export function without(list: string[], isGone: (item: string, isExclusion: boolean) => boolean): string[] {
  const rest = list.filter((item) => !isGone(item.replace(/^!/, ''), item.startsWith('!')))
  return includesAny(list) && !includesAny(rest) ? [...rest, '!*'] : rest
}

/** `freeOnly` decides only where the list has no positive entry. So that the page's switch always works, it edits the list too. */
export function withFreeOnly(options: OpenCodeOptions, freeOnly: boolean): OpenCodeOptions {
  const list = options.modelAllowlist
  if (freeOnly === options.freeOnly || !replacesDefault(list)) return { ...options, freeOnly }
  const modelAllowlist = freeOnly
    ? list.map((item) => (item === '*' ? FREE : item))
    : ['*', ...list.filter((item) => ![FREE, '*', '!*'].includes(item))]
  return { ...options, freeOnly, modelAllowlist }
}

/** The allowlist with these models allowed or not, and every other as it was. */
export function withTicks(
  options: OpenCodeOptions,
  entries: OpenCodeModel[],
  ticks: Record<string, boolean>,
): string[] {
  let list = without(
    options.modelAllowlist,
    (item) => ticks[item] === false && !entries.some((entry) => covers(item, entry)),
  )
  const allows = (entry: OpenCodeModel): boolean => !blockedReason(entry, { ...options, modelAllowlist: list })
  for (const entry of entries) {
    const isWanted = ticks[entry.id]
    if (isWanted === undefined) continue
    list = without(list, (item) => names(item, entry))
    if (isWanted === allows(entry)) continue
    // The first positive entry replaces the default, so an entry that stands for the default is added with it.
    const unnamed = replacesDefault(list) ? [] : [options.freeOnly ? FREE : '*']
    list = isWanted ? [...unnamed, ...list, entry.id] : [...list, `!${entry.id}`]
  }
  return list
}

export const unmatched = ({ modelAllowlist }: OpenCodeOptions, entries: OpenCodeModel[]): string[] =>
  modelAllowlist.filter(
    (item) => item !== FREE && !item.startsWith('!') && !entries.some((entry) => covers(item, entry)),
  )

/** Why the model may not be used, if it may not. */
export function blockedReason(entry: OpenCodeModel, { modelAllowlist, freeOnly }: OpenCodeOptions): Text | undefined {
  const { id } = entry
  if (entry.hosted) return FREE_TIER
  if (modelAllowlist.some((item) => names(item, entry))) return undefined
  if (!entry.callsTools) return say`"${id}" cannot call tools, which DSH needs. Choose another model.`
  if (!entry.usable) {
    return say`"${id}" is deprecated, or writes no text. To use it anyway, add it to opencode.modelAllowlist.`
  }
  const isExcluded = modelAllowlist.some((item) => item.startsWith('!') && covers(item.slice(1), entry))
  if (isExcluded || includesAny(modelAllowlist)) {
    const isCovered = !isExcluded && modelAllowlist.some((item) => covers(item, entry))
    return isCovered
      ? undefined
      : say`"${id}" is not allowed. ${advice(TICK_IT, say`Add it to opencode.modelAllowlist to use it.`)}`
  }
  if (isFree(entry) || !freeOnly) return undefined
  const inConfig = say`To use it beside the free models, set opencode.modelAllowlist to [${FREE}, ${JSON.stringify(id)}].`
  return say`"${id}" may cost money. ${advice(TICK_IT, inConfig)}`
}
