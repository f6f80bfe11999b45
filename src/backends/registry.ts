/** Every backend. Its code is loaded when DSH first needs it, not while DSH boots. */
import type { Settings } from '../config/schema.ts'
import type { Backend, Environment } from './backend.ts'

export interface BackendDefinition {
  /** DSH's provider id. */
  provider: string
  name: string
  /** Its section of the settings. */
  section: { [Name in keyof Settings]: Settings[Name] extends { maxSessions: number } ? Name : never }[keyof Settings]
  load(): Promise<{ createBackend: (environment: Environment) => Backend }>
}

export const BACKENDS: readonly BackendDefinition[] = [
  { provider: 'kiro', name: 'Kiro CLI', section: 'kiro', load: () => import('./kiro/index.ts') },
  { provider: 'opencode-cli', name: 'OpenCode CLI', section: 'opencode', load: () => import('./opencode/index.ts') },
]
