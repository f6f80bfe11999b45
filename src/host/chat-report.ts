/** What `/agents` says of a chat. Each line is a sentence, since DSH joins the lines of a collapsed result. */
import type { StateValue } from 'xstate'
import { reasonInWords } from '../conversation/reasons.ts'
import type { ChatStatus } from '../runtime/chat-status.ts'
import type { Figures } from '../runtime/figures.ts'
import { type Spending, describeSpending, formatNumber } from '../runtime/spending.ts'

const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`

export function describeChat({ figures, state }: ChatStatus): string {
  const { backend, model, context, cache, leftOut } = figures
  const lines = [
    `${backend} · ${model} · ${flatten(state)}`,
    context === 'compacted'
      ? 'Context: compacted, and measured again at the next reply'
      : context &&
        `Context: ${formatNumber(context.used)} of ${formatNumber(context.window)} tokens (${percent(context.used, context.window)})`,
    describeCost(figures),
    cache.all > 0
      ? `Cache hits: ${formatNumber(cache.read)} of ${formatNumber(cache.all)} input tokens (${percent(cache.read, cache.all)})`
      : 'Cache hits: not reported',
    ...handOvers(figures),
    leftOut.length > 0 && `Images left out: ${leftOut.length}`,
  ]
  return lines.flatMap((line) => (line ? `${line}.` : [])).join('\n')
}

function describeCost({ turn, chat, subagents }: Figures): string {
  const share = hasAmounts(subagents) ? ` (${describeSpending(subagents)} by its subagents)` : ''
  return `Cost: ${describeSpending(turn)} last turn, ${describeSpending(chat)} in this chat${share}`
}

/** For a chat that is on another provider itself. */
export const describeSubagents = ({ subagents }: Figures): string =>
  hasAmounts(subagents) ? `Cost: ${describeSpending(subagents)} by its subagents.` : ''

export const describeTotals = ({ today, month }: { today: Spending; month: Spending }): string =>
  hasAmounts(month) ? `All chats: ${describeSpending(today)} today, ${describeSpending(month)} this month.` : ''

const hasAmounts = (spending: Spending): boolean => Object.keys(spending).length > 0

function handOvers({ replays, loads, last }: Figures): string[] {
  const total = Object.values(replays).reduce((sum, count) => sum + count, 0)
  const reasons = Object.entries(replays).map(([reason, count]) => `${count} because ${reasonInWords(reason)}`)
  const at = last && new Date(last.at).toLocaleString('sv')
  return [
    total > 0 ? `Replays of the history: ${total} (${reasons.join(', ')})` : 'Replays of the history: none',
    loads > 0 ? `Loads of the transcript: ${loads}` : '',
    last ? `Last ${last.kind}: ${reasonInWords(last.reason)}, at ${at}` : '',
  ]
}

function flatten(state: StateValue): string {
  return typeof state === 'string'
    ? state
    : Object.values(state)
        .map((inner) => flatten(inner ?? ''))
        .join(', ')
}
