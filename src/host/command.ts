/** The `/agents` command. DSH shows its result as plain text, joined into one line, and lets only a result of several lines be opened. */
import { closest } from 'fastest-levenshtein'
import { describeBalance } from '../backends/balance.ts'
import { diagnose } from '../doctor/checks.ts'
import { formatReport } from '../doctor/report.ts'
import { type Text, type Words, lines, say } from '../messages/text.ts'
import type { LoadedPlugin } from '../runtime/loaded-plugin.ts'
import { shellWord } from '../system/commands.ts'
import { describeChat, describeSubagents, describeTotals } from './chat-report.ts'
import { selectionOf } from './chats.ts'
import type { CommandResult, HostAgent } from './dsh.ts'

const VERBS = ['status', 'doctor', 'inspect', 'trace', 'help']

interface CommandAnswer {
  kind: CommandResult['kind']
  words: Words
}

const success = (words: Words): CommandAnswer => ({ kind: 'success', words })

export async function runCommand(plugin: LoadedPlugin, agent: HostAgent, input: string): Promise<CommandResult> {
  const runtime = await plugin.runtime()
  const [verb = '', word] = input.trim().toLowerCase().split(/\s+/)
  const { kind, words } = await answer(plugin, agent, verb, word)
  return { kind, text: runtime.show(words) }
}

async function answer(
  plugin: LoadedPlugin,
  agent: HostAgent,
  verb: string,
  word: string | undefined,
): Promise<CommandAnswer> {
  const sessionId = agent.session.id
  const runtime = await plugin.runtime()
  const { backends } = plugin
  const named = backends.find(({ section, provider }) => word === section || word === provider)

  if (verb === '' || verb === 'status') return success(await describeStatus(plugin, agent))
  if (/^(help|\?|-h|--help)$/.test(verb)) return success(help(plugin))
  if (verb === 'doctor' && (named || !word)) {
    const report = await diagnose(runtime, backends, { only: named })
    return { kind: report.ok ? 'success' : 'error', words: lines(formatReport(report), ...plugin.conflicts.values()) }
  }
  if (verb === 'inspect' && !word) {
    const address = await runtime.inspect(sessionId, selectionOf(agent)?.provider)
    return success(lines(say`Inspector: ${address}`, say`Turn it off with "/agents inspect off".`))
  }
  if (verb === 'inspect' && word === 'off') {
    await runtime.inspector.turnOff()
    return success(say`The inspector is off.`)
  }
  if (verb === 'trace' && !word) {
    const file = runtime.saveTrace(sessionId)
    if (!file) return success(say`Nothing is recorded for this session yet.`)
    return success(lines(say`Saved ${file}`, say`Open it with "dsh-llm-local-agents inspect ${shellWord(file)}".`))
  }
  const mistake = VERBS.includes(verb)
    ? say`/agents ${verb} does not take "${word ?? ''}".`
    : say`/agents has no "${verb}". Did you mean "${closest(verb, VERBS)}"?`
  return { kind: 'error', words: lines(mistake, help(plugin)) }
}

const help = ({ backends }: LoadedPlugin): Text =>
  lines(
    say`/agents shows this chat’s context and cost.`,
    say`/agents doctor [${backends.map(({ section }) => section).join('|')}] checks the set-up, and spends nothing.`,
    say`/agents inspect [off] shows the state machines in a browser.`,
    say`/agents trace saves a trace for a bug report.`,
  )

async function describeStatus(plugin: LoadedPlugin, agent: HostAgent): Promise<Text> {
  const runtime = await plugin.runtime()
  const { backends } = plugin
  const status = runtime.chats.of(agent.session.id)
  const { figures } = status
  const used = backends.find(({ name, provider }) =>
    figures.backend ? name === figures.backend : provider === selectionOf(agent)?.provider,
  )
  const backend = used && (await runtime.provider(used)).backend
  const balance = used?.options(runtime.checked()).enabled ? await backend?.balance?.() : undefined
  const unused = say`This chat has no figures yet: they start with its next message to ${backends.map(({ name }) => name).join(' / ')}.`
  return lines(
    ...runtime.checked().problems.map(({ message }) => message),
    ...plugin.conflicts.values(),
    figures.backend ? describeChat(status, backend?.kind) : (describeSubagents(figures) ?? unused),
    describeTotals(runtime.chats.totals()),
    balance && describeBalance(balance),
    !figures.backend && say`Type "/agents help" for the other commands.`,
  )
}
