/** OpenCode's errors, and those of the providers behind it, in DSH's codes. */
import { type Failure, Fault } from '../../conversation/failure.ts'
import type { Exit } from '../../system/child.ts'
import { withoutKeys } from '../../system/secrets.ts'
import { excerpt } from '../error-table.ts'
import { classify } from './request/classify.ts'
import { damagedLogin, loginDatabase, wasDamaged } from './login/database.ts'
import type { OpenCodeEnvironment } from './config/options.ts'
import { ownOpenCodeHint } from './config/own-opencode.ts'
import type { Failed } from './plugin/protocol.ts'
import type { Program } from './server/program.ts'
import { readProviderError } from './request/provider-error.ts'
import { VERSION } from './server/release.ts'

/** The ways to give OpenCode a provider or a key, on this computer. */
export function adviceFor({ env, settings, options }: OpenCodeEnvironment): string {
  if (options().useOwnSetup) return 'Set the provider up in your own OpenCode, or under opencode.providers.'
  if (wasDamaged(loginDatabase(settings()))) return damagedLogin(settings())
  return `Give a provider or its key under opencode.providers, or run "dsh-llm-local-agents opencode login".${ownOpenCodeHint(env, false)}`
}

export interface Secrets {
  known: string[]
  /** A login's key is never read, so it cannot be struck from a message. */
  hasLogin: boolean
  /** What to do about a refused key. */
  advice: string
}

/** `written` is the text of the conversation's messages, which must not decide the failure's code. */
export function explainFailure(
  event: Failed,
  { known, hasLogin, advice }: Secrets,
  written: readonly string[],
): Failure {
  const error = readProviderError(event, written)
  const { status, retryAfterMs } = error
  const failure = classify(error, event.error.type)
  // A server that refuses a key often quotes it.
  const mayHoldKey = status === 401 || (status === 403 && hasLogin)
  const said = mayHoldKey ? `HTTP ${status}` : excerpt(withoutKeys(event.error.message, known))
  return {
    ...failure,
    message: `${failure.message} (${said})${failure.code === 'LOGIN_REQUIRED' ? ` ${advice}` : ''}`,
    ...(retryAfterMs && retryAfterMs > 0 && { retryAfterMs: Math.ceil(retryAfterMs) }),
  }
}

export function explainExit({ status, stderr }: Exit, secrets: string[]): Fault {
  const said = excerpt(withoutKeys(stderr, secrets))
  return new Fault('TRANSPORT', `OpenCode ended unexpectedly (${status}). ${said}`.trim())
}

export function isolationFault(finding: string, program: Program | undefined): Fault {
  const fix =
    program?.source === 'settings'
      ? `Install OpenCode ${VERSION} ("npm install -g @opencode/cli@${VERSION}") and point opencode.opencodePath at it, or empty that setting to have it downloaded.`
      : program?.source === 'own'
        ? `Upgrade your OpenCode to ${VERSION} or later, or turn off opencode.useOwnSetup.`
        : 'Report this with the output of "/agents doctor".'
  return new Fault(
    'ISOLATION_FAILED',
    `OpenCode ${program?.version} was stopped, because only DSH may run tools and ${finding}. ${fix}`,
  )
}
