import { relative } from 'node:path'
import { expect, it } from 'vitest'
import { launch } from '../support/dsh.ts'
import { CLI } from '../support/paths.ts'
import { inRealDsh } from './support.ts'

it('installs with a relative DSH_HOME', async () => {
  const { dsh, root } = await inRealDsh('Kiro V3', undefined)
  const env = { ...dsh.env, DSH_HOME: relative(root, dsh.home) }
  expect(await launch(process.execPath, [CLI, 'install'], { env, cwd: root }).done).toMatchObject({ code: 0 })
})
