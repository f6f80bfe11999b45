/** A failed request as DSH is told of it: our verdict, then the provider's own words with any key redacted. */
import type { Failure } from '../../../conversation/failure.ts'
import { type Words, say, sentences } from '../../../messages/text.ts'
import { withoutKeys } from '../../../system/secrets.ts'
import { excerpt } from '../../error-table.ts'
import type { Failed } from '../plugin/protocol.ts'
import { classify } from './classify.ts'
import { readProviderError } from './provider-error.ts'

export interface Secrets {
  known: readonly string[]
  /** A login's key is never read, so it cannot be redacted from a message. */
  hasLogin: boolean
  /** What to do about a refused key. */
  advice: Words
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
    message: sentences(say`${failure.message} (${said})`, failure.code === 'LOGIN_REQUIRED' && advice),
    ...(retryAfterMs && retryAfterMs > 0 && { retryAfterMs: Math.ceil(retryAfterMs) }),
  }
}
