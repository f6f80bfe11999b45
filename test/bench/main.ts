/** `npm run bench [-- name…]`. It never fails on a time. */
import { cpus, totalmem } from 'node:os'
import { gateway } from './gateway.ts'
import { headless } from './headless.ts'
import { interfaces } from './interfaces.ts'
import { loading } from './loading.ts'
import { kiroRounds } from './rounds.ts'
import { resumes, starts, warmTurn } from './sessions.ts'
import { streaming } from './streaming.ts'

const BENCHMARKS = { headless, gateway, kiroRounds, warmTurn, streaming, starts, resumes, loading, interfaces }

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)
const unknown = chosen.find((name) => !(name in BENCHMARKS))
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`)

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, Node ${process.versions.node}`,
)
console.log('kiro-cli and the language model are simulated. Times are median / p95.\n')
console.log('| What | The plugin | Baseline | Ratio |\n|---|---|---|---|')
for (const name of chosen) await BENCHMARKS[name]()
