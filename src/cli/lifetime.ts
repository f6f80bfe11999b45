import { TEST_IMAGE } from '../doctor/test-material.ts'
import { Runtime, type RuntimeParts } from '../runtime/runtime.ts'

/** Gives a command its own runtime, and leaves nothing running, even on Ctrl-C. */
export async function withRuntime<Value>(
  parts: Pick<RuntimeParts, 'checked' | 'host' | 'record'>,
  use: (runtime: Runtime) => Promise<Value>,
): Promise<Value> {
  const runtime = new Runtime({
    ...parts,
    env: process.env,
    chatFacts: () => ({ cwd: process.cwd(), isSubagent: false, isAtRest: false }),
    pickerChanged: () => {},
    readImage: async () => TEST_IMAGE,
  })
  const interrupt = (): void => void runtime.close().then(() => process.exit(130))
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt)
  try {
    return await use(runtime)
  } finally {
    await runtime.close()
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}
