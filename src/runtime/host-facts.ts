/** What the runtime knows of the DSH that it works for, from inside it or from the command line. */
import type { Label } from '../inspector/feed.ts'
import type { Reader } from '../messages/reader.ts'

export interface HostFacts {
  profile: string | undefined
  /** Who reads what a chat or a command says. */
  reader(): Reader
  /** DSH's own, or `unknown`. */
  version(): string
  /** A variable as DSH resolves it: from the environment, its credential store or a `.env` file. */
  readKey(name: string): Promise<string | undefined>
  /** The settings file, on a DSH that has one. */
  settingsFile(): string | undefined
  /** For the inspector, if DSH has such a chat. */
  labelOf(sessionId: string): Label | undefined
  /** Whether it is 0.1.7 or later. */
  reservesCompactionHeadroom(): boolean
  /** Each `<provider>/<model>` that its config has a compaction policy for. */
  compactionPolicies(): string[]
}

/** Finds them at any depth, since a preset holds rows of its own. */
export function policiesIn(config: unknown): string[] {
  if (typeof config !== 'object' || config === null) return []
  if ('headroomTokens' in config && 'provider' in config && 'model' in config) {
    return [`${String(config.provider)}/${String(config.model)}`]
  }
  return Object.values(config).flatMap(policiesIn)
}
