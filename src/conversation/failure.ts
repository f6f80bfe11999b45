/** Why a step failed, in DSH's codes. DSH hides the message of `AUTH`, so a login problem has a code of its own. */

type RetriedCode = 'EMPTY_RESPONSE' | 'RATE_LIMIT' | 'SERVER' | 'TIMEOUT' | 'TRANSPORT'

type FinalCode =
  | 'ABORTED'
  | 'BRIDGE_UNREACHABLE'
  | 'CLI_NOT_FOUND'
  | 'CONTEXT_WINDOW_EXCEEDED'
  | 'INTERNAL'
  | 'INVALID_CONFIG'
  | 'INVALID_REQUEST'
  | 'ISOLATION_FAILED'
  | 'LOGIN_REQUIRED'
  | 'MODEL_UNAVAILABLE'
  | 'QUOTA'
  | 'REFUSED'
  | 'UNSUPPORTED'

export interface Failure {
  code: RetriedCode | FinalCode
  message: string
  retryAfterMs?: number
  /** The part of the request that the agent may have choked on. */
  blames?: 'image' | 'schema'
}

/** DSH keeps a thrown error's code only when the error has both `code` and `failure` of its own. */
export class Fault extends Error {
  readonly code: Failure['code']
  readonly failure: Failure

  constructor(code: Failure['code'], message: string, detail?: Pick<Failure, 'retryAfterMs' | 'blames'>) {
    super(message)
    this.code = code
    this.failure = { ...detail, code, message }
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Anything but a `Fault` is a bug of ours. */
export function failureOf(error: unknown): Failure {
  if (error instanceof Fault) return error.failure
  return {
    code: 'INTERNAL',
    message: `dsh-llm-local-agents failed: ${messageOf(error)}. Send your message again; if it recurs, report it with "/agents trace".`,
  }
}
