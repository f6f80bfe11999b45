/** Random sequences of moves against the composed system. SEQUENCES and SEED choose them. */
import { expect, it } from 'vitest'
import { KINDS } from './harness.ts'
import { playAtRandom } from './random.ts'

const SEQUENCES = Number(process.env.SEQUENCES ?? 5000)
const SEED = Number(process.env.SEED ?? 20_261_231)

it(`keeps the promises on an agent through ${SEQUENCES} sequences`, { timeout: 0 }, async () => {
  const names = new Set<string>()
  let count = 0
  await playAtRandom('agent', { numRuns: SEQUENCES, seed: SEED }, ({ made }) => {
    for (const move of made) names.add(move.split(/[:@]/)[0])
    count += made.length
  })
  expect([...names].sort()).toEqual(Object.keys(KINDS.agent.moves).sort())
  console.log(`${count} moves`)
})
