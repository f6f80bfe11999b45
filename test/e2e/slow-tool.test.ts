import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { EVERY_TARGET } from '../support/stage.ts'
import { bash, inRealDsh } from './support.ts'

it.runIf(process.env.SLOW).each(EVERY_TARGET)(
  'runs a tool of 130 real seconds once on %s, and the model gets its result',
  { timeout: 240_000 },
  async (name) => {
    const { dsh, model, project } = await inRealDsh(name, 'headless')
    const slow = bash('echo ran >> log; sleep 130; echo $((6 * 7))-done', { timeoutMs: 200_000 })
    model.otherwise = ({ text }) => (text.includes('42-done') ? { text: 'Got it.' } : { calls: [slow] })
    expect(await dsh.task('Go')).toMatchObject({ code: 0, stdout: 'Got it.\n' })
    expect(readFileSync(join(project, 'log'), 'utf8')).toBe('ran\n')
  },
)

it.runIf(process.env.SLOW)(
  'waits on OpenCode for a first byte that takes 330 real seconds',
  { timeout: 420_000 },
  async () => {
    const { dsh, model } = await inRealDsh('OpenCode', 'headless', { opencode: { requestTimeoutMs: 400_000 } })
    model.will(() => sleep(330_000, { text: 'At last.' }))
    expect([await dsh.task('Go'), model.asked.length]).toMatchObject([{ code: 0, stdout: 'At last.\n' }, 1])
  },
)
