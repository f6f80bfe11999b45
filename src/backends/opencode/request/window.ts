/**
 * Whether a prompt fits a model's context window. Most servers refuse a prompt that is too long. Ollama and LM Studio
 * truncate it and answer as usual, so for them we must refuse it first, and DSH then compacts the chat.
 */
import { Fault } from '../../../conversation/failure.ts'
import type { StepRequest } from '../../../conversation/step.ts'
import { type Text, say } from '../../../messages/text.ts'
import type { OpenCodeModel } from '../models/entries.ts'
import { type PromptSize, sizeOf } from './prompt-size.ts'

/** An estimate may be this much too low. */
const ESTIMATE_MARGIN = 1.2

/** The rest of the window is left for the reply. */
const PROMPT_SHARE = 0.95

/** DSH compacts at 80% of the window, so about this much is usually free, even when our margin says otherwise. */
const MIN_OUTPUT_SHARE = 0.15

export const tokens = (count: number): Text => say`${Math.round(count).toLocaleString('en')} tokens`

const fits = ({ counted, estimated }: Pick<PromptSize, 'counted' | 'estimated'>, window: number): boolean =>
  counted + ESTIMATE_MARGIN * estimated <= PROMPT_SHARE * window

/** Whether a system prompt and tools of that size leave no room for a chat. */
export const isTooSmall = ({ contextWindow, windowFrom }: OpenCodeModel, fixed: number): boolean =>
  windowFrom !== 'assumed' && !fits({ counted: 0, estimated: fixed }, contextWindow)

export function risksTruncation({ truncatesAt }: OpenCodeModel, size: PromptSize): boolean {
  return truncatesAt !== undefined && !size.isLimitSoft && !fits(size, truncatesAt)
}

/**
 * The request to send, or nothing if the server would truncate it. A chat cannot go on without its summary, so a summary
 * gives up its tools to make room, and needs no margin.
 */
export function fitted(
  entry: OpenCodeModel,
  request: StepRequest,
): { request: StepRequest; size: PromptSize } | undefined {
  const size = sizeOf(request)
  if (!risksTruncation(entry, size)) return { request, size }
  if (request.purpose !== 'compaction') return undefined
  const summary = { ...request, tools: [] }
  const smaller = sizeOf(summary)
  const isTooLong = smaller.counted + smaller.estimated > (entry.truncatesAt ?? Infinity)
  return isTooLong ? undefined : { request: summary, size: smaller }
}

/** Whether the server's count shows that it truncated a prompt which we expected to fit. */
export function wasTruncated({ truncatesAt: window }: OpenCodeModel, size: PromptSize, count: number): boolean {
  if (window === undefined || size.isLimitSoft) return false
  if (count === window || count === window - 1) return true
  const isNearWindow = Math.min(size.counted + size.estimated, size.content) > 0.7 * window
  // Newer Ollamas keep half of the window, and a few tokens of the prompt's start.
  return isNearWindow && count >= window / 2 && count <= window / 2 + 8
}

/**
 * The most output to ask for, or nothing to leave that to the server. vLLM refuses a request whose prompt and limit
 * together exceed the window. The servers that we recognise use all the room that is left when they get no limit.
 */
export function outputLimitOf(entry: OpenCodeModel, size: PromptSize, asked: number | undefined): number | undefined {
  const { contextWindow, maxOutputTokens = Infinity, server } = entry
  const wanted = Math.min(asked ?? Infinity, maxOutputTokens)
  const room = (margin: number): number => Math.floor(contextWindow - size.counted - margin * size.estimated - 64)
  if (server !== 'other') return wanted <= room(2) ? wanted : undefined
  const least = Math.floor(MIN_OUTPUT_SHARE * contextWindow)
  // With no room by our estimate, either the estimate is wrong or the server refuses the prompt anyway.
  return Math.min(wanted, room(1) > 0 ? Math.max(room(ESTIMATE_MARGIN), Math.min(least, room(1))) : least)
}

/** The failure of a prompt that is too long. Compacting cannot help if DSH's own part of the prompt is the cause. */
export function overflow(entry: OpenCodeModel, { fixed }: PromptSize, finding: Text): Fault {
  if (isTooSmall(entry, fixed)) return new Fault('INVALID_CONFIG', tooSmall(entry, fixed))
  return new Fault('CONTEXT_WINDOW_EXCEEDED', say`${finding} Run "/compact", or start a new chat. ${howToRaise(entry)}`)
}

export function tooSmall(entry: OpenCodeModel, fixed: number): Text {
  const sizes = say`"${entry.id}" has a window of ${tokens(entry.contextWindow)}, and DSH’s own prompt and tools take about ${tokens(Math.round(fixed / 100) * 100)}.`
  return say`${sizes} ${howToRaise(entry)} DSH’s "minimal" agent preset also helps, since it takes only about 1,100.`
}

function howToRaise({ contextWindow, windowFrom, largestWindow = Infinity, server, truncatesAt }: OpenCodeModel): Text {
  if (contextWindow >= largestWindow) return say`The model takes ${tokens(largestWindow)} at most, so choose another.`
  if (windowFrom === 'stated' && (truncatesAt ?? Infinity) > contextWindow) {
    return say`Raise the window that you declared for it, if its server allows more.`
  }
  const size = Math.min(Math.max(32_768, 2 * contextWindow), largestWindow)
  return {
    ollama: say`For a larger window, start Ollama with OLLAMA_CONTEXT_LENGTH=${size}, or raise "Context length" in its app. A num_ctx in the model’s Modelfile overrides both.`,
    lmstudio: say`For a larger window, set the model’s Context Length to ${size} in LM Studio, and load it again.`,
    vllm: say`For a larger window, start vLLM with --max-model-len ${size}.`,
    llamacpp: say`For a larger window, start llama-server with --ctx-size ${size} for each of its --parallel slots.`,
    other: say`For a larger window, set ${size} on the server, or choose another model.`,
  }[server]
}
