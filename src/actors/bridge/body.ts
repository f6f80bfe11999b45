/** Reads the body of a request to the bridge, within its limits. */
import type { IncomingMessage } from 'node:http'

export const MAX_BODY_BYTES = 32 * 2 ** 20
export const MAX_DEPTH = 256

export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export async function readBody(request: IncomingMessage): Promise<unknown> {
  const tooLarge = (): Refusal => new Refusal(413, `A request may be at most ${MAX_BODY_BYTES / 2 ** 20} MiB.`)
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge()
  const chunks: Buffer[] = []
  let size = 0
  const body: AsyncIterable<Buffer> = request.iterator({ destroyOnReturn: false })
  for await (const chunk of body) {
    size += chunk.length
    if (size > MAX_BODY_BYTES) throw tooLarge()
    chunks.push(chunk)
  }
  const json = Buffer.concat(chunks).toString()
  if (isTooDeep(json)) throw new Refusal(400, `A request may be at most ${MAX_DEPTH} levels deep.`)
  try {
    return JSON.parse(json)
  } catch {
    throw new Refusal(400, 'The request is not JSON.')
  }
}

/** Counted on the text, since parsing a deep one is what takes the memory. */
function isTooDeep(json: string): boolean {
  let depth = 0
  let quoted = false
  for (let at = 0; at < json.length && depth <= MAX_DEPTH; at++) {
    const character = json[at]
    if (character === '"') quoted = !quoted
    else if (quoted) at += character === '\\' ? 1 : 0
    else if (character === '{' || character === '[') depth++
    else if (character === '}' || character === ']') depth--
  }
  return depth > MAX_DEPTH
}
