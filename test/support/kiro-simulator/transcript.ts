/** A session on disk, one message to a line. V3 files it under a hash of its working folder, and replays it on a load. */
import { createHash } from 'node:crypto'
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { kiroHome } from './profile.ts'

export function transcriptOf(id, cwd = undefined) {
  const folder = cwd ? join(createHash('sha256').update(cwd).digest('hex').slice(0, 16), id) : 'cli'
  return join(kiroHome(), 'sessions', folder, `${id}.jsonl`)
}

export class Transcript {
  file
  #saved = 0

  constructor(id, cwd) {
    this.file = transcriptOf(id, cwd)
  }

  exists() {
    return existsSync(this.file)
  }

  open(history) {
    mkdirSync(dirname(this.file), { recursive: true })
    appendFileSync(this.file, '')
    this.#saved = history.length
    return this
  }

  save(history, credits) {
    const lines = [...history.slice(this.#saved), { credits }].map((line) => `${JSON.stringify(line)}\n`)
    this.#saved = history.length
    if (this.exists()) appendFileSync(this.file, lines.join(''))
  }

  delete() {
    rmSync(this.file, { force: true })
  }

  /** A line that cannot be read is skipped. */
  read() {
    return (this.exists() ? readFileSync(this.file, 'utf8') : '').split('\n').flatMap((line) => {
      try {
        return [JSON.parse(line)]
      } catch {
        return []
      }
    })
  }

  /** Sends its frames, credits included, and returns the history. */
  replay(frames, marked) {
    const send = (body, kiro = {}) =>
      frames.update({ ...body, _meta: { kiro: { ...kiro, ...(marked && { replay: true }) } } })
    const lines = this.read()
    for (const { role, content, tool_calls: calls = [], tool_call_id: answered, credits } of lines) {
      if (role === 'user') for (const block of content) send({ sessionUpdate: 'user_message_chunk', content: block })
      if (role === 'assistant') {
        send({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: content.trim() } })
      }
      for (const { id, name } of calls) send({ sessionUpdate: 'tool_call', toolCallId: id, title: name })
      if (answered) send({ sessionUpdate: 'tool_call_update', toolCallId: answered, status: 'completed' })
      if (!credits) continue
      const promptTurnSummaries = credits.map((usage) => ({ unit: 'credit', usage }))
      send({ sessionUpdate: 'session_info_update' }, { kind: 'turn_completion', promptTurnSummaries })
    }
    return lines.filter(({ role }) => role)
  }
}
