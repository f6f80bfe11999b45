/** How many tokens a prompt has: the server's last true count, plus an estimate of what is new since then. */
import { type Message, imagesOf, textsOf } from '../../../conversation/message.ts'
import type { StepRequest } from '../../../conversation/step.ts'
import { parseObject } from '../../../system/json.ts'

export interface PromptSize {
  /** The part that the server has counted. */
  counted: number
  /** The rest, which is an estimate. */
  estimated: number
  /** The system prompt and the tools, which no compaction can shorten. */
  fixed: number
  /** An estimate of the whole prompt, without any reasoning. */
  content: number
  /** A server that counts fewer tokens than this has not counted the whole prompt. */
  least: number
  /** The server has counted more than the window that it reported, so it does not truncate there. */
  isLimitSoft: boolean
}

/**
 * Roughly what a tokenizer makes one token of: a short word or a piece of a long one, a run of punctuation or of spaces,
 * and any other character. Each digit is one token, so a CSV has far more tokens than its length suggests.
 */
const TOKEN =
  /[A-Z]?[a-z]{1,8}|[A-Z]{1,2}|([!-/:-@[-`{-~])\1{3,15}|[!-/:-@[-`{-~]{1,3}\n?|\s{2,16}| (?=\d)|[\x80-\u07ff]{1,3}|[^ ]/g

/** Chinese, Japanese and Korean have a little less than one token for each character. */
const NOT_CJK = /[^\u2e80-\ud7ff]+/g

const TOKENS_PER_IMAGE = 1500

/** The most compact tokenizers count about this share of our estimate. */
export const LOWEST_SHARE = 0.6

export function estimateTokens(text: string): number {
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

/** What a server counted for the prompt that ended with a message, and what we estimated for that prompt. */
const counts = new WeakMap<Message, { model: string; count: number; estimate: number; isLimitSoft: boolean }>()

export function sizeOf(request: StepRequest): PromptSize {
  const { model, system, messages } = request
  const fixed = fixedOf(request)
  const lastCounted = messages.findLastIndex((message) => counts.get(message)?.model === model)
  const [before, after] = [messages.slice(0, lastCounted + 1), messages.slice(lastCounted + 1)]
  const [last] = before.slice(-1).map((message) => counts.get(message))
  const thisTurn = after.slice(after.findLastIndex(({ role }) => role === 'user') + 1)
  return {
    // DSH may have pruned or compacted that prompt since, so the count is scaled to what is left of it.
    counted: last ? (last.count * (fixed + contentOf(before))) / last.estimate : 0,
    estimated: (last ? 0 : fixed) + contentOf(after) + sum(thisTurn.map((each) => estimateOf(each).reasoning)),
    fixed,
    content: fixed + contentOf(messages),
    // Some templates leave the tools out after a tool result.
    least: LOWEST_SHARE * (estimateTokens(system) + contentOf(messages)),
    isLimitSoft: last?.isLimitSoft ?? false,
  }
}

/** Keeps a server's count for the next step, unless it is too low to be true: some servers count only what they had not cached. */
export function noteCount({ model, messages }: StepRequest, size: PromptSize, count: number, window: number): void {
  const estimate = size.content
  const last = messages.at(-1)
  if (last && count >= LOWEST_SHARE * estimate) {
    counts.set(last, { model, count, estimate, isLimitSoft: size.isLimitSoft || count > window })
  }
}
