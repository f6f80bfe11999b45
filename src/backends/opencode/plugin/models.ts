/** OpenCode's models, as the plugin sees them. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { OpenCode } from './opencode.ts'
import type { GatewayRequest } from './protocol.ts'

type Listed = Awaited<ReturnType<OpenCode['model']['list']>>['data']

/**
 * OpenCode would end a request after 5 minutes without headers, or 15 without a chunk. A WebSocket would hide the
 * provider's bytes from us, and send only what is new.
 */
const SETTINGS = { timeout: false, headerTimeout: false, chunkTimeout: false, transport: 'http' }

/** After its start, OpenCode asks some servers for their models, and does not say when it has finished. */
const DISCOVERY_MS = 4000
const SETTLE_MS = 250

export class Models {
  readonly #opencode: OpenCode
  #preparedAt = 0

  constructor(opencode: OpenCode) {
    this.#opencode = opencode
  }

  /** Call once OpenCode's own plugins have loaded: the last transform wins, and one of theirs applies the config. */
  async prepare(): Promise<void> {
    await this.#opencode.provider.transform((providers) => {
      for (const { provider } of providers.list()) {
        providers.update(provider.id, (each) => (each.settings = { ...each.settings, ...SETTINGS }))
      }
    })
    this.#preparedAt = performance.now()
  }

  /** Waits for models from each of these providers. Of `settings`, which holds keys, only the address leaves. */
  async list(providers: string[]): Promise<object[]> {
    await this.#discover(
      (all) => this.#age > SETTLE_MS && providers.every((name) => all.some(({ providerID }) => providerID === name)),
    )
    const { data } = await this.#opencode.model.list()
    return data.map((model) => ({ ...model, headers: {}, settings: { baseURL: model.settings?.baseURL } }))
  }

  waitFor({ providerID, id }: GatewayRequest['model']): Promise<void> {
    return this.#discover((all) => all.some((model) => model.providerID === providerID && model.id === id))
  }

  get #age(): number {
    return performance.now() - this.#preparedAt
  }

  async #discover(isEnough: (all: Listed) => boolean): Promise<void> {
    while (this.#age < DISCOVERY_MS && !isEnough((await this.#opencode.model.list()).data)) await sleep(25)
  }
}
