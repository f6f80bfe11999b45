/** The planner: given what the agent has seen and what DSH now sends, continue, resume or rebuild, and why. */
import { isDeepStrictEqual } from 'node:util'
import { resumePointOf } from './checkpoint.ts'
import { type Call, type Message, type Result, charactersOf, imagesOf } from './message.ts'
import type { LaunchKey, Request } from './request.ts'

/** Why an agent session can no longer be trusted to match DSH's history. */
export type Staleness =
  'died' | 'failed' | 'stopped' | 'truncated' | 'undelivered' | 'compacted' | 'late-output' | 'idle'

export type RebuildReason = Staleness | 'first' | 'settings' | 'model' | 'effort' | 'system' | 'tools' | 'history'

/** What one tool result of this agent can carry. */
export interface Capacity {
  characters: number
  images: boolean
}

/** What a started agent says of itself. */
export interface Traits {
  capacity: Capacity
  /** Whether it says when a turn's output is over, so that none can trail its response. */
  marksTurnEnd: boolean
  /** Whether its session can be loaded into another process. */
  keepsTranscript: boolean
  /** The checkpoint that it was loaded at, if it was. */
  loaded: string | undefined
}

/** What an agent session was built with, and the history that it holds. */
export interface Ledger {
  key: LaunchKey
  traits: Traits
  /** Why it was started. */
  reason: RebuildReason
  /** Empty until its first step has ended, even if it was loaded. */
  messages: readonly Message[]
}

export interface Prompt {
  messages: readonly Message[]
  /** Calls whose results come in this prompt, because they could not come as tool results. */
  interrupted: readonly Call[]
}

/** A result, and the messages that ride behind it. */
export interface Answer {
  result: Result
  followUps: readonly Message[]
}

export type Plan =
  | { kind: 'prompt'; prompt: Prompt }
  | { kind: 'resume'; answers: Answer[] }
  | { kind: 'retune' | 'rebuild'; reason: RebuildReason }

export interface Situation {
  ledger: Ledger | undefined
  stale: RebuildReason | undefined
  /** Whether a turn is under way, holding the last reply's calls open. */
  parked: boolean
}

/** Room for the tags around one follow-up. */
const FRAMING_CHARACTERS = 200

export function plan({ ledger, stale, parked }: Situation, request: Request): Plan {
  if (stale || !ledger) return { kind: 'rebuild', reason: stale ?? 'first' }

  const reason = keyChange(ledger.key, request.key)
  const seen = historyOf(ledger, request)
  const prompt = seen && continuation(seen, request.messages)
  if (reason) {
    // An empty agent would be retuned only to be given a replay, where a new one can load the chat.
    const keeps = prompt && !parked && retunable(ledger.key, request) && (seen.length > 0 || !resumePointOf(request))
    return { kind: keeps ? 'retune' : 'rebuild', reason }
  }
  if (!prompt) return { kind: 'rebuild', reason: 'history' }

  const answers = answersIn(prompt.messages)
  if (parked && answers.every((answer) => fits(answer, ledger.traits.capacity))) return { kind: 'resume', answers }
  return { kind: 'prompt', prompt }
}

/** What a loaded agent holds is known only from a request that has its checkpoint. */
function historyOf({ traits, messages }: Ledger, request: Request): readonly Message[] | undefined {
  if (messages.length > 0 || traits.loaded === undefined) return messages
  const point = resumePointOf(request)
  return point?.checkpoint === traits.loaded ? point.messages : undefined
}

export function keyChange(old: LaunchKey, next: LaunchKey): RebuildReason | undefined {
  if (old.setup !== next.setup) return 'settings'
  if (old.model !== next.model) return 'model'
  if (old.effort !== next.effort) return 'effort'
  if (old.system !== next.system || old.cwd !== next.cwd) return 'system'
  return isDeepStrictEqual(old.tools, next.tools) ? undefined : 'tools'
}

/** What is new in `history`, if it merely extends `seen` with input and with one result for each open call. */
export function continuation(seen: readonly Message[], history: readonly Message[]): Prompt | undefined {
  const last = seen.at(-1)
  if (!last) return { messages: history, interrupted: [] }
  // Identity first, then content: pruning keeps a message's id, and a restart keeps nothing but content.
  if (!seen.every((message, at) => message === history[at] || isSameToAgent(message, history[at]))) return undefined

  const messages = history.slice(seen.length)
  const open = last.role === 'assistant' ? last.calls : []
  const answered = new Set(messages.slice(0, open.length).map((message) => message.role === 'tool' && message.callId))
  const follows =
    messages.length > 0 &&
    open.every((call) => answered.has(call.id)) &&
    messages.slice(open.length).every((message) => message.role === 'user')
  return follows ? { messages, interrupted: open } : undefined
}

function isSameToAgent(seen: Message, sent: Message | undefined): boolean {
  if (seen.role !== 'assistant' || sent?.role !== 'assistant') return isDeepStrictEqual(seen, sent)
  return seen.text === sent.text && isDeepStrictEqual(seen.calls, sent.calls)
}

/** No agent can unset an effort, so going back to the default takes a new session. */
function retunable(old: LaunchKey, { key, listed }: Request): boolean {
  const explicit = key.effort !== undefined || old.effort === undefined
  const retuned = { ...old, model: key.model, effort: key.effort }
  return listed && explicit && old.seesImages === key.seesImages && !keyChange(retuned, key)
}

function answersIn(messages: readonly Message[]): Answer[] {
  const results = messages.filter((message) => message.role === 'tool')
  return results.map((result) => ({
    result,
    followUps: result === results.at(-1) ? messages.slice(results.length) : [],
  }))
}

function fits({ result, followUps }: Answer, capacity: Capacity): boolean {
  const characters = followUps.reduce(
    (sum, each) => sum + charactersOf(each) + FRAMING_CHARACTERS,
    charactersOf(result),
  )
  const hasImage = [result, ...followUps].some((message) => imagesOf(message).length > 0)
  // An agent keeps only the text of a failed call.
  return characters <= capacity.characters && (!hasImage || (capacity.images && !result.isError))
}
