import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    setupFiles: ['test/support/quiet.ts'],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 3,
    execArgv: ['--expose-gc'],
  },
})
