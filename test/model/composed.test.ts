/** Random sequences of moves against the composed system. SEQUENCES and SEED choose them; REPLAY runs one. */
import fc from 'fast-check'
import { afterEach, expect, it, vi } from 'vitest'
import { MOVES, recover } from './moves.ts'
import { System } from './system.ts'

const disk = vi.hoisted(() => new Map())

vi.mock('../../src/system/files.ts', () => ({
  readJson: (file) => disk.get(file),
  writeJson: (file, value) => disk.set(file, value),
}))
vi.mock('../../src/inspector/trace.ts', () => ({ saveTrace() {} }))
vi.mock('../../src/system/log.ts', () => ({
  Log: class {
    write() {}
    bug = (error) => console.warn(error)
  },
}))

afterEach(() => vi.unstubAllGlobals())

const SEQUENCES = Number(process.env.SEQUENCES ?? 5000)
const SEED = Number(process.env.SEED ?? 20_261_231)

const made = new Map<string, number>()

/** Written as `name:seat:n`, which is also how it prints. */
function command(spec: string): fc.AsyncCommand<System, System> {
  const [name, seat = 'a', n = '5'] = spec.split(':')
  const [, when, act] = MOVES[name]
  const sceneIn = (system: System) => {
    const chosen = system.seats.find(({ options }) => options.sessionId === seat)
    return { system, seat: chosen, agent: system.agentOf(chosen), n: Number(n) }
  }
  return {
    check: (system: System) => !system.unloaded && Boolean(when(sceneIn(system))),
    async run(system) {
      made.set(name, (made.get(name) ?? 0) + 1)
      await act(sceneIn(system))
      await system.check()
    },
    toString: () => spec,
  }
}

async function play(commands: Iterable<fc.AsyncCommand<System, System>>) {
  const system = new System()
  disk.clear()
  vi.stubGlobal('setTimeout', system.clock.setTimeout)
  vi.stubGlobal('clearTimeout', system.clock.clearTimeout)
  await fc.asyncModelRun(() => ({ model: system, real: system }), commands)
  if (system.unloaded) return
  await recover(system, system.seats[0])
  await system.unload()
}

const replay = (sequence: string) => play(sequence.split(',').map(command))

const specs = Object.entries(MOVES).flatMap(([name, [weight]]) => Array<string>(weight).fill(name))
const anyCommand = fc
  .noBias(fc.tuple(fc.constantFrom(...specs), fc.constantFrom('a', 'a', 'a', 'b'), fc.nat(11)))
  .map((parts) => command(parts.join(':')))

it.runIf(process.env.REPLAY)('replays a sequence', () => replay(process.env.REPLAY))

it.skipIf(process.env.REPLAY)(`keeps the promises through ${SEQUENCES} sequences`, { timeout: 0 }, async () => {
  const sequences = fc.commands([anyCommand], { maxCommands: 90, size: 'max', disableReplayLog: true })
  const { failed, counterexample, errorInstance } = await fc.check(fc.asyncProperty(sequences, play), {
    numRuns: SEQUENCES,
    seed: SEED,
  })
  if (failed) {
    throw new Error(`Replay with: REPLAY=${fc.stringify(counterexample[0])} npm test -- composed`, {
      cause: errorInstance,
    })
  }
  expect([...made.keys()].sort()).toEqual(Object.keys(MOVES).sort())
  console.log(`${[...made.values()].reduce((sum, count) => sum + count)} moves`)
})
