/** OpenCode's models, as the plugin sees them. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { ListedModel, OpenCode, ProviderEditor } from './opencode.ts'
import type { GatewayRequest } from './protocol.ts'

type ModelDeclaration = NonNullable<GatewayRequest['served']> & GatewayRequest['model']

/**
 * OpenCode would end a request after 5 minutes without headers, or 15 without a chunk. A WebSocket would hide the
 * provider's bytes from us, and send only what is new.
 */
const SETTINGS = { timeout: false, headerTimeout: false, chunkTimeout: false, transport: 'http' }

/** After its start, OpenCode asks some servers for their models, and does not say when it has finished. */
const DISCOVERY_MS = 4000

const OPENAI_COMPATIBLE = '@opencode/ai/providers/openai-compatible'

const nameOf = ({ providerID, id }: GatewayRequest['model']): string => `${providerID}/${id}`

export class Models {
  readonly #opencode: OpenCode
  readonly #served = new Map<string, ModelDeclaration>()
  /** Each model that we have declared, as OpenCode had it before, if it had it at all. */
  readonly #originals = new Map<string, ListedModel | undefined>()
  readonly #awaited = new Set<string>()
  #reloaded = Promise.resolve()
  #preparedAt = 0

  constructor(opencode: OpenCode) {
    this.#opencode = opencode
  }

  /** Call once OpenCode's own plugins have loaded: the last transform wins, and one of theirs applies the config. */
  async prepare(): Promise<void> {
    await this.#opencode.provider.transform((providers) => {
      for (const served of this.#served.values()) declare(providers, served)
      for (const { provider } of providers.list()) {
        providers.update(provider.id, (each) => {
          each.package ||= OPENAI_COMPATIBLE
          each.settings = { ...each.settings, ...SETTINGS }
        })
      }
    })
    this.#preparedAt = performance.now()
  }

  /** Lists the models once the process is `settleMs` old. A model's `settings` may hold keys, so only its address is returned. */
  async list(settleMs: number): Promise<object[]> {
    await sleep(Math.max(0, settleMs - this.#age))
    const { data } = await this.#opencode.model.list()
    // What we declared is left out. It would come back as if the user had chosen it, and outlast a change on the server.
    return data
      .flatMap((model) => (this.#originals.has(nameOf(model)) ? (this.#originals.get(nameOf(model)) ?? []) : model))
      .map((model) => ({ ...model, headers: {}, settings: { baseURL: model.settings?.baseURL } }))
  }

  /** Resolves when OpenCode has the request's model, or will not get it. */
  async prepareFor({ model, served }: GatewayRequest): Promise<void> {
    const name = nameOf(model)
    const find = async (): Promise<ListedModel | undefined> =>
      (await this.#opencode.model.list()).data.find((each) => nameOf(each) === name)
    if (served && !this.#originals.has(name)) {
      const original = await find()
      if (!this.#originals.has(name)) this.#originals.set(name, original)
    }
    const wanted = served && { ...served, providerID: model.providerID, id: model.id }
    if (wanted && JSON.stringify(wanted) !== JSON.stringify(this.#served.get(name))) {
      this.#served.set(name, wanted)
      this.#reloaded = this.#opencode.provider.reload()
    }
    await this.#reloaded
    if (served || this.#awaited.has(name)) return
    while (this.#age < DISCOVERY_MS && !(await find())) await sleep(25)
    this.#awaited.add(name)
  }

  get #age(): number {
    return performance.now() - this.#preparedAt
  }
}

function declare(providers: ProviderEditor, served: ModelDeclaration): void {
  const { providerID, id, address, contextWindow, seesImages, reportsProgress } = served
  providers.update(providerID, (provider) => {
    provider.activation = 'enabled'
    provider.settings = { ...provider.settings, baseURL: address }
  })
  providers.models.update(providerID, id, (model) => {
    const { limit, capabilities } = model
    // Otherwise llama.cpp sends nothing, not even headers, while it reads a long prompt.
    if (reportsProgress) model.body = { return_progress: true, ...model.body }
    limit.context = contextWindow
    capabilities.tools = true
    capabilities.input = seesImages ? ['text', 'image'] : ['text']
  })
}
