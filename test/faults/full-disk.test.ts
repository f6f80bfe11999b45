/** The disk is simulated: a write makes its file and then fails, as it does on a full one. */
import { globSync } from 'node:fs'
import { expect, it, vi } from 'vitest'
import { EVERY_TARGET } from '../support/stage.ts'
import { enter, until } from '../support/world.ts'

const disk = vi.hoisted(() => ({ fullAt: undefined }))

vi.mock('node:fs', async (original) => {
  const fs: any = await original()
  const failing =
    (name, target) =>
    (...args) => {
      if (!disk.fullAt || !String(args[target]).startsWith(disk.fullAt)) return fs[name](...args)
      fs.writeFileSync(args[target], '')
      throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' })
    }
  return { ...fs, writeFileSync: failing('writeFileSync', 0), copyFileSync: failing('copyFileSync', 1) }
})

it.each(EVERY_TARGET)('names a full disk on %s, leaves no half-written file, and recovers', async (name) => {
  const { chat, dataDir, host } = await enter(name)
  disk.fullAt = dataDir
  const session = chat().say('Go')
  expect((await session.step()).failure).toMatchObject({
    code: 'DISK_FULL',
    message: expect.stringContaining('Free some space'),
  })
  expect((await host.command('trace', session.options.sessionId)).text).toContain('Free some space')
  expect(globSync(`${dataDir}/**/*.tmp`)).toEqual([])

  disk.fullAt = undefined
  // A failed fetch of the model list is remembered for 10 s.
  await until(async () => (await session.step()).kind === 'stop')
})
