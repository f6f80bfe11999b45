/** One step, as every backend takes it: a normalised request in, and the reply out to a sink. */
import type { Failure } from './failure.ts'
import type { Call, Message } from './message.ts'

export interface Tool {
  name: string
  description: string
  parameters: Record<string, unknown>
}

export interface StepRequest {
  /** Absent for a request that belongs to no chat. */
  sessionId?: string | undefined
  /** Set on a side request, such as `session-title` or `compaction`. */
  purpose?: string | undefined
  model: string
  effort?: string | undefined
  system: string
  tools: readonly Tool[]
  messages: readonly Message[]
  temperature?: number | undefined
  stop?: readonly string[] | undefined
  maxTokens?: number | undefined
}

export interface Output {
  kind: 'text' | 'reasoning'
  text: string
}

/** Input, cache read and cache write are disjoint. Reasoning is part of the output. */
export interface Usage {
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
  reasoningTokens?: number
}

export const promptTokensOf = ({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number =>
  inputTokens + cacheReadTokens + cacheWriteTokens

export interface StepEnd {
  reason: 'stop' | 'tool-calls' | 'max-tokens'
  /** Calls reach DSH only here, so a step that fails or is stopped has offered none. */
  calls: readonly Call[]
  usage: Usage
  /** Plain JSON that DSH stores with the reply, and gives back with it. */
  replayState?: object | undefined
}

/** The first `finish` or `fail` ends the step. Whatever follows is ignored. */
export interface StepSink {
  readonly ended: boolean
  write(output: Output): void
  finish(end: StepEnd): void
  /** `usage` is what the failed request cost, if that is known. */
  fail(failure: Failure, usage?: Usage): void
}
