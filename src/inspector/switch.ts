/** Turns the inspector on and off. Its code is not loaded until it is first turned on. */
import type { Settings } from '../config/schema.ts'
import type { Scope } from '../system/scope.ts'
import { forgetAddress, lastAddress, publish } from './address.ts'
import type { InspectorOptions } from './server.ts'

type Feed = Pick<InspectorOptions, 'source' | 'labels'>

export class InspectorSwitch {
  readonly #scope: Scope
  readonly #settings: () => Settings
  readonly #feed: Feed
  #running: { scope: Scope; url: Promise<string> } | undefined
  #configured: string | false = false

  constructor(scope: Scope, settings: () => Settings, feed: Feed) {
    this.#scope = scope
    this.#settings = settings
    this.#feed = feed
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

  /** Also makes its address worthless. */
  async turnOff(): Promise<void> {
    await this.stop()
    forgetAddress(this.#settings().dataDir)
  }

  async stop(): Promise<void> {
    const running = this.#running
    this.#running = undefined
    await running?.scope.close()
  }

  async #serve(scope: Scope): Promise<string> {
    const { serveInspector } = await import('./server.ts')
    const { inspector, dataDir } = this.#settings()
    const { port, token } = lastAddress(dataDir)
    const url = await serveInspector(scope, { ...this.#feed, port: inspector.port || port, token })
    scope.defer(publish(dataDir, url))
    return url
  }
}
