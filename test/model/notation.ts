/** A move is written `name`, or `name:variant`. `@b` after it makes it a move in a second chat. */
import { closest } from 'fastest-levenshtein'
import ms from 'ms'

export interface Move<Scene> {
  /** How often the random search picks it. */
  weight: number
  /** The first is the default. For a `duration`, they are the ones that the random search tries. */
  variants?: string[]
  takes?: 'duration'
  when: (scene: Scene) => unknown
  act: (scene: Scene) => unknown
}

export type Moves<Scene = any> = Record<string, Move<Scene>>

export function parseMove(moves: Moves, written: string) {
  const [, name, given, chat = 'a'] = /^([^:@]*)(?::([^@]*))?(?:@(.*))?$/.exec(written)
  const move = Object.hasOwn(moves, name) ? moves[name] : undefined
  if (!move) throw new Error(`There is no move "${name}". Did you mean "${closest(name, Object.keys(moves))}"?`)
  if (!['a', 'b'].includes(chat)) throw new Error(`"${written}" names no chat. There are a and b.`)
  const { variants = [], takes } = move
  if (given !== undefined && !(takes ? given && ms(given as never) >= 0 : variants.includes(given))) {
    const wanted = takes ? 'a duration, such as 400ms or 2min' : [...new Set(variants)].join(', ') || 'no variant'
    throw new Error(`"${name}" takes ${wanted}, and not "${given}".`)
  }
  return { name, move, chat, variant: given ?? variants[0] }
}

export const durationOf = (variant: string): number => ms(variant as never) as never

export const writeDuration = (length: number) =>
  length > 0 && length % 60_000 === 0
    ? `${length / 60_000}min`
    : length > 0 && length % 1000 === 0
      ? `${length / 1000}s`
      : `${length}ms`

/** Every way to write a move, each as often as its weight says. */
export function spellingsOf(moves: Moves) {
  return Object.entries(moves).flatMap(([name, { weight, variants = [undefined] }]) =>
    Array.from({ length: 12 * weight }, (_, n) => {
      const variant = variants[n % variants.length]
      return variant && (variant !== variants[0] || moves[name].takes) ? `${name}:${variant}` : name
    }),
  )
}
