/** The one interface between a backend and the rest of the plugin. */
import type { Tap } from '../actors/agent/acp-connection.ts'
import type { Driver } from '../actors/agent/driver.ts'
import type { Settings } from '../config/schema.ts'
import type { Scope } from '../system/scope.ts'
import type { Model } from './catalog.ts'

export interface Environment {
  /** Ends with the plugin. */
  scope: Scope
  /** Read at each use, so that a change needs no restart. */
  settings: () => Settings
  env: NodeJS.ProcessEnv
  tap?: Tap
}

/** A line of the doctor's report. It throws, with the fix, if the check fails. */
export interface Check {
  name: string
  run(): Promise<string>
}

export interface Backend extends Driver {
  /** Whether a session started for one launch key makes the start of another faster. */
  sharesProcess: boolean
  /** False while the user has given it nothing to work with. */
  isConfigured(): boolean
  /** Changes when a running agent no longer matches the settings. */
  setup(): string
  /** The models to offer. `fresh` bypasses the cache and its fallbacks. */
  models(fresh?: boolean): Promise<Model[]>
  /** Throws if the model may not be used. */
  model(id: string): Promise<Model & { listed: boolean }>
  /** Checks on the program and its login, in order. */
  checks(): Check[]
}
