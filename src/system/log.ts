/** The plugin's own log, since DSH shows none. Callers give it no conversation text and no secrets. */
import { appendFileSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { LOG_HEADER, isTaken } from './ownership.ts'

const MAX_BYTES = 256 * 1024

export class Log {
  readonly #dataDir: () => string

  constructor(dataDir: () => string) {
    this.#dataDir = dataDir
  }

  get file(): string {
    return join(this.#dataDir(), 'plugin.log')
  }

  write(line: string): void {
    try {
      mkdirSync(this.#dataDir(), { recursive: true, mode: 0o700 })
      const { file } = this
      if (isTaken(file)) return
      const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0
      const isFull = size > MAX_BYTES
      if (isFull && isTaken(`${file}.1`)) rmSync(file)
      else if (isFull) renameSync(file, `${file}.1`)
      const header = size === 0 || isFull ? LOG_HEADER : ''
      const text = line.replaceAll(/\s+/g, ' ').slice(0, 1000)
      appendFileSync(file, `${header}${new Date().toISOString()} ${text}\n`, { mode: 0o600 })
    } catch {
      // There is nowhere else to say it, and the doctor reports a folder that cannot be written.
    }
  }

  /** For work that serves no step, and must not take DSH down. */
  attempt(work: () => unknown): void {
    try {
      work()
    } catch (error) {
      this.bug(error)
    }
  }

  /** Where it happened, without the message, which may quote a conversation. */
  readonly bug = (error: unknown): void => {
    const frames =
      error instanceof Error
        ? error.stack
            ?.replace(error.message, '')
            .match(/^\s+at .*/gm)
            ?.slice(0, 4)
        : []
    this.write(`error ${error instanceof Error ? error.name : typeof error} ${frames?.join('') ?? ''}`)
  }
}
