/** DSH offers `web_search` to every model, whatever its provider. The user would otherwise learn of its key from a paid step. */
import { type Text, say } from '../messages/text.ts'
import type { HostFacts } from '../runtime/host-facts.ts'

export async function webSearchNotice(host: HostFacts): Promise<Text | undefined> {
  if (await host.readKey('DEEPSEEK_API_KEY')) return undefined
  const inDsh = say`To search the web, give DeepSeek an API key in DSH’s settings, under "Models".`
  const fix = { page: inDsh, chat: inDsh, terminal: say`To search the web, set DEEPSEEK_API_KEY.` }
  return say`By default, DSH’s web_search tool needs a DeepSeek key with every model, and none is set. A search will fail, and the step is still charged. ${fix} Until then, ask the model not to search.`
}
