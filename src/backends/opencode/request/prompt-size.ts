/** How many tokens a prompt has: the server's last true count, plus an estimate of what is new since then. */
import { type Message, imagesOf, textsOf } from '../../../conversation/message.ts'
import type { StepRequest } from '../../../conversation/step.ts'
import { parseObject } from '../../../system/json.ts'
import { type PromptCount, promptCountIn } from './replay-state.ts'

export interface PromptSize {
  /** The part that the server has counted. */
  counted: number
  /** The rest, which is an estimate. */
  estimated: number
  /** The system prompt and the tools, which no compaction can shorten. */
  fixed: number
  /** An estimate of the whole prompt, without any reasoning. */
  content: number
  /** The server has counted more than the window that it reported, so it does not truncate there. */
  isLimitSoft: boolean
}

/**
 * Roughly what a tokenizer makes one token of: a short word or a piece of a long one, a run of punctuation or of spaces,
 * and any other character. Many tokenizers make a token of each digit, so a CSV has far more tokens than its length suggests.
 */
const TOKEN =
  /[A-Z]?[a-z]{1,8}|[A-Z]{1,2}|([^\w\s\u2e80-\ud7ff])\1{3,15}|[!-/:-@[-`{-~]{1,3}\n?|\s{2,16}| (?=\d)|[\x80-\u07ff]{1,3}|[^ ]/g

/** Chinese, Japanese and Korean have a little less than one token for each character. */
const NOT_CJK = /[^\u2e80-\ud7ff]+/g

const TOKENS_PER_IMAGE = 1500

function estimateTokens(text: string): number {
  let count = 0
  while (TOKEN.test(text)) count++
  return count - 0.2 * text.replace(NOT_CJK, '').length
}

/** Chat templates leave reasoning out of earlier turns, so it is kept apart from the content. */
type Estimate = { content: number; reasoning: number }

/** DSH sends the same message objects at every step. */
const estimates = new WeakMap<Message, Estimate>()

function estimateOf(message: Message): Estimate {
  const estimate = estimates.get(message) ?? estimateMessage(message)
  estimates.set(message, estimate)
  return estimate
}

function estimateMessage(message: Message): Estimate {
  // The template's own tokens around each message and each call.
  const wrapped = (text: string): number => 5 + estimateTokens(text)
  if (message.role !== 'assistant') {
    const text = textsOf(message).join(' ')
    return { content: wrapped(text) + imagesOf(message).length * TOKENS_PER_IMAGE, reasoning: 0 }
  }
  // Some servers leave the reasoning in the text. Arguments that are not JSON are sent back as `{}`.
  const answerAt = message.text.lastIndexOf('</think>') + 1
  const calls = message.calls.map((call) => call.name + (parseObject(call.arguments) ? call.arguments : ''))
  return {
    content: sum([message.text.slice(answerAt), ...calls].map(wrapped)),
    reasoning: estimateTokens((message.reasoning ?? '') + message.text.slice(0, answerAt)),
  }
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0)

const contentOf = (messages: readonly Message[]): number => sum(messages.map((each) => estimateOf(each).content))

const fixedOf = ({ system, tools }: StepRequest): number => estimateTokens(system + JSON.stringify(tools))

export function sizeOf(request: StepRequest): PromptSize {
  const { model, messages } = request
  const fixed = fixedOf(request)
  const countIn = (message: Message | undefined): PromptCount | undefined =>
    message?.role === 'assistant' ? promptCountIn(message, model) : undefined
  const lastCounted = messages.findLastIndex(countIn)
  const last = countIn(messages[lastCounted])
  const [before, after] = last ? [messages.slice(0, lastCounted), messages.slice(lastCounted)] : [[], messages]
  const thisTurn = after.slice(after.findLastIndex(({ role }) => role === 'user') + 1)
  return {
    // DSH may have pruned or compacted that prompt since, so the count is scaled to what is left of it.
    counted: last ? (last.tokens * (fixed + contentOf(before))) / last.estimate : 0,
    estimated: (last ? 0 : fixed) + contentOf(after) + sum(thisTurn.map((each) => estimateOf(each).reasoning)),
    fixed,
    content: fixed + contentOf(messages),
    isLimitSoft: last?.isLimitSoft ?? false,
  }
}

/**
 * A server's count, to be stored with its reply, unless it is too low to be true. Some servers count only what they had
 * not cached. A true count is near our estimate, or at least has grown with the prompt.
 */
export function countToKeep(size: PromptSize, tokens: number, window: number): PromptCount | undefined {
  const isTrue = tokens >= Math.min(0.6 * size.content, size.counted + 0.25 * size.estimated)
  return isTrue ? { tokens, estimate: size.content, isLimitSoft: size.isLimitSoft || tokens > window } : undefined
}
