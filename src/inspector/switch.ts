/** Turns the inspector on and off. Its code is not loaded until it is first turned on. */
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Settings } from '../config/schema.ts'
import { writePrivate } from '../system/files.ts'
import type { Scope } from '../system/scope.ts'
import type { Source } from './recorder.ts'

export class InspectorSwitch {
  readonly #scope: Scope
  readonly #settings: () => Settings
  readonly #source: Source
  #running: { scope: Scope; url: Promise<string> } | undefined
  #configured: string | false = false

  constructor(scope: Scope, settings: () => Settings, source: Source) {
    this.#scope = scope
    this.#settings = settings
    this.#source = source
  }

  /** Acts only on a change, so that `/agents inspect` is not undone by an unrelated setting. */
  async followSettings(): Promise<void> {
    const { inspector, dataDir } = this.#settings()
    const wanted = inspector.enabled && `${inspector.port} ${dataDir}`
    if (wanted === this.#configured) return
    this.#configured = wanted
    await this.stop()
    if (this.#configured) await this.start()
  }

  /** Returns its address. */
  start(): Promise<string> {
    if (!this.#running) {
      const scope = this.#scope.child()
      const url = this.#serve(scope).catch(async (error: unknown) => {
        if (this.#running?.scope === scope) await this.stop()
        throw error
      })
      this.#running = { scope, url }
    }
    return this.#running.url
  }

  async stop(): Promise<void> {
    const running = this.#running
    this.#running = undefined
    await running?.scope.close()
  }

  async #serve(scope: Scope): Promise<string> {
    const { serveInspector } = await import('./server.ts')
    const { inspector, dataDir } = this.#settings()
    const url = await serveInspector(scope, { source: this.#source, port: inspector.port, replay: false })
    const file = join(dataDir, 'inspector-url')
    scope.defer(() => rmSync(file, { force: true }))
    writePrivate(file, `${url}\n`)
    return url
  }
}
