/** Random sequences of moves against the composed system. SEQUENCES and SEED choose them. */
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { type Command, command, made, withSystem } from './harness.ts'
import { MOVES } from './moves.ts'

const SEQUENCES = Number(process.env.SEQUENCES ?? 5000)
const SEED = Number(process.env.SEED ?? 20_261_231)

const play = (commands: Iterable<Command>) =>
  withSystem((system) => fc.asyncModelRun(() => ({ model: system, real: system }), commands))

const specs = Object.entries(MOVES).flatMap(([name, [weight]]) => Array<string>(weight).fill(name))
const anyCommand = fc
  .noBias(fc.tuple(fc.constantFrom(...specs), fc.constantFrom('a', 'a', 'a', 'b'), fc.nat(11)))
  .map((parts) => command(parts.join(':')))

it(`keeps the promises through ${SEQUENCES} sequences`, { timeout: 0 }, async () => {
  const sequences = fc.commands([anyCommand], { maxCommands: 90, size: 'max', disableReplayLog: true })
  const { failed, counterexample, errorInstance } = await fc.check(fc.asyncProperty(sequences, play), {
    numRuns: SEQUENCES,
    seed: SEED,
  })
  if (failed) {
    const moves = fc.stringify(counterexample[0]).replaceAll(',', ' ')
    throw new Error(`Paste this into test/model/sequences.test.ts: ['name it', '${moves}', {}],`, {
      cause: errorInstance,
    })
  }
  expect([...made.keys()].sort()).toEqual(Object.keys(MOVES).sort())
  console.log(`${[...made.values()].reduce((sum, count) => sum + count)} moves`)
})
