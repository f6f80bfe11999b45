/** Why a step failed, in DSH's codes. DSH hides the message of `AUTH`, so a login problem has a code of its own. */
import { type Text, inEnglish, say } from '../messages/text.ts'

const RETRIED = ['EMPTY_RESPONSE', 'RATE_LIMIT', 'SERVER', 'TIMEOUT', 'TRANSPORT'] as const

type RetriedCode = (typeof RETRIED)[number]

type FinalCode =
  | 'ABORTED'
  | 'ACCOUNT_UNAVAILABLE'
  | 'BRIDGE_UNREACHABLE'
  | 'CLI_NOT_FOUND'
  | 'CONTEXT_WINDOW_EXCEEDED'
  | 'DISK_FULL'
  | 'INTERNAL'
  | 'INVALID_CONFIG'
  | 'INVALID_REQUEST'
  | 'ISOLATION_FAILED'
  | 'LOGIN_REQUIRED'
  | 'MODEL_UNAVAILABLE'
  | 'PROVIDER_FAILED'
  | 'QUOTA'
  | 'REFUSED'
  | 'UNSUPPORTED'

export interface Failure {
  code: RetriedCode | FinalCode
  message: Text
  retryAfterMs?: number
  /** The part of the request that the agent may have choked on. */
  blames?: 'image' | 'schema' | 'reasoning'
}

/** A failure that is thrown. Its own `message` is the English. */
export class Fault extends Error {
  readonly code: Failure['code']
  readonly failure: Failure

  constructor(code: Failure['code'], message: Text, detail?: Pick<Failure, 'retryAfterMs' | 'blames'>) {
    super(inEnglish(message))
    this.code = code
    this.failure = { ...detail, code, message }
  }

  /** For a failure that a chart has reported as data, and that must be thrown. */
  static from({ code, message }: Failure): Fault {
    return new Fault(code, message)
  }
}

/** A bad value in the settings. The settings page shows `beside` next to the field that `key` names. */
export class Mistake extends Fault {
  readonly key: string
  readonly beside: Text

  constructor(key: string, message: Text, beside = message) {
    super('INVALID_CONFIG', message)
    this.key = key
    this.beside = beside
  }
}

export function isRetried({ code }: Pick<Failure, 'code'>): boolean {
  return RETRIED.some((retried) => retried === code)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

export function isDiskFull(error: unknown): boolean {
  return error instanceof Error && 'code' in error && (error.code === 'ENOSPC' || error.code === 'EDQUOT')
}

/** Anything but a `Fault` or a full disk is a bug of ours. */
export function failureOf(error: unknown): Failure {
  if (error instanceof Fault) return error.failure
  if (isDiskFull(error)) {
    const message = say`The disk of the plugin’s data folder is full (${messageOf(error)}). Free some space, or set dataDir to a folder on another disk.`
    return { code: 'DISK_FULL', message }
  }
  return {
    code: 'INTERNAL',
    message: say`dsh-llm-local-agents failed: ${messageOf(error)}. Send your message again; if it recurs, report it with "/agents trace".`,
  }
}

/** For a command's output, where an error need not be a failed step. */
export function describeError(error: unknown): Text | string {
  return error instanceof Fault || isDiskFull(error) ? failureOf(error).message : messageOf(error)
}
