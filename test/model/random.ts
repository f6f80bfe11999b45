/** Random sequences of moves. A move that cannot happen when its turn comes is left out. */
import fc from 'fast-check'
import { type Game, KINDS, type Kind, withGame } from './harness.ts'
import { spellingsOf } from './notation.ts'

const LENGTHS = { agent: 90, gateway: 70 }

/** Calls `afterwards` at the end of each sequence. A sequence that fails is shrunk, and printed as a line to paste. */
export async function playAtRandom(
  kind: Kind,
  options: { numRuns: number; seed: number },
  afterwards: (game: Game) => unknown,
) {
  const move = fc.tuple(fc.constantFrom(...spellingsOf(KINDS[kind].moves)), fc.constantFrom('', '', '', '@b'))
  const sequences = fc.array(fc.noBias(move), { maxLength: LENGTHS[kind], size: 'max' })
  let failing = ''
  async function play(moves) {
    let played: Game
    await withGame(kind, async (game) => {
      played = game
      for (const parts of moves) await game.attempt(parts.join(''))
      await afterwards(game)
    }).catch((error) => {
      failing = played.line
      throw error
    })
  }
  const { failed, errorInstance } = await fc.check(fc.asyncProperty(sequences, play), options)
  if (!failed) return
  throw new Error(`Paste this into test/model/sequences.test.ts: ['name it', '${failing}', {}],`, {
    cause: errorInstance,
  })
}
