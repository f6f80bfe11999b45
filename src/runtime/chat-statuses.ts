/** The status of the most recently used chats. Their figures are kept in the data folder, one small file each. */
import { join } from 'node:path'
import { digest } from '../conversation/digest.ts'
import { keepNewest, readJson, writeJson } from '../system/files.ts'
import type { Log } from '../system/log.ts'
import { pathsIn } from '../system/ownership.ts'
import { ChatStatus, figuresSchema } from './chat-status.ts'

const MAX_IN_MEMORY = 1000
const MAX_ON_DISK = 5000

/** Long enough to keep the write out of a step's way. */
const SAVE_DELAY_MS = 250

const hasOurName = (file: string): boolean => /[\\/][\da-f]{16}\.json$/.test(file)

export class ChatStatuses {
  readonly #dataDir: () => string
  readonly #log: Log
  readonly #statuses = new Map<string, ChatStatus>()
  readonly #unsaved = new Map<string, ChatStatus>()
  #timer: NodeJS.Timeout | undefined
  #isPruned = false

  constructor(dataDir: () => string, log: Log) {
    this.#log = log
    this.#dataDir = dataDir
  }

  of(sessionId: string): ChatStatus {
    const status = this.#statuses.get(sessionId) ?? this.#unsaved.get(sessionId) ?? this.#read(sessionId)
    this.#statuses.delete(sessionId)
    this.#statuses.set(sessionId, status)
    const [oldest] = this.#statuses.keys()
    if (oldest && this.#statuses.size > MAX_IN_MEMORY) this.#statuses.delete(oldest)
    return status
  }

  /** If the data folder cannot be written, the figures last as long as DSH does. */
  save(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.#unsaved.size === 0) return
    for (const [id, { figures }] of this.#unsaved) writeJson(this.#fileOf(id), figures)
    this.#unsaved.clear()
    if (this.#isPruned) return
    this.#isPruned = true
    this.#log.attempt(() => keepNewest(pathsIn(join(this.#dataDir(), 'chats')).filter(hasOurName), MAX_ON_DISK))
  }

  #read(sessionId: string): ChatStatus {
    const changed = (): void => {
      this.#unsaved.set(sessionId, status)
      this.#timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS)
    }
    const status = new ChatStatus({ figures: readJson(this.#fileOf(sessionId), figuresSchema), changed })
    return status
  }

  #fileOf(sessionId: string): string {
    return join(this.#dataDir(), 'chats', `${digest(sessionId)}.json`)
  }
}
