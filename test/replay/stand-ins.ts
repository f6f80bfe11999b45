/** A trace has no text. This makes up keys and histories that the planner relates to each other as it did the real ones. */
import { KEY, reply, user } from '../../machines/samples/conversation.ts'
import { checkpointOf, replayStateFor, resumePointOf } from '../../src/conversation/checkpoint.ts'
import { PICTURE } from '../conversation/samples.ts'

const publicPartOf = ({ model, effort, seesImages }) => ({ model, effort, seesImages })
const callIdsIn = (news) => news.flatMap(({ callId }) => callId ?? [])

function messageFor({ callId, isError, characters, images }) {
  const parts = [{ type: 'text', text: 'x'.repeat(characters) }, ...Array(images).fill(PICTURE)]
  return callId ? { role: 'tool', callId, isError, parts } : { role: 'user', source: 'user', parts }
}

export class StandIns {
  #count = 0
  /** The history at which the agent was loaded. */
  #loaded = this.#newHistory([])

  /** The event of an entry, for a root actor whose context is `context`. */
  eventFor({ event: type, data }, context) {
    if (type === 'host.requested') return { type, request: this.#request(data, context) }
    if (type === 'host.opened' && data.key) return { type, key: { ...KEY, ...publicPartOf(data.key) } }
    if (type !== 'agent.ready' || !data.traits.loaded) return { ...data, type }
    const point = data.isLoadedForStep && context.step && resumePointOf(context.step)
    this.#loaded = point ? point.messages : this.#newHistory([])
    return { type, traits: { ...data.traits, loaded: checkpointOf(context.key, this.#loaded) } }
  }

  /** The context of a session that is about to get the request of this entry. */
  sessionContext(context, { data: { relation } }) {
    const keyFor = (key) => key && { ...KEY, ...publicPartOf(key) }
    const { ledger } = context
    return {
      ...context,
      key: keyFor(context.key),
      ledger: ledger && {
        ...ledger,
        key: keyFor(ledger.key),
        traits: { ...ledger.traits, loaded: ledger.traits.loaded && checkpointOf(keyFor(ledger.key), this.#loaded) },
        messages: ledger.messages > 0 ? this.#newHistory(callIdsIn(relation.news)) : [],
      },
    }
  }

  #request({ request, relation: { changed, continues, checkpoint, news } }, { ledger, key: lastKey }) {
    const key = { ...(ledger?.key ?? lastKey ?? KEY), ...publicPartOf(request.key) }
    for (const part of changed) key[part] = part === 'tools' ? [{ name: this.#newText() }] : this.#newText()
    const earlier =
      (continues && ledger?.messages) || (checkpoint === 'loaded' ? this.#loaded : this.#newHistory(callIdsIn(news)))
    const last = { ...earlier.at(-1), replayState: checkpoint && replayStateFor(checkpointOf(key, earlier)) }
    return { ...request, key, messages: [...earlier.slice(0, -1), last, ...news.map(messageFor)] }
  }

  #newHistory(callIds: string[]): readonly any[] {
    return [user(this.#newText()), reply('', ...callIds)]
  }

  #newText() {
    return `text ${++this.#count}`
  }
}
