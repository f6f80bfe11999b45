import type { BackendDefinition } from '../backends/definition.ts'
import type { Change } from '../config/change.ts'
import type { Language } from '../messages/reader.ts'
import type { Text } from '../messages/text.ts'
import type { Runtime } from './runtime.ts'

/** The plugin as it stands in one DSH, for `/agents` and the settings page. */
export interface LoadedPlugin {
  backends: readonly BackendDefinition[]
  /** Why a provider could not be registered. */
  conflicts: ReadonlyMap<BackendDefinition, Text>
  /** Loads it, the first time. */
  runtime(): Promise<Runtime>
  /** The language that DSH's page is shown in. */
  notePageLanguage(language: Language): void
  /** The provider that a chat uses, if DSH has the chat open. */
  providerOf(sessionId: string): string | undefined
  save(change: Change): Promise<void>
}
