/** Random sequences of moves against the gateway's three charts together. SEQUENCES and SEED choose them. */
import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it, onTestFinished, vi } from 'vitest'
import { openCode } from '../../src/backends/opencode/definition.ts'
import { Fault } from '../../src/conversation/failure.ts'
import { createAdapter } from '../../src/host/adapter.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { scratchFolder } from '../support/paths.ts'
import { checked } from '../support/settings.ts'
import { MAX_SESSIONS, Outside, Steps } from './gateway-system.ts'

const SEQUENCES = Math.ceil(Number(process.env.SEQUENCES ?? 5000) / 20)
const SEED = Number(process.env.SEED ?? 20_270_102)
const ADDRESS = 'http://127.0.0.1:1/v1'

let outside: Outside
const down = new Fault('TRANSPORT', 'It is down.')

vi.mock('../../src/backends/opencode/server/process.ts', () => ({
  createProcess: (parts) => outside.createProcess(parts),
}))
vi.mock('../../src/backends/opencode/server/http.ts', async (real) => ({
  ...(await real<object>()),
  getJson: (_process, _path, signal) => outside.list(signal, [], down),
  call: (process, _path, options) => outside.post(process, options),
}))
vi.mock('../../src/backends/opencode/models/listing/ask.ts', async (real) => ({
  ...(await real<object>()),
  probe: async () => undefined,
  askServer: (_target, signal) =>
    outside.list(signal, { kind: 'other', address: ADDRESS, models: [{ id: 'm', callsTools: true }] }, down),
}))

const pick = (items, n) => items[n % items.length]
const takeListing = (n) => outside.listings.splice(n % outside.listings.length, 1)[0]

/** All that is waiting to be done before a request is sent gets done. */
async function cooperate() {
  for (let round = 0; round < 12; round++) {
    for (const process of outside.living) process.advance()
    for (const listing of outside.listings.splice(0)) listing.answer()
    await vi.advanceTimersByTimeAsync(0)
  }
}

/** The settings page's Test, with a window that the saved settings do not have. */
async function testDraft(_steps, n, runtime) {
  const { setUp } = (await runtime.provider(openCode)).backend
  const tests = outside.tests
  const test = setUp.test({ name: 'local', isNew: false, window: String(50_000 + n) }).catch(() => {})
  tests.add(test)
  void test.then(() => tests.delete(test))
}

const MOVES: Record<string, [weight: number, play: (steps: Steps, n: number, runtime: Runtime) => unknown]> = {
  step: [5, (steps, n) => steps.begin({ sessionId: pick('abc', n) })],
  title: [1, (steps, n) => steps.begin({ sessionId: pick('abc', n), purpose: 'session-title' })],
  stop: [1, (steps, n) => pick(steps.open, n)?.chat.stop()],
  testDraft: [1, testDraft],
  changeKey: [1, (_, n) => (outside.key = `key-${n % 3}`)],
  cooperate: [3, cooperate],
  advanceStart: [3, (_, n) => pick(outside.living, n)?.advance()],
  crash: [1, (_, n) => pick(outside.living, n)?.crash()],
  answerListing: [2, (_, n) => takeListing(n)?.answer()],
  failListing: [1, (_, n) => takeListing(n)?.fail()],
  accept: [
    1,
    (_, n) => outside.openPosts.length > 0 && outside.write(pick(outside.openPosts, n), { type: 'accepted' }),
  ],
  finish: [3, (_, n) => outside.openPosts.length > 0 && outside.finish(pick(outside.openPosts, n))],
  disconnect: [1, (_, n) => pick(outside.openPosts, n)?.reply.end()],
  wait: [2, (_, n) => vi.advanceTimersByTimeAsync(pick([1, 500, 1000, 5000, 10_000, 30_000], n))],
}

/** Whatever has gone wrong, every step ends in silence, and the next one succeeds once the world is healthy. */
async function recover(steps: Steps) {
  // Each step in line may find a process that takes its request and then falls silent.
  for (let waits = 2 * steps.open.length; waits > 0 && steps.open.length > 0; waits--) {
    await vi.advanceTimersByTimeAsync(300_000)
  }
  assert.deepEqual(steps.open, [], 'no step hangs')
  await cooperate()
  // A failed listing is the answer for ten seconds, and no longer.
  await vi.advanceTimersByTimeAsync(10_000)
  const last = await steps.begin({ sessionId: 'last' })
  await cooperate()
  for (const post of outside.openPosts) outside.finish(post)
  await steps.check()
  assert.equal(last.result?.text, last.token, last.result?.failure?.message)
  assert.equal(outside.living.length, 1, 'no process of older settings is left')
}

async function play(dataDir: string, moves: [string, number][], recovers: boolean) {
  outside = new Outside()
  const providers = { local: { baseURL: ADDRESS, apiKey: '{env:KEY}' } }
  const settings = checked({ dataDir, opencode: { providers, maxSessions: MAX_SESSIONS } })
  const runtime = new Runtime({
    checked: () => settings,
    pickerChanged() {},
    env: {},
    host: { readKey: async () => outside.key, labelOf() {} },
    chatFacts: () => ({}),
  } as never)
  await runtime.provider(openCode)
  const adapter = createAdapter(openCode, async () => runtime)
  const steps = new Steps(adapter, outside)
  try {
    for (const [name, n] of moves) {
      await MOVES[name][1](steps, n, runtime)
      await steps.check()
    }
    if (recovers) await recover(steps)
  } finally {
    await runtime.close()
  }
  await steps.check()
  const left = {
    steps: [...steps.open, ...outside.tests],
    processes: outside.living,
    listings: outside.listings.filter(({ signal }) => !signal.aborted),
    timers: vi.getTimerCount(),
  }
  assert.deepEqual(left, { steps: [], processes: [], listings: [], timers: 0 }, 'an unload leaves nothing')
  return steps.all.map(({ result }) => result.code ?? 'answered')
}

it(`keeps the promises on a gateway through ${SEQUENCES} sequences`, { timeout: 0 }, async () => {
  const folder = scratchFolder()
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] })
  onTestFinished(() => (vi.useRealTimers(), rmSync(folder, { recursive: true })))
  const names = Object.entries(MOVES).flatMap(([name, [weight]]) => Array<string>(weight).fill(name))
  const moves = fc.array(fc.noBias(fc.tuple(fc.constantFrom(...names), fc.nat(11))), { maxLength: 50, size: 'max' })
  const outcomes = new Set<string>()
  let run = 0
  const property = fc.asyncProperty(moves, fc.boolean(), async (sequence, recovers) => {
    vi.clearAllTimers()
    for (const outcome of await play(join(folder, String(run++)), sequence, recovers)) outcomes.add(outcome)
  })
  await fc.assert(property, { numRuns: SEQUENCES, seed: SEED })
  expect([...outcomes].sort()).toEqual(['ABORTED', 'TIMEOUT', 'TRANSPORT', 'answered'])
})
