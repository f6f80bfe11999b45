/** A record of the traffic with a CLI that keeps each message's shape and protocol words, and no other text. */
import { type Tap, isRecord } from '../system/json.ts'

const PROTOCOL_WORDS =
  /^(jsonrpc|method|sessionUpdate|kind|type|status|stopReason|outcome|configId|modelId|source|unit|\w*[eE]rror(Type|Name))$/
const MAX_MESSAGES = 20_000

export class WireTrace {
  readonly messages: { ms: number; direction: string; message: unknown }[] = []
  readonly #start = Date.now()

  readonly tap: Tap = (direction, message) => {
    if (this.messages.length < MAX_MESSAGES) {
      this.messages.push({ ms: Date.now() - this.#start, direction, message: shapeOf(message, '') })
    }
  }
}

function shapeOf(value: unknown, key: string): unknown {
  if (typeof value === 'string') {
    return PROTOCOL_WORDS.test(key) && /^[\w./:-]{1,64}$/.test(value) ? value : `<${value.length} characters>`
  }
  if (Array.isArray(value)) return value.map((item) => shapeOf(item, key))
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, shapeOf(item, name)]))
    : value
}
