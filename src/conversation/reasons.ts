/** Why an agent was rebuilt, in a user's words. Each follows "because". */
import { type Text, type Words, say } from '../messages/text.ts'
import type { RebuildReason } from './plan.ts'

/** `backend`: the chat was last on another one. */
export type ReplayReason = RebuildReason | 'backend'

const REASONS: Record<ReplayReason, Text> = {
  first: say`no agent was running`,
  backend: say`the chat came from another backend`,
  idle: say`the agent had been idle`,
  died: say`the agent died`,
  failed: say`a step failed`,
  stopped: say`a reply was stopped`,
  truncated: say`a reply was cut off`,
  undelivered: say`a tool result did not reach the agent`,
  compacted: say`the agent compacted`,
  'late-output': say`the agent wrote after its turn`,
  settings: say`the settings changed`,
  model: say`the model changed`,
  effort: say`the effort changed`,
  system: say`the system prompt or folder changed`,
  tools: say`the tools changed`,
  history: say`the history was compacted or edited`,
}

export const reasonInWords = (reason: string): Words => new Map(Object.entries(REASONS)).get(reason) ?? reason
