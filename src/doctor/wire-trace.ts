/**
 * A record of the traffic with a CLI, in the form that `test/backends/kiro/recordings.test.ts` plays. Each connection is
 * a line `{about}`, and then a line `{from, ms, msg}` for each message. A string is kept only if it is a word of the
 * protocol. Any other is replaced by a number, and equal strings get the same one, so that ids still match.
 */
import { BRIDGE_NAME } from '../actors/bridge/route.ts'
import { type RecordWire, isRecord } from '../system/json.ts'
import { LOOKUP } from './test-material.ts'

const MAX_MESSAGES = 20_000

/** The fields whose values are words of the protocol. */
const WORD_FIELDS =
  /^(jsonrpc|method|sessionUpdate|kind|askKind|type|status|stopReason|outcome|optionId|configId|modelId|currentModelId|source|unit|capability|toolId|trigger|cause|reason|disabledReason|\w*[eE]rror(Type|Name))$/

/** The fields that a model or a tool fills. No string below them is kept. */
const FREE_FIELDS = /^(rawInput|rawOutput|arguments|input|headers|env)$/

/** A method's name has slashes, but it does not look like a path or an address. */
const WORD = /^(?=.{1,64}$)[\w.-]+$|^(session|fs|terminal|_[a-z.]+)(\/\w+){1,3}$/

const call = `@${BRIDGE_NAME}/${LOOKUP.name}`
const OUR_WORDS = [BRIDGE_NAME, `mcp:${BRIDGE_NAME}`, `@${BRIDGE_NAME}`, LOOKUP.name, call, `Running: ${call}`]

interface Connection {
  about: Record<string, string>
  lines: string[]
}

export class WireTrace {
  readonly #connections: Connection[] = []
  #count = 0

  readonly record: RecordWire = (about, publicWords = []) => {
    const connection: Connection = { about, lines: [] }
    this.#connections.push(connection)
    const redactor = new Redactor([...OUR_WORDS, ...publicWords])
    const start = Date.now()
    return (from, message) => {
      if (++this.#count > MAX_MESSAGES) return
      connection.lines.push(JSON.stringify({ from, ms: Date.now() - start, msg: redactor.redact(message) }))
    }
  }

  /** `by` names the versions of the plugin and of Node. */
  format(by: string): string {
    const connections = this.#connections.length > 0 ? this.#connections : [{ about: {}, lines: [] }]
    const lines = connections.flatMap(({ about, lines: own }) => [
      JSON.stringify({ about: { format: 2, by, ...about, server: BRIDGE_NAME } }),
      ...own,
    ])
    return `${lines.join('\n')}\n`
  }
}

class Redactor {
  readonly #publicWords: readonly string[]
  readonly #numbers = new Map<string, number>()

  constructor(publicWords: readonly string[]) {
    this.#publicWords = publicWords
  }

  /** `isWord`: the value is in a field that holds a word of the protocol. `words` adds to such fields, for all below it. */
  redact(value: unknown, isWord = false, words: readonly string[] | 'none' = []): unknown {
    if (typeof value === 'string') return this.#redactString(value, isWord)
    if (Array.isArray(value)) return value.map((item) => this.redact(item, isWord, words))
    if (!isRecord(value)) return value
    const here = words === 'none' ? words : [...words, ...namingFieldsOf(value)]
    const entries = Object.entries(value).map(([key, item]) => {
      const holdsWord = here !== 'none' && (WORD_FIELDS.test(key) || here.includes(key))
      const name = /^[\w$]{1,40}$/.test(key) ? key : this.#redactString(key, false)
      return [name, this.redact(item, holdsWord, FREE_FIELDS.test(key) ? 'none' : here)]
    })
    return Object.fromEntries(entries)
  }

  #redactString(text: string, isWord: boolean): string {
    if (text === '' || this.#publicWords.includes(text) || (isWord && WORD.test(text))) {
      return text
    }
    const number = this.#numbers.get(text) ?? this.#numbers.size + 1
    this.#numbers.set(text, number)
    return `(string ${number}, length ${text.length})`
  }
}

/** The names of built-in tools, settings and models are the agent's own. Those of modes may be the user's. */
function namingFieldsOf({ source, id, currentValue }: Record<string, unknown>): string[] {
  if (source === 'builtin' || source === 'built-in') return ['name', 'tag']
  if (id === 'model' || id === 'effortLevel') return ['id', 'value', 'currentValue', 'effortLevels']
  return currentValue === undefined ? [] : ['id']
}
