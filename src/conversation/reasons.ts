/** Why an agent was rebuilt, in a user's words. Each follows "because". */
import type { RebuildReason } from './plan.ts'

/** `backend`: the chat was last on another one. */
export type ReplayReason = RebuildReason | 'backend'

const REASONS: Record<ReplayReason, string> = {
  first: 'no agent was running',
  backend: 'the chat came from another backend',
  idle: 'the agent had been idle',
  died: 'the agent died',
  failed: 'a step failed',
  stopped: 'a reply was stopped',
  truncated: 'a reply was cut off',
  undelivered: 'a tool result did not reach the agent',
  compacted: 'the agent compacted',
  'late-output': 'the agent wrote after its turn',
  settings: 'the settings changed',
  model: 'the model changed',
  effort: 'the effort changed',
  system: 'the system prompt or folder changed',
  tools: 'the tools changed',
  history: 'the history was compacted or edited',
}

export const reasonInWords = (reason: string): string => new Map(Object.entries(REASONS)).get(reason) ?? reason
