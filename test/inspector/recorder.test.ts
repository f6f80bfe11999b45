import { readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { createActor } from 'xstate'
import { poolMachine } from '../../machines/pool.ts'
import { MAX_TRACES, RING_SIZE, Recorder } from '../../src/inspector/recorder.ts'
import { Ring } from '../../src/inspector/ring.ts'
import { loadTrace, saveFailure, saveTrace } from '../../src/inspector/trace.ts'
import { Log } from '../../src/system/log.ts'
import { scratchFolder } from '../support/paths.ts'

it('bounds each ring and their number, dropping finished sessions first', () => {
  const recorder = new Recorder()
  const start = (name) => createActor(poolMachine, { inspect: recorder.watch(name, 'p', 'pool') }).start()
  const busy = start('busy')
  for (let n = 0; n < 2 * RING_SIZE; n++) busy.send({ type: 'host.asked', id: 'a', use: 'busy', maxSessions: 1 })
  for (let n = 0; n < 2 * MAX_TRACES; n++) start(`brief-${n}`).stop()
  expect(recorder.traces()).toHaveLength(MAX_TRACES + 2)
  expect(recorder.traceOf('busy').entries.map(({ event }) => event)).toEqual([
    'gap',
    'continued',
    ...Array(RING_SIZE).fill('host.asked'),
  ])
})

it('keeps rebuilds and failures when it drops entries, and says how many went between them', () => {
  const ring = new Ring(2)
  const entry = (event, actor = 'host', detail = {}) => ({ at: 0, actor, event, detail })
  const rebuild = entry('started', 'rebuild', { reason: 'model' })
  const [plain, stop, failure] = [
    entry('x'),
    ...['ABORTED', 'SERVER'].map((code) => entry('step.fail', 'host', { code })),
  ]
  for (const each of [plain, rebuild, plain, stop, failure, plain, plain, plain]) ring.push(each)
  const gap = (events) => entry('gap', 'record', { events })
  expect(ring.entries()).toEqual([gap(1), rebuild, gap(2), failure, gap(1), plain, plain])
  for (let n = 0; n < 1000; n++) ring.push(failure)
  expect(ring.entries().length).toBeLessThan(110)
})

it('bounds the saved traces and the log, and keeps them inside the data folder', () => {
  const dataDir = scratchFolder()
  onTestFinished(() => rmSync(dataDir, { recursive: true }))
  const trace = (n) => ({ format: 1 as const, session: `../../${n}`, provider: 'p', entries: [] })
  expect(loadTrace(saveTrace(dataDir, trace(0)))).toEqual(trace(0))
  for (let n = 0; n < 30; n++) saveFailure(dataDir, trace(n))
  expect(readdirSync(join(dataDir, 'traces'))).toHaveLength(21)

  const log = new Log(() => dataDir)
  for (let n = 0; n < 1000; n++) log.write('x'.repeat(5000))
  expect(readdirSync(dataDir).sort()).toEqual(['plugin.log', 'plugin.log.1', 'traces'])
  expect(statSync(log.file).size).toBeLessThan(260 * 1024)
})
