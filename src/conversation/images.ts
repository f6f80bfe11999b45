/** Turns images into bytes for one agent session or one request, or into a note that says why not. */
import { messageOf } from './failure.ts'
import type { Image, Part } from './message.ts'
import type { LaunchKey } from './request.ts'

/** Content as it goes to a model. ACP and MCP both have this shape. */
export type Block = { type: 'text'; text: string } | { type: 'image'; mimeType: string; data: string }

export interface ImageLimits {
  bytes: number
  pixels: number
}

export type ReadImage = (image: Image, signal: AbortSignal) => Promise<Uint8Array>

export interface ImageStore {
  read: ReadImage
  /** What each model made of each image. A DSH session's agents share it, so that a summary profits from it too. */
  verdicts: Map<string, 'accepted' | 'rejected' | 'omitted'>
}

type Viewer = Pick<LaunchKey, 'model' | 'seesImages'>

export class Images {
  readonly #store: ImageStore
  readonly #limits: ImageLimits
  /** Keys into the verdicts. */
  readonly #sent = new Set<string>()

  constructor(store: ImageStore, limits: ImageLimits) {
    this.#store = store
    this.#limits = limits
  }

  load(parts: Part[], viewer: Viewer, signal: AbortSignal): Promise<Block[]> {
    return Promise.all(
      parts.map(async (part) => (part.type === 'text' ? part : this.#load(part.image, viewer, signal))),
    )
  }

  /** The model has answered, so it took the images sent so far. */
  accept(): void {
    for (const key of this.#sent) this.#store.verdicts.set(key, 'accepted')
  }

  /** A rejected image fails every later turn, and the agent does not say which it was. Returns whether any is suspect. */
  reject(): boolean {
    const unproven = [...this.#sent].filter((key) => !this.#store.verdicts.has(key))
    for (const key of unproven.length > 0 ? unproven : this.#sent) this.#store.verdicts.set(key, 'rejected')
    return this.#sent.size > 0
  }

  async #load(image: Image, { model, seesImages }: Viewer, signal: AbortSignal): Promise<Block> {
    const { bytes, pixels } = this.#limits
    const key = `${model} ${image.id}`
    if (!seesImages) return omissionNote('this model reads only text')
    if (this.#store.verdicts.get(key) === 'rejected') return omissionNote('the model service rejected it')
    const leaveOut = (reason: string): Block => {
      this.#store.verdicts.set(key, 'omitted')
      return omissionNote(`${reason}. Tell the user`)
    }
    if (Math.max(image.width, image.height) > pixels) return leaveOut(`it is over ${pixels} pixels on a side`)
    if (image.bytes > bytes) return leaveOut(`it is ${image.bytes} bytes, and the limit is ${bytes}`)
    try {
      const data = Buffer.from(await this.#store.read(image, signal)).toString('base64')
      this.#sent.add(key)
      return { type: 'image', mimeType: image.mediaType, data }
    } catch (error) {
      return omissionNote(`it could not be read (${messageOf(error)})`)
    }
  }
}

export function omissionNote(reason: string): { type: 'text'; text: string } {
  return { type: 'text', text: `[An image was left out here: ${reason}.]` }
}
