/** The plugin's own log, since DSH shows none. Callers give it no conversation text and no secrets. */
import { appendFileSync, mkdirSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'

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
      const size = statSync(this.file, { throwIfNoEntry: false })?.size ?? 0
      if (size > MAX_BYTES) renameSync(this.file, `${this.file}.1`)
      appendFileSync(this.file, `${new Date().toISOString()} ${line.replaceAll(/\s+/g, ' ').slice(0, 1000)}\n`, {
        mode: 0o600,
      })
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
