/** The page's calls to the plugin. */
import type * as z from 'zod/mini'
import { type PageRequest, ROUTE, refusalSchema } from '../protocol.ts'

/** Throws a message for the user. */
export async function ask<PageReply>(call: PageRequest, schema: z.ZodMiniType<PageReply>): Promise<PageReply> {
  const response = await fetch(new URL(ROUTE, document.baseURI), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(call),
  }).catch(() => undefined)
  if (response?.status === 401) throw new Error('You are signed out of DSH. Sign in from another tab, then try again.')
  if (response?.status === 403) throw new Error('DSH lets only its owner, on its own computer, change these settings.')
  const body: unknown = await response?.json().catch(() => undefined)
  const refusal = refusalSchema.safeParse(body).data
  if (refusal) throw new Error(refusal.error)
  const answer = schema.safeParse(body)
  if (!answer.success) throw new Error('DSH does not answer. Check that it is running, then try again.')
  return answer.data
}
