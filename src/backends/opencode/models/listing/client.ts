/** What a model server says that it has, and how it is asked. */
import type { z } from 'zod'
import { sendHttp } from '../../../../system/http.ts'
import { parseObject } from '../../../../system/json.ts'
import { isPrivate } from '../../config/address.ts'
import type { ProviderEntry } from '../../config/provider-entry.ts'
import type { OpenCodeModel } from '../entries.ts'

export interface ListedByServer {
  id: string
  /** The current context window, if the server shows it. */
  window?: number | undefined
  /** The most that the model can be given. */
  largest?: number | undefined
  /** The most tokens that it writes in one reply. */
  output?: number | undefined
  /** Its window is settled only when it is loaded. */
  isUnloaded?: boolean
  /** Loading it shows the server's default window. */
  takesDefault?: boolean
  /** The window that it had when we last loaded it. Another client may have loaded it with a different one since. */
  defaultWindow?: number | undefined
  /** What Ollama said of this version of the model. It reads the model's file for each answer, so this is reused. */
  details?: { digest: string | undefined; show: unknown }
  bytes?: number | undefined
  callsTools: boolean
  takesTemperature?: boolean | undefined
  seesImages?: boolean | undefined
  /** The `owned_by` of OpenAI's list. */
  owner?: string | undefined
  /** The server gives a price for the model, or says that a hosted service runs it. */
  isHosted?: boolean
}

export interface Listing {
  kind: OpenCodeModel['server']
  /** The address that requests go to. It may differ from the declared one by its `/v1`. */
  address: string
  models: ListedByServer[]
}

export interface Target {
  address: string
  /** What messages call the server. The address itself may hold a secret. */
  shown: string
  headers: Record<string, string>
}

/** An address from the user's own OpenCode may have a secret in its path, so only its origin is shown. */
export function targetOf(address: string, declared: ProviderEntry | undefined): Target {
  return { address, shown: declared?.shownAddress ?? new URL(address).origin, headers: declared?.headers ?? {} }
}

/** The largest routers list their models in about 1 MB. */
export const MAX_LISTING_BYTES = 16 * 2 ** 20

/** Makes requests to one server. Each throws if there is no answer. */
export class ListingClient {
  /** The statuses of the answers so far. */
  readonly statuses: number[] = []
  /** Whether the last answer was HTML. */
  gaveWebPage = false
  readonly #target: Target
  readonly #signal: AbortSignal

  constructor(target: Target, signal: AbortSignal) {
    this.#target = target
    this.#signal = signal
  }

  /** Gives nothing for an error or for another shape: that is how a server says that it is not of this kind. */
  async ask<Value>(url: string, schema: z.ZodType<Value>, sent?: object): Promise<Value | undefined> {
    const { statusCode, headers, body } = await sendHttp(url, {
      method: sent ? 'POST' : 'GET',
      headers: { ...this.#target.headers, ...(sent && { 'content-type': 'application/json' }) },
      body: sent && JSON.stringify(sent),
      proxy: isPrivate(url) ? undefined : {},
      maxBytes: MAX_LISTING_BYTES,
      signal: this.#signal,
    })
    this.statuses.push(statusCode)
    this.gaveWebPage = String(headers['content-type']).startsWith('text/html')
    const text = await body.text()
    return statusCode < 300 ? schema.safeParse(parseObject(text)).data : undefined
  }
}

/** Where a server has its own API, beside OpenAI's. */
export const rootOf = (address: string): string => address.replace(/\/(v1|api|api\/v[01])$/, '')
