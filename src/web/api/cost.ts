/** The line under the composer. The cost and the balance are separate calls, because only the balance has to ask the CLI. */
import { describeCreditsLeft } from '../../backends/balance.ts'
import { type Text, say } from '../../messages/text.ts'
import { describeSpending } from '../../runtime/spending.ts'
import type { Visit } from './visit.ts'

export async function costLine(
  { plugin, runtime }: Visit,
  { action, sessionId }: { action: 'cost' | 'balance'; sessionId: string },
): Promise<Text | undefined> {
  const { figures } = runtime.chats.of(sessionId)
  const used = plugin.backends.find(({ name }) => name === figures.backend)
  const isCurrent = used && (plugin.providerOf(sessionId) ?? used.provider) === used.provider
  if (!isCurrent || !used.options(runtime.checked()).enabled) return undefined
  if (action === 'cost') return say`This chat: ${describeSpending(figures.chat)}`
  const balance = await (await runtime.provider(used)).backend.balance?.()
  return balance && describeCreditsLeft(balance)
}
