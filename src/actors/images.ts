/** Turns a DSH session's images into bytes for the agent, or into a note that says why not. */
import { messageOf } from '../conversation/failure.ts'
import type { Image, Part } from '../conversation/message.ts'
import type { Block, ImageLimits } from './driver.ts'

export type ReadImage = (image: Image, signal: AbortSignal) => Promise<Uint8Array>

export class Images {
  readonly #read: ReadImage
  readonly #limits: ImageLimits
  readonly #unproven = new Set<string>()
  readonly #proven = new Set<string>()
  readonly #rejected = new Set<string>()

  constructor(read: ReadImage, limits: ImageLimits) {
    this.#read = read
    this.#limits = limits
  }

  load(parts: Part[], seesImages: boolean, signal: AbortSignal): Promise<Block[]> {
    return Promise.all(
      parts.map(async (part) => (part.type === 'text' ? part : this.#load(part.image, seesImages, signal))),
    )
  }

  /** The model has answered, so it took the images sent so far. */
  accept(): void {
    for (const id of this.#unproven) this.#proven.add(id)
    this.#unproven.clear()
  }

  /** A rejected image fails every later turn, and the agent does not say which it was. Returns whether any is suspect. */
  reject(): boolean {
    const suspects = this.#unproven.size > 0 ? this.#unproven : this.#proven
    const found = suspects.size > 0
    for (const id of suspects) this.#rejected.add(id)
    suspects.clear()
    return found
  }

  async #load(image: Image, seesImages: boolean, signal: AbortSignal): Promise<Block> {
    const { bytes, pixels } = this.#limits
    if (!seesImages) return note('this model reads only text')
    if (this.#rejected.has(image.id)) return note('the model service rejected it')
    if (Math.max(image.width, image.height) > pixels) return note(`it is over ${pixels} pixels on a side`)
    if (image.bytes > bytes) return note(`it is ${image.bytes} bytes, and the limit is ${bytes}`)
    try {
      const data = Buffer.from(await this.#read(image, signal)).toString('base64')
      if (!this.#proven.has(image.id)) this.#unproven.add(image.id)
      return { type: 'image', mimeType: image.mediaType, data }
    } catch (error) {
      return note(`it could not be read (${messageOf(error)})`)
    }
  }
}

function note(reason: string): Block {
  return { type: 'text', text: `[An image was left out here: ${reason}.]` }
}
