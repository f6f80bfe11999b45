import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, it } from 'vitest'
import { ROOT } from './support/paths.ts'

// No test runs these, and the type checker does not read them.
it.each(['visualizations/generate.ts', 'test/bench/main.ts', 'test/demo/main.ts'])(
  '%s imports only names that exist',
  async (file) => {
    const { errors } = await build({
      entryPoints: [join(ROOT, file)],
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      write: false,
      logLevel: 'silent',
    }).catch((failure) => failure)
    expect(errors.map(({ text }) => text)).toEqual([])
  },
)
