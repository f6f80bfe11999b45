/**
 * Reads a provider's error response. Servers quote the request and the model's output in their errors, so this keeps
 * only the structured fields and the provider's own words. Nothing else may decide what kind of failure it was.
 */
import * as z from 'zod'
import { maybe, parseObject } from '../../../system/json.ts'
import type { Failed } from '../plugin/protocol.ts'

export interface ProviderError {
  /** The HTTP status. An error inside a stream may have none. */
  status: number | undefined
  /** The error's codes and types, and the reply's finish reason, in lower case. */
  codes: string[]
  /** The provider's messages, without anything that they quote. */
  words: string
  retryAfterMs: number | undefined
  /** When a subscription's limit ends. */
  resetsInMs: number | undefined
}

const text = maybe(z.string())

const detail = z.object({
  reason: text,
  retryDelay: text,
  violations: maybe(z.array(z.object({ quotaId: text }))),
})

/** The fields that OpenAI, Anthropic, Gemini, OpenRouter and FastAPI servers give an error. */
const fields = z.object({
  error: maybe(z.unknown()),
  errors: maybe(z.unknown()),
  detail: maybe(z.unknown()),
  message: text,
  type: text,
  status: text,
  code: maybe(z.union([z.string(), z.number()])),
  details: maybe(z.array(detail)),
  resets_in_seconds: maybe(z.number()),
  /** OpenRouter puts the error of the provider behind it here. */
  metadata: maybe(z.object({ raw: maybe(z.unknown()) })),
})

type Fields = z.infer<typeof fields>

const MAX_DEPTH = 6

/** The error and those that it wraps, outermost first. */
function layersOf(value: unknown, depth = 0): Fields[] {
  if (depth > MAX_DEPTH) return []
  if (Array.isArray(value)) return layersOf(value[0], depth + 1)
  if (typeof value === 'string') return layersOf(parseObject(value) ?? { message: value }, depth + 1)
  const layer = fields.safeParse(value).data
  if (!layer) return []
  const inner = [layer.error, layer.errors, layer.detail, layer.metadata?.raw]
  return [layer, ...inner.flatMap((each) => layersOf(each, depth + 1))]
}

/** The parameters of a request that an error may be about. Any other name in quotes could be the user's or the model's. */
const PARAMETER = /^(max_\w*tokens|temperature|signature|thinking|inputs|auto)$/

const QUOTED_NAME = /(?<!\w)(['"`])([^\s'"`{}]{1,200})\1/g

/**
 * A quotation may hold any characters, so its end cannot be found. An apostrophe inside a word does not start one.
 * A parser's error ends with the text that it could not parse, even without quotes.
 */
const QUOTATION = /((?<!\w)['"`“‘「]|\{|\bb(?=['"])|(?<=\bpars(e|ing)\b[^:]{0,60}):)[^]*/

/** A gateway's message may end with the error that it got, as JSON or as a Python dictionary. */
const WRAPPED_ERROR =
  /^(?:b['"])?\{\s*['"](?:(?:type|object)['"]:\s*['"]error|error|code|message)['"][^]*?(?<=['"]message['"]:\s*['"])((?:\\.|(?!['"]\s*[,}])[^\\])*)/

function withoutQuotations(message: string): string {
  const unnamed = (words: string): string =>
    words.replaceAll(QUOTED_NAME, (_, _quote, name: string) => (PARAMETER.test(name) ? name : '…'))
  const brace = message.search(/(\bb['"])?\{/)
  const [before, after] = brace < 0 ? [unnamed(message), ''] : [unnamed(message.slice(0, brace)), message.slice(brace)]
  const wrapped = QUOTATION.test(before) ? undefined : WRAPPED_ERROR.exec(after.replaceAll('\\n', ' '))?.[1]
  return `${before.replace(QUOTATION, '')} ${wrapped ? withoutQuotations(wrapped.replaceAll('\\', '')) : ''}`.trim()
}

/** An error is short, unless it quotes something. */
const MAX_MESSAGE_CHARACTERS = 4000

/** `written` is the text of the conversation's messages, which a server may also repeat without quotes. */
export function readProviderError({ error, rawFinish }: Failed, written: readonly string[]): ProviderError {
  const layers = layersOf(error.response?.body || undefined)
  const details = layers.flatMap((layer) => layer.details ?? [])
  const messages = layers.flatMap(({ message }) => message ?? [])
  const codes = [
    rawFinish,
    // Anthropic wraps every error in an object of the type `error`.
    ...layers.flatMap(({ type, status, code }) => [type !== 'error' && type, status, code]),
    ...details.flatMap(({ reason, violations = [] }) => [reason, ...violations.map(({ quotaId }) => quotaId)]),
  ]
  // A short text, or one that begins the error, is more likely to be the server's own words than an echo.
  const withoutWritten = (message: string): string =>
    written.reduce(
      (rest, each) => (each.length >= 30 && rest.indexOf(each) > 0 ? rest.replaceAll(each, '…') : rest),
      message,
    )
  const delay = Number.parseFloat(details.find(({ retryDelay }) => retryDelay)?.retryDelay ?? '')
  const resets = layers.find((layer) => layer.resets_in_seconds)?.resets_in_seconds
  return {
    // OpenCode gives the status of the response, which is 200 for an error inside a stream.
    status: [error.status, ...codes].map(Number).find((code) => code >= 400 && code < 600),
    codes: codes.filter((code) => typeof code === 'string').map((code) => code.toLowerCase()),
    words: (messages.length > 0 ? messages : [error.message])
      .map((message) => withoutQuotations(withoutWritten(message).slice(0, MAX_MESSAGE_CHARACTERS)))
      .join('\n'),
    retryAfterMs: error.retryAfterMs || delay * 1000 || undefined,
    resetsInMs: resets && resets * 1000,
  }
}
