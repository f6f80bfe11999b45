/** The status of the most recently used chats. Their figures are kept in the data folder, one small file each. */
import { join } from 'node:path'
import { digest } from '../conversation/digest.ts'
import { keepNewest, writeJson } from '../system/files.ts'
import type { Log } from '../system/log.ts'
import { pathsIn } from '../system/ownership.ts'
import { ChatStatus } from './chat-status.ts'
import { changedAt, readFigures } from './figures.ts'
import { type Spending, addTo, dayOf } from './spending.ts'

const MAX_IN_MEMORY = 1000
/** More are kept if they are of this month, whose total needs them. */
const MAX_ON_DISK = 5000

/** Long enough to keep the write out of a step's way. */
const SAVE_DELAY_MS = 250

const hasOurName = (file: string): boolean => /[\\/][\da-f]{16}\.json$/.test(file)

function usedThisMonth(files: string[]): string[] {
  const now = new Date()
  const since = new Date(now.getFullYear(), now.getMonth()).getTime()
  return files.filter((file) => changedAt(file) >= since)
}

export class ChatStatuses {
  readonly #parentOf: (sessionId: string) => string | undefined
  readonly #dataDir: () => string
  readonly #log: Log
  readonly #statuses = new Map<string, ChatStatus>()
  readonly #unsaved = new Map<string, ChatStatus>()
  #timer: NodeJS.Timeout | undefined
  #isPruned = false

  constructor(dataDir: () => string, log: Log, parentOf: (sessionId: string) => string | undefined) {
    this.#parentOf = parentOf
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

  /** What all chats have spent, in every DSH that shares the data folder. */
  totals(): { today: Spending; month: Spending } {
    const chats = new Map(usedThisMonth(this.#files()).map((file) => [file, readFigures(file)]))
    for (const [id, { figures }] of this.#unsaved) chats.set(this.#fileOf(id), figures)
    const days = [...chats.values()].flatMap((figures) => Object.entries(figures?.days ?? {}))
    const sum = (period: string): Spending =>
      days.reduce((total, [day, spent]) => (day.startsWith(period) ? addTo(total, spent) : total), {})
    const today = dayOf(Date.now())
    return { today: sum(today), month: sum(today.slice(0, 'yyyy-mm'.length)) }
  }

  /** If the data folder cannot be written, the figures last as long as DSH does. */
  save(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.#unsaved.size === 0) return
    for (const [id, { figures }] of this.#unsaved) if (writeJson(this.#fileOf(id), figures)) this.#unsaved.delete(id)
    if (this.#isPruned) return
    this.#isPruned = true
    this.#log.attempt(() => {
      const files = this.#files()
      if (files.length > MAX_ON_DISK) keepNewest(files, Math.max(MAX_ON_DISK, usedThisMonth(files).length))
    })
  }

  #read(sessionId: string): ChatStatus {
    const changed = (): void => {
      this.#unsaved.set(sessionId, status)
      this.#timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS)
    }
    const ancestors = (id = sessionId): ChatStatus[] => {
      const parent = this.#parentOf(id)
      return parent === undefined ? [] : [this.of(parent), ...ancestors(parent)]
    }
    const status = new ChatStatus({ figures: readFigures(this.#fileOf(sessionId)), changed, ancestors })
    return status
  }

  #files(): string[] {
    return pathsIn(join(this.#dataDir(), 'chats')).filter(hasOurName)
  }

  #fileOf(sessionId: string): string {
    return join(this.#dataDir(), 'chats', `${digest(sessionId)}.json`)
  }
}
