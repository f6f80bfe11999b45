/** Puts DSH's system prompt, messages, tools and options in place of OpenCode's. */
import type { OpenCode, OpenCodePart, RequestDraft } from './opencode.ts'
import { type GatewayPart, type GatewayRequest, SLOT_PREFIX } from './protocol.ts'

/** Every registered tool slows every request a little, so they are added in steps. */
const SLOT_STEP = 32

/** One white pixel. */
const SAMPLE_IMAGE =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=='

export class Content {
  readonly #opencode: OpenCode
  #slots = SLOT_STEP
  #reloaded: Promise<void> = Promise.resolve()
  /** OpenCode takes an image in a user message only as an instance of its own class, which it does not export. */
  #mediaClass: Function | undefined

  constructor(opencode: OpenCode) {
    this.#opencode = opencode
  }

  /** OpenCode drops any tool that is not registered. So we register placeholder tools, and each request renames them. */
  async registerSlots(): Promise<void> {
    const slot = { description: 'Unused.', input: { type: 'object' }, options: { codemode: false } }
    await this.#opencode.tool.transform((tools) => {
      for (let n = 0; n < this.#slots; n++) {
        tools.add({ ...slot, name: `${SLOT_PREFIX}${n}`, execute: async () => ({ content: 'DSH runs this call.' }) })
      }
    })
  }

  /** Makes room for the request's tools. Gives the files to prompt with, so that `fill` can take the image class from one. */
  async prepare({ tools, messages }: GatewayRequest): Promise<{ uri: string }[]> {
    if (tools.length > this.#slots) {
      this.#slots = Math.ceil(tools.length / SLOT_STEP) * SLOT_STEP
      this.#reloaded = this.#opencode.tool.reload()
    }
    await this.#reloaded
    const needsClass = !this.#mediaClass && messages.some(({ content }) => content.some(({ type }) => type === 'image'))
    return needsClass ? [{ uri: SAMPLE_IMAGE }] : []
  }

  fill(draft: RequestDraft, { system, messages, tools, options, outputLimit }: GatewayRequest): void {
    this.#mediaClass ??= draft.messages[0]?.content.find(({ media }) => media)?.media?.constructor
    const slots = Object.entries(draft.tools).flatMap(([name, slot]) => (name.startsWith(SLOT_PREFIX) ? [slot] : []))
    draft.tools = Object.fromEntries(
      tools.map(({ name, description, input }, at) => {
        const slot = slots[at]
        if (!slot) throw new Error(`OpenCode has no room for the tool "${name}"`)
        return [name, Object.assign(slot, { description, input })]
      }),
    )
    draft.system = system ? [{ type: 'text', text: system }] : []
    draft.messages = messages.map(({ role, content }) => ({ role, content: content.map((part) => this.#adopt(part)) }))
    const { maxTokens, ...sampling } = options
    const wanted = maxTokens ?? draft.options.maxTokens
    const limit = wanted === undefined || outputLimit === undefined ? undefined : Math.min(wanted, outputLimit)
    Object.assign(draft.options, sampling, { maxTokens: limit })
  }

  #adopt(part: GatewayPart): OpenCodePart {
    if (part.type !== 'image') return part
    if (!this.#mediaClass) throw new Error('OpenCode does not accept an image')
    const source = { type: 'base64', mediaType: part.mimeType, data: part.data }
    return { type: 'media', media: Reflect.construct(this.#mediaClass, [{ source }]) }
  }
}
