import type { BackendDefinition } from '../backends/definition.ts'
import type { Change } from '../config/change.ts'
import type { Runtime } from './runtime.ts'

/** The plugin as it stands in one DSH, for `/agents` and the settings page. */
export interface LoadedPlugin {
  backends: readonly BackendDefinition[]
  /** Why a provider could not be registered. */
  conflicts: ReadonlyMap<BackendDefinition, string>
  /** Loads it, the first time. */
  runtime(): Promise<Runtime>
  save(change: Change): Promise<void>
}
