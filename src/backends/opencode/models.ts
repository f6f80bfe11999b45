/** OpenCode's models with their prices, and which of them the settings allow. */
import { get } from 'node:http'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { parseObject } from '../../actors/acp.ts'
import { type Child, startChild } from '../../actors/child.ts'
import { unless, within } from '../../actors/scope.ts'
import type { Settings } from '../../config/schema.ts'
import { Fault, messageOf } from '../../conversation/failure.ts'
import type { Surroundings } from '../backend.ts'
import { modelSchema } from '../catalog.ts'
import { orderEfforts } from '../efforts.ts'
import { maybe } from '../wire.ts'
import { FREE_TIER, explainExit } from './errors.ts'
import { makeHome } from './home.ts'

export const entrySchema = modelSchema.extend({ free: z.boolean(), usable: z.boolean(), hosted: z.boolean() })

export type Entry = z.infer<typeof entrySchema>

/** `settings` also holds the provider's key, which this schema drops unread. */
const served = z.object({
  id: z.string().min(1),
  providerID: z.string(),
  name: maybe(z.string().min(1)),
  status: maybe(z.string()),
  enabled: maybe(z.boolean()),
  settings: maybe(z.object({ baseURL: maybe(z.string()) })),
  capabilities: z.object({ input: z.array(z.string()), output: z.array(z.string()) }),
  limit: maybe(z.object({ context: z.int().positive() })),
  variants: z.array(z.looseObject({ id: z.string() })).catch([]),
  cost: z.array(
    z.object({
      input: z.number(),
      output: z.number(),
      cache: z.object({ read: z.number(), write: z.number() }).optional(),
    }),
  ),
})

const DEFAULT_WINDOW = 128_000
const POLL_MS = 250
/** The list is empty, or partial, while OpenCode loads its providers. */
const EMPTY_AFTER_MS = 8000

export function toEntries(list: unknown[]): Entry[] {
  return list.flatMap((item) => {
    const model = served.safeParse(item).data
    if (!model || model.enabled === false) return []
    const prices = model.cost.flatMap(({ input, output, cache }) => [
      input,
      output,
      cache?.read ?? 0,
      cache?.write ?? 0,
    ])
    const costless = prices.every((price) => price === 0)
    const free = prices.length > 0 ? costless : isLoopback(model.settings?.baseURL)
    const [tier] = model.cost
    // By what it sets, not by its name: a variant may be no more than a temperature.
    const efforts = model.variants.filter((variant) =>
      /effort|thinking|reasoning/i.test(JSON.stringify({ ...variant, id: '' })),
    )
    return {
      id: `${model.providerID}/${model.id}`,
      name: `${model.name ?? model.id} (${model.providerID})`,
      description: free ? 'Free' : tier ? `$${tier.input} in, $${tier.output} out per million tokens` : 'Price unknown',
      contextWindow: model.limit?.context ?? DEFAULT_WINDOW,
      seesImages: model.capabilities.input.includes('image'),
      efforts: orderEfforts(efforts.map(({ id }) => id)),
      free,
      usable: model.status !== 'deprecated' && model.capabilities.output.includes('text'),
      hosted: model.providerID === 'opencode' && costless,
    }
  })
}

/** Why the model may not be used, if it may not. */
export function objection(id: string, entry: Entry | undefined, settings: Settings['opencode']): string | undefined {
  const { modelAllowlist, freeOnly } = settings
  if (entry ? entry.hosted : id.startsWith('opencode/')) return FREE_TIER
  if (!entry) return `OpenCode has no model "${id}". Declare it under opencode.providers, or log in to its provider.`
  if (modelAllowlist.length > 0) {
    return modelAllowlist.includes(id)
      ? undefined
      : `"${id}" is not in opencode.modelAllowlist. Add it there to use it.`
  }
  if (!entry.usable)
    return `"${id}" is deprecated, or writes no text. To use it anyway, add it to opencode.modelAllowlist.`
  if (entry.free || !freeOnly) return undefined
  return `"${id}" may cost money. To use it, add it to opencode.modelAllowlist, or set opencode.freeOnly to false.`
}

function isLoopback(address: string | undefined): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(address ?? '')?.hostname ?? '')
}

/** ACP gives no prices or limits, so this asks a short-lived `opencode serve`, which ends with its stdin. */
export function fetchEntries(around: Surroundings, program: string): Promise<Entry[]> {
  return around.scope.during((scope) => {
    const home = makeHome(scope, around)
    const child = startChild(scope, {
      program,
      args: ['serve', '--stdio', '--hostname', '127.0.0.1', '--port', '0'],
      ...home,
    })
    const late = new Fault('TIMEOUT', 'OpenCode did not list its models in time. Run "/agents doctor".')
    return within(45_000, late, unless(scope.signal, poll(child, home.password, scope.signal)))
  })
}

async function poll(child: Child, password: string, signal: AbortSignal): Promise<Entry[]> {
  const url = new URL('/api/model', await addressOf(child))
  let last: Entry[] = []
  for (let waited = 0; ; waited += POLL_MS) {
    const body = await new Promise((resolve, reject) =>
      get(url, { auth: `opencode:${password}`, agent: false, signal }, (response) => resolve(json(response))).on(
        'error',
        reject,
      ),
    ).catch((error: unknown) => {
      throw new Fault('TRANSPORT', `OpenCode did not list its models (${messageOf(error)}). Run "/agents doctor".`)
    })
    const entries = toEntries(z.object({ data: z.array(z.unknown()) }).safeParse(body).data?.data ?? [])
    if ((entries.length > 0 && entries.length === last.length) || waited >= EMPTY_AFTER_MS) return entries
    last = entries
    await sleep(POLL_MS, undefined, { signal })
  }
}

async function addressOf(child: Child): Promise<string> {
  for await (const line of createInterface({ input: child.stdout })) {
    const ready = z.object({ url: z.string() }).safeParse(parseObject(line))
    if (ready.success) return ready.data.url
  }
  throw explainExit(await child.exited)
}
