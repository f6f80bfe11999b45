import { defineConfig } from 'vitest/config'
import all from './vitest.config.ts'

/** The machines, their models and the pure code: no process, socket or build. */
export default defineConfig({
  test: {
    ...all.test,
    include: [
      'test/{machines,model,replay,conversation,config,messages,visualizations}/*.test.ts',
      'test/**/{allowlist,classify,errors,join,prices,stored-list,repair,normalise,call-outcomes,lines}.test.ts',
    ],
  },
})
