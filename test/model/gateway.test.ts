/** Random sequences of moves against the gateway's three charts together. SEQUENCES and SEED choose them. */
import { expect, it } from 'vitest'
import { KINDS } from './harness.ts'
import { playAtRandom } from './random.ts'

const SEQUENCES = Math.ceil(Number(process.env.SEQUENCES ?? 5000) / 20)
const SEED = Number(process.env.SEED ?? 20_270_102)

it(`keeps the promises on a gateway through ${SEQUENCES} sequences`, { timeout: 0 }, async () => {
  const names = new Set<string>()
  let count = 0
  await playAtRandom('gateway', { numRuns: SEQUENCES, seed: SEED }, ({ made }) => {
    for (const move of made) names.add(move.split(/[:@]/)[0])
    count += made.length
  })
  expect([...names].sort()).toEqual(Object.keys(KINDS.gateway.moves).sort())
  console.log(`${count} moves`)
})
