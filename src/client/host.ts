/** The card's calls to the DSH that served the page. */
import * as z from 'zod/mini'
import { type BackendForms, type Status, formSchema, statusSchema } from './status.ts'

export const NAMESPACE = 'llm-local-agents'

const section = z.object({ ns: z.string(), value: z.unknown(), revision: z.number() })

export type Section = z.infer<typeof section>

const envelope = z.object({
  result: z.object({ value: z.optional(z.unknown()), error: z.optional(z.object({ message: z.string() })) }),
})

async function call(method: string, payload: object): Promise<unknown> {
  const body = JSON.stringify({ type: 'client-request', rpcId: `${NAMESPACE}-${Math.random()}`, method, payload })
  const response = await fetch(`/api/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  })
  const { result } = envelope.parse(await response.json())
  if (result.error) throw new Error(result.error.message)
  return result.value
}

export async function readSection(): Promise<Section> {
  const { namespaces } = z.object({ namespaces: z.array(section) }).parse(await call('settings.describe', {}))
  return section.parse(namespaces.find(({ ns }) => ns === NAMESPACE))
}

/** Key by key, so that the provider block, which the browser never sees, is left as it is. */
export async function writeSection({ revision }: Section, edits: Record<string, unknown>): Promise<Section> {
  const ops = Object.entries(edits).map(([key, value]) => ({ op: 'set', path: key.split('.'), value }))
  return section.parse(await call('settings.mutate', { ns: NAMESPACE, ops, expectedRevision: revision }))
}

export async function readStatus(): Promise<Status> {
  return statusSchema.parse(await (await fetch(`/${NAMESPACE}/status`)).json())
}

export async function readForms(): Promise<BackendForms> {
  return formSchema.parse(await (await fetch(`/${NAMESPACE}/form`)).json())
}
