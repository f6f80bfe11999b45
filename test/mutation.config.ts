import { defineConfig } from 'vitest/config'

/** The quick, exact tests. The charts are built at import, so most mutants run all of them. */
export default defineConfig({
  test: {
    include: [
      'test/machines/*.test.ts',
      'test/conversation/*.test.ts',
      'test/backends/stored-list.test.ts',
      'test/backends/opencode/{allowlist,classify,errors,join,prices}.test.ts',
    ],
    isolate: false,
  },
})
