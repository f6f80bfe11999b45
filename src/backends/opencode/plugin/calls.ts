/**
 * Puts the tool calls of a chat-completions stream together. Servers leave out ids and indexes, repeat them for different
 * calls, and repeat the name in every delta, so only the whole stream shows where one call ends and the next begins.
 */
import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { isRecord, parseObject } from '../../../system/json.ts'

export interface CallDelta {
  index?: number | undefined
  id?: string | undefined
  function?: { name?: string | undefined; arguments?: unknown } | undefined
}

/** A delta that has a name, with the nameless deltas that follow it. It is a whole call or a part of one. */
interface CallFragment {
  index: number | undefined
  id: string | undefined
  name: string
  arguments: string
  /** Further fields, such as Gemini's signature. */
  extras: object
  position: number
}

export class Calls {
  readonly #pieces: CallFragment[] = []

  add({ index, id: givenId, function: written, ...extras }: CallDelta): void {
    const { name = '', arguments: given } = written ?? {}
    const id = givenId || undefined
    const json = isRecord(given) ? JSON.stringify(given) : typeof given === 'string' ? given : ''
    const last = this.#lastPieceOf(index, id)
    const continuesName = last?.id && (id ?? last.id) === last.id && last.index === index && !last.arguments
    if (!last || (name && last.name && !(continuesName && name !== last.name))) {
      this.#pieces.push({ index, id, name, arguments: json, extras, position: this.#pieces.length })
      return
    }
    last.id ??= id
    last.name += name
    last.arguments += json
    last.extras = { ...extras, ...last.extras }
  }

  /** The calls as one delta, each with an index and an id of its own. */
  assemble(): object[] {
    const pieces = this.#pieces.filter((piece) => piece.name || piece.arguments)
    const groups = Map.groupBy(pieces, ({ index, id, name }) => JSON.stringify([index ?? id, name]))
    const calls = [...groups.values()].flatMap(callsIn).sort((a, b) => a.position - b.position)
    return calls.map(({ id, name, arguments: json, extras }, index) => {
      const isOwnId = id && calls.findIndex((other) => other.id === id) === index
      return { ...extras, index, id: isOwnId ? id : randomUUID(), function: { name, arguments: json } }
    })
  }

  #lastPieceOf(index: number | undefined, id: string | undefined): CallFragment | undefined {
    const atIndex = (piece: CallFragment): boolean => index === undefined || piece.index === index
    const hasId = (piece: CallFragment): boolean => id !== undefined && piece.id === id
    const last = this.#pieces.at(-1)
    if (last && atIndex(last) && (hasId(last) || !id)) return last
    return (
      this.#pieces.findLast((piece) => atIndex(piece) && hasId(piece)) ??
      this.#pieces.findLast(atIndex) ??
      this.#pieces.findLast(hasId)
    )
  }
}

/** The calls among pieces that have the same index and name. */
function callsIn(pieces: CallFragment[]): CallFragment[] {
  const isOneCall = Boolean(parseObject(pieces.map((piece) => piece.arguments).join('')))
  const calls: CallFragment[] = []
  for (const piece of pieces) {
    const last = calls.at(-1)
    if (last && (isOneCall || !startsCall(piece, last))) {
      last.arguments += piece.arguments
      continue
    }
    const earlier = calls.filter(({ id }) => id === piece.id)
    const input = parseObject(piece.arguments)
    // Some servers send a finished call again, and some open a call with `{}`. Neither may make it run twice.
    if (earlier.some((call) => isDeepStrictEqual(parseObject(call.arguments), input))) continue
    const opened = earlier.find((call) => call.id && call.arguments === '{}')
    if (opened) opened.arguments = piece.arguments
    else calls.push({ ...piece })
  }
  return calls
}

function startsCall(piece: CallFragment, last: CallFragment): boolean {
  if (!piece.arguments.trimStart().startsWith('{')) return false
  return Boolean(parseObject(last.arguments) || (piece.id !== last.id && parseObject(piece.arguments)))
}
