/** The OpenCode backend. */
import { join } from 'node:path'
import { Fault } from '../../conversation/failure.ts'
import { digest } from '../../system/files.ts'
import type { Backend, Environment } from '../backend.ts'
import { Catalog } from '../catalog.ts'
import { checksOf } from './checks.ts'
import { isConfigured, lastLogin } from './home.ts'
import { fetchEntries } from './listing.ts'
import { type Entry, entrySchema, objection } from './models.ts'
import { type Program, findProgram, installProgram } from './program.ts'
import { checkAccepted, checkVariables, droppedProvider } from './providers.ts'
import { Server } from './server.ts'
import { openSession } from './session.ts'

/** A refresh starts a process of 400 MB. */
const CATALOG_TTL_MS = 3_600_000

/** A local server that was down is usually started right after. */
const INCOMPLETE_TTL_MS = 10_000

export function createBackend(environment: Environment): Backend {
  const { settings, env } = environment

  function setup(): string {
    const { opencodePath, providers, passEnv } = settings().opencode
    // The values too: one may be the address that makes a model free.
    const passed = passEnv.map((name) => [name, env[name]])
    return digest(settings().dataDir, opencodePath, providers, passed, lastLogin(settings()))
  }

  let located: { key: string; result: Promise<Program> } | undefined
  async function runtime(): Promise<Program> {
    const key = digest(settings().dataDir, settings().opencode.opencodePath)
    if (located?.key !== key) {
      located = { key, result: findProgram(environment).then((found) => found ?? installProgram(environment)) }
    }
    return located.result.catch((error: unknown) => {
      located = undefined
      throw error
    })
  }

  const catalog: Catalog<Entry> = new Catalog({
    entry: entrySchema,
    file: () => join(settings().dataDir, 'cache', 'opencode-models.json'),
    setup,
    ttlMs: () => (isIncomplete() ? INCOMPLETE_TTL_MS : CATALOG_TTL_MS),
    fetch: async () => fetchEntries(environment, (await runtime()).program),
  })

  const isIncomplete = (): boolean =>
    droppedProvider(Object.keys(settings().opencode.providers), catalog.known()) !== undefined

  async function entries(fresh = false): Promise<Entry[]> {
    if (!isConfigured(settings())) return []
    checkVariables(settings().opencode)
    return fresh ? catalog.refresh() : catalog.get()
  }

  let running: { setup: string; server: Server } | undefined

  return {
    toolRules: { reserved: new Set(), maxDescriptionBytes: Infinity },
    toolAdvice: 'Tool names have the prefix dsh_ here.',
    // OpenCode scales images to suit the provider. This bound keeps a line of ACP within its limit.
    imageLimits: { bytes: 20 * 2 ** 20, pixels: Infinity },
    sharesProcess: true,
    isConfigured: () => isConfigured(settings()),
    setup,
    models: async (fresh) => (await entries(fresh)).filter((entry) => !objection(entry.id, entry, settings().opencode)),
    async model(id) {
      const all = await entries()
      const declared = Object.keys(settings().opencode.providers).filter((name) => id.startsWith(`${name}/`))
      checkAccepted(declared, all)
      const entry = all.find((each) => each.id === id)
      const reason = objection(id, entry, settings().opencode)
      if (reason || !entry) throw new Fault('MODEL_UNAVAILABLE', String(reason))
      return { ...entry, listed: true }
    },
    async open(launch) {
      const { program } = await runtime()
      launch.scope.signal.throwIfAborted()
      if (running?.setup !== setup() || !running.server.admits) {
        running?.server.retire()
        running = { setup: setup(), server: new Server(environment, program) }
      }
      return openSession(running.server, launch)
    },
    checks: () => checksOf(environment, () => entries(isIncomplete())),
  }
}
