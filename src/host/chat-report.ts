/** What `/agents` says of a chat. Each line is a sentence, since DSH joins the lines of a collapsed result. */
import type { Backend } from '../backends/backend.ts'
import { reasonInWords } from '../conversation/reasons.ts'
import { type Text, lines, listOf, say } from '../messages/text.ts'
import type { ChatStatus } from '../runtime/chat-status.ts'
import type { Figures } from '../runtime/figures.ts'
import { type Spending, describeSpending, formatNumber, hasAmounts } from '../runtime/spending.ts'

const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`

export function describeChat({ figures, isRunning }: ChatStatus, kind: Backend['kind'] | undefined): Text {
  const { backend, model, context, cache, leftOut } = figures
  return lines(
    say`${backend} · ${model}.`,
    kind === 'agent' && (isRunning ? say`Its agent is running.` : say`Its agent starts with your next message.`),
    context === 'compacted'
      ? say`Context: compacted, and measured again at the next reply.`
      : context &&
          say`Context: ${formatNumber(context.used)} of ${formatNumber(context.window)} tokens (${percent(context.used, context.window)}).`,
    describeCost(figures),
    kind === 'gateway' &&
      cache.all > 0 &&
      say`Cache hits: ${formatNumber(cache.read)} of ${formatNumber(cache.all)} input tokens (${percent(cache.read, cache.all)}).`,
    kind === 'agent' && describeHandOvers(figures),
    leftOut.length > 0 && say`Images left out: ${leftOut.length}.`,
  )
}

function describeCost({ turn, chat, subagents }: Figures): Text {
  const share = hasAmounts(subagents) ? say` (${describeSpending(subagents)} by its subagents)` : ''
  return say`Cost: ${describeSpending(turn)} last turn, ${describeSpending(chat)} in this chat${share}.`
}

/** For a chat that is on another provider itself. */
export const describeSubagents = ({ subagents }: Figures): Text | undefined =>
  hasAmounts(subagents) ? say`Cost: ${describeSpending(subagents)} by its subagents.` : undefined

export const describeTotals = ({ today, month }: { today: Spending; month: Spending }): Text | undefined =>
  hasAmounts(month)
    ? say`All chats: ${describeSpending(today)} today, ${describeSpending(month)} this month.`
    : undefined

function describeHandOvers({ replays, loads, last }: Figures): Text {
  const total = Object.values(replays).reduce((sum, count) => sum + count, 0)
  const reasons = Object.entries(replays).map(([reason, count]) => say`${count} because ${reasonInWords(reason)}`)
  const cause = last && say`${reasonInWords(last.reason)}, at ${new Date(last.at).toLocaleString('sv')}`
  return lines(
    total > 0 ? say`Replays of the history: ${total} (${listOf(...reasons)}).` : say`Replays of the history: none.`,
    loads > 0 && say`Loads of the transcript: ${loads}.`,
    cause && (last.kind === 'load' ? say`Last load: ${cause}.` : say`Last replay: ${cause}.`),
  )
}
