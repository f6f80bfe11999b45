import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/replay/main.ts'],
    setupFiles: ['test/support/quiet.ts'],
    testTimeout: 120_000,
    reporters: [{}],
  },
})
