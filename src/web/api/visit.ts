import type { Reader } from '../../messages/reader.ts'
import type { LoadedPlugin } from '../../runtime/loaded-plugin.ts'
import type { Runtime } from '../../runtime/runtime.ts'

/** What one call from the page is answered with. */
export interface Visit {
  plugin: LoadedPlugin
  runtime: Runtime
  reader: Reader
}
