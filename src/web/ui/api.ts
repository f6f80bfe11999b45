/** The page's calls to the plugin. */
import type * as z from 'zod/mini'
import type { Language } from '../../messages/reader.ts'
import { type PageRequest, ROUTE, refusalSchema } from '../protocol.ts'
import { LABELS } from './labels.ts'

/** `key` names the field that is at fault, if one is. */
export type Settled<Result> =
  { kind: 'failed'; message: string; key?: string | undefined } | ({ kind: 'done' } & Result)

export type CallOutcome<Result> = { kind: 'pending' } | Settled<Result>

let currentLanguage = (): Language => 'en'

/** The plugin answers in the language that each call names. */
export function followLanguage(language: () => Language): void {
  currentLanguage = language
}

export async function ask<Reply extends object>(
  call: PageRequest,
  schema: z.ZodMiniType<Reply>,
): Promise<Settled<Reply>> {
  const language = currentLanguage()
  const { signedOut, notOwner, noAnswer } = LABELS[language]
  const response = await fetch(new URL(ROUTE, document.baseURI), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ ...call, language }),
  }).catch(() => undefined)
  if (response?.status === 401) return { kind: 'failed', message: signedOut }
  if (response?.status === 403) return { kind: 'failed', message: notOwner }
  const body: unknown = await response?.json().catch(() => undefined)
  const refusal = refusalSchema.safeParse(body).data
  if (refusal) return { kind: 'failed', message: refusal.error, key: refusal.key }
  const reply = schema.safeParse(body).data
  return reply ? { kind: 'done', ...reply } : { kind: 'failed', message: noAnswer }
}
