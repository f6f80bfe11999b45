/** Every backend. A new one is a folder beside these, and an entry here. */
import type { BackendDefinition } from './definition.ts'
import { kiro } from './kiro/definition.ts'
import { openCode } from './opencode/definition.ts'

export const BACKENDS: readonly BackendDefinition[] = [kiro, openCode]
