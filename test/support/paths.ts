import { mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { releaseFor, thisHardware } from '../../src/backends/opencode/server/release.ts'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const CACHE = join(ROOT, '.cache')
export const HOST_MODULES = join(ROOT, 'test/support/dsh-host/node_modules')
export const CLI = join(ROOT, 'dist/cli.js')
export const TARBALL = join(CACHE, 'plugin.tgz')

export const RELEASE = releaseFor(await thisHardware())
export const OPENCODE = join(
  HOST_MODULES,
  `@opencode/cli-${RELEASE.build}/bin/opencode${process.platform === 'win32' ? '.exe' : ''}`,
)

export const scratchFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'agents-')))
