/** The `/agents` command. DSH shows its result as plain text, cut to one line, and lets only a result of several lines be opened. */
import type { StateValue } from 'xstate'
import { diagnose } from '../doctor/checks.ts'
import { formatReport } from '../doctor/report.ts'
import type { ChatStatus } from '../runtime/chat-status.ts'
import { shellWord } from '../system/commands.ts'
import type { CommandResult } from './dsh.ts'
import type { Installation } from './installation.ts'

const success = (text: string): CommandResult => ({ kind: 'success', text })

export async function runCommand(plugin: Installation, sessionId: string, input: string): Promise<CommandResult> {
  const runtime = await plugin.runtime()
  const { backends } = plugin
  const usage = `Use /agents, /agents doctor [${backends.map(({ section }) => section).join('|')}], /agents inspect [off] or /agents trace.`
  const [verb = '', word] = input.trim().toLowerCase().split(/\s+/)
  const named = backends.find(({ section, provider }) => word === section || word === provider)

  if (verb === '') {
    const problems = [...runtime.checked().problems.map(({ message }) => message), ...plugin.conflicts.values()]
    const status = runtime.chats.of(sessionId)
    const unused = `This session has not used ${backends.map(({ name }) => name).join(' or ')} since DSH started.\n${usage}`
    return success([...problems, status.backend ? describe(status) : unused].join('\n'))
  }
  if (verb === 'doctor' && (named || !word)) {
    const report = await diagnose(runtime, backends, named)
    return {
      kind: report.ok ? 'success' : 'error',
      text: [formatReport(report), ...plugin.conflicts.values()].join('\n'),
    }
  }
  if (verb === 'inspect' && !word) {
    return success(`Inspector: ${await runtime.inspector.start()}\nTurn it off with "/agents inspect off".`)
  }
  if (verb === 'inspect' && word === 'off') return runtime.inspector.stop().then(() => success('The inspector is off.'))
  if (verb === 'trace') {
    const file = runtime.saveTrace(sessionId)
    return success(
      file
        ? `Saved ${file}\n${runtime.runnable(`Open it with "dsh-llm-local-agents inspect ${shellWord(file)}".`)}`
        : 'Nothing is recorded for this session yet.',
    )
  }
  return { kind: 'error', text: usage }
}

function describe({ backend, model, state, context, credits, rebuild }: ChatStatus): string {
  const number = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 3 })
  return [
    `${backend} · ${model} · ${flatten(state)}`,
    context &&
      `context ${number(context.used)} of ${number(context.window)} tokens (${Math.round((100 * context.used) / context.window)}%)`,
    credits && `credits ${number(credits.turn)} last turn, ${number(credits.session)} this session`,
    rebuild
      ? `last ${rebuild.kind}: ${rebuild.reason === 'first' ? 'no agent was running' : rebuild.reason}, at ${rebuild.at.toTimeString().slice(0, 8)}`
      : 'no rebuild',
  ]
    .filter(Boolean)
    .join('\n')
}

function flatten(state: StateValue): string {
  return typeof state === 'string'
    ? state
    : Object.values(state)
        .map((inner) => flatten(inner ?? ''))
        .join(', ')
}
