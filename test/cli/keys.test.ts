import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { readKey } from '../../src/cli/keys.ts'
import { scratchFolder } from '../support/paths.ts'

it.each(['MY_KEY: stored', '{ version: 1, refs: { MY_KEY: stored } }'])('finds a key in the store %s', (store) => {
  const home = scratchFolder()
  onTestFinished(() => rmSync(home, { recursive: true }))
  writeFileSync(join(home, '.credentials.yaml'), store)
  expect([readKey(home, 'MY_KEY'), readKey(home, 'MY_OTHER_KEY')]).toEqual(['stored', undefined])
})
