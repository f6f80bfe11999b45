/** The page's calls about logins. */
import type { Accounts, ProviderSettings } from '../../backends/backend.ts'
import { Fault } from '../../conversation/failure.ts'
import { say } from '../../messages/text.ts'
import type { PageReply, PageRequest } from '../protocol.ts'
import type { Visit } from './visit.ts'

type Action = 'accounts' | 'signIn' | 'signInState' | 'pasteCode' | 'cancelSignIn'

export function accountsOf({ accounts }: ProviderSettings): Accounts {
  if (!accounts) throw new Fault('UNSUPPORTED', say`The logins are those of your own OpenCode. Sign in or out there.`)
  return accounts
}

export async function answerSignIn(
  { runtime, reader }: Visit,
  accounts: Accounts,
  call: Extract<PageRequest, { action: Action }>,
): Promise<PageReply<Action>> {
  if (call.action === 'accounts') return { accounts: await accounts.list() }
  if (call.action === 'signIn') accounts.signIn(call.request)
  if (call.action === 'pasteCode') accounts.paste(call.code)
  if (call.action === 'cancelSignIn') accounts.cancel()
  const { failure, ...state } = accounts.state()
  return { ...state, problem: failure && runtime.show(failure.message, reader) }
}
