import type { BackendDefinition } from '../backends/definition.ts'
import type { Runtime } from '../runtime/runtime.ts'

/** The plugin as it stands in one DSH, for `/agents` and the settings card. */
export interface Installation {
  backends: readonly BackendDefinition[]
  /** Why a provider could not be registered. */
  conflicts: ReadonlyMap<BackendDefinition, string>
  /** Loads it, the first time. */
  runtime(): Promise<Runtime>
}
