/** A step as an agent takes it, and the launch key that an agent session is built with. */
import type { Message } from './message.ts'
import type { Tool } from './step.ts'

/** The part of the launch key that a running agent can change in place. */
export interface Tuning {
  model: string
  effort: string | undefined
}

export interface LaunchKey extends Tuning {
  system: string
  tools: readonly Tool[]
  cwd: string
  seesImages: boolean
  /** A digest of the settings that the backend starts its program with. */
  setup: string
}

export interface Limits {
  settleMs: number
  parkTimeoutMs: number
  idleTimeoutMs: number
  requestTimeoutMs: number
}

export interface Request {
  key: LaunchKey
  messages: readonly Message[]
  /** Whether the catalog has the model. Agents accept an unknown id in silence, so only a listed one is retuned to. */
  listed: boolean
  limits: Limits
  /** Whether an agent may be started ahead of the next step. */
  prewarm: boolean
}
