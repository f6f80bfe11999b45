/** The `/agents` command. DSH shows its result as plain text, joined into one line, and lets only a result of several lines be opened. */
import { closest } from 'fastest-levenshtein'
import { describeBalance } from '../backends/balance.ts'
import { diagnose } from '../doctor/checks.ts'
import { formatReport } from '../doctor/report.ts'
import type { LoadedPlugin } from '../runtime/loaded-plugin.ts'
import { shellWord } from '../system/commands.ts'
import { describeChat, describeSubagents, describeTotals } from './chat-report.ts'
import { selectionOf } from './chats.ts'
import type { CommandResult, HostAgent } from './dsh.ts'

const VERBS = ['status', 'doctor', 'inspect', 'trace']

const success = (text: string): CommandResult => ({ kind: 'success', text })

export async function runCommand(plugin: LoadedPlugin, agent: HostAgent, input: string): Promise<CommandResult> {
  const sessionId = agent.session.id
  const runtime = await plugin.runtime()
  const { backends } = plugin
  const usage = `Use /agents, /agents doctor [${backends.map(({ section }) => section).join('|')}], /agents inspect [off] or /agents trace.`
  const [verb = '', word] = input.trim().toLowerCase().split(/\s+/)
  const named = backends.find(({ section, provider }) => word === section || word === provider)

  if (verb === '' || verb === 'status') return success(await describeStatus(plugin, agent, usage))
  if (verb === 'doctor' && (named || !word)) {
    const report = await diagnose(runtime, backends, { only: named })
    return {
      kind: report.ok ? 'success' : 'error',
      text: [formatReport(report), ...plugin.conflicts.values()].join('\n'),
    }
  }
  if (verb === 'inspect' && !word) {
    return success(
      `Inspector: ${await runtime.inspect(sessionId, selectionOf(agent)?.provider)}\nTurn it off with "/agents inspect off".`,
    )
  }
  if (verb === 'inspect' && word === 'off') {
    return runtime.inspector.turnOff().then(() => success('The inspector is off.'))
  }
  if (verb === 'trace' && !word) {
    const file = runtime.saveTrace(sessionId)
    return success(
      file
        ? `Saved ${file}\n${runtime.runnable(`Open it with "dsh-llm-local-agents inspect ${shellWord(file)}".`)}`
        : 'Nothing is recorded for this session yet.',
    )
  }
  const mistake = VERBS.includes(verb)
    ? `/agents ${verb} does not take "${word}".`
    : `/agents has no "${verb}". Did you mean "${closest(verb, VERBS)}"?`
  return { kind: 'error', text: `${mistake}\n${usage}` }
}

async function describeStatus(plugin: LoadedPlugin, agent: HostAgent, usage: string): Promise<string> {
  const runtime = await plugin.runtime()
  const { backends } = plugin
  const status = runtime.chats.of(agent.session.id)
  const { figures } = status
  const used = backends.find(({ name, provider }) =>
    figures.backend ? name === figures.backend : provider === selectionOf(agent)?.provider,
  )
  const isOn = used?.options(runtime.checked()).enabled
  const balance = isOn ? await (await runtime.provider(used)).backend.balance?.() : undefined
  const unused = `This chat has no figures yet: they start with its next message to ${backends.map(({ name }) => name).join(' or ')}.`
  const lines = [
    ...runtime.checked().problems.map(({ message }) => message),
    ...plugin.conflicts.values(),
    figures.backend ? describeChat(status) : describeSubagents(figures) || unused,
    describeTotals(runtime.chats.totals()),
    balance && describeBalance(balance),
    !figures.backend && usage,
  ]
  return lines.filter(Boolean).join('\n')
}
