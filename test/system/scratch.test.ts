import { spawn } from 'node:child_process'
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { Scope } from '../../src/system/scope.ts'
import { makeScratch, reap } from '../../src/system/scratch.ts'
import { launch } from '../support/dsh.ts'
import { scratchFolder } from '../support/paths.ts'
import { until } from '../support/world.ts'

const twoDaysAgo = new Date(Date.now() - 48 * 3_600_000)

async function dataFolder() {
  const [dataDir, scope] = [scratchFolder(), new Scope(console.warn)]
  onTestFinished(() => scope.close().then(() => rmSync(dataDir, { recursive: true })))
  const ours = makeScratch(scope, dataDir)
  const gone = launch('true', [], {})
  await gone.done
  const add = (name) => (mkdirSync(join(dataDir, 'scratch', name)), join(dataDir, 'scratch', name))
  return {
    ours,
    deadPid: gone.child.pid,
    add,
    /** A folder of another DSH on this computer, outside any container. */
    addBeside: (pid) => add(basename(ours).replace(/^\d+-\w+/, `${pid}-mfa1b2c3`)),
    left: () =>
      reap(dataDir).then(() =>
        readdirSync(join(dataDir, 'scratch'))
          .map((name) => join(dataDir, 'scratch', name))
          .sort(),
      ),
  }
}

it('reaps a dead owner’s folder, but not a stranger who has its process id, or a living owner’s', async () => {
  const { ours, deadPid, add, addBeside, left } = await dataFolder()
  const stranger = spawn('sleep', ['30'], { detached: true })
  onTestFinished(() => void stranger.kill())
  writeFileSync(join(addBeside(deadPid), `group-${stranger.pid}`), '')
  addBeside(process.pid)
  const kept = [ours, addBeside(stranger.pid), add('not-ours')]
  expect([await left(), stranger.signalCode]).toEqual([kept.sort(), null])
})

it('judges a folder of a DSH in another container by its last touch, and not by its process id', async () => {
  const { ours, deadPid, add, left } = await dataFolder()
  const kept = [ours, add(`${deadPid}-mfa1b2c3.0123abcd-abcdef`), add(`${process.pid}-mfa1b2c3.0123abcd-abcdef`)]
  utimesSync(add('1-mfa1b2c3.0123abcd-abcdef'), twoDaysAgo, twoDaysAgo)
  expect(await left()).toEqual(kept.sort())
})

it('keeps touching a folder that is in use', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  onTestFinished(() => void vi.useRealTimers())
  const { ours } = await dataFolder()
  utimesSync(ours, twoDaysAgo, twoDaysAgo)
  vi.advanceTimersByTime(600_000)
  await until(() => Date.now() - statSync(ours).mtimeMs < 60_000)
})
