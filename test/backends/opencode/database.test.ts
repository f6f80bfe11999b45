import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it, onTestFinished } from 'vitest'
import { compact } from '../../../src/backends/opencode/login/database.ts'
import { scratchFolder } from '../../support/paths.ts'

it('compacts a login that another process holds for a while, and leaves DSH’s thread free meanwhile', async () => {
  const folder = scratchFolder()
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const file = join(folder, 'login.db')
  const holder = new DatabaseSync(file)
  holder.exec(
    `PRAGMA secure_delete = 0; CREATE TABLE t (v); INSERT INTO t VALUES ('canary'); DELETE FROM t; BEGIN EXCLUSIVE`,
  )
  expect(readFileSync(file, 'latin1')).toContain('canary')
  // If compacting blocked this thread, the lock would never be released.
  await Promise.all([compact(file), sleep(300).then(() => holder.close())])
  expect(readFileSync(file, 'latin1')).not.toContain('canary')
})
