/** The OpenCode backend: a gateway that makes one model request for each step. */
import { join } from 'node:path'
import { z } from 'zod'
import { digest } from '../../conversation/digest.ts'
import { Fault } from '../../conversation/failure.ts'
import type { GatewayBackend } from '../backend.ts'
import { Catalog } from '../catalog.ts'
import { checksOf } from './checks.ts'
import type { Secrets } from './errors.ts'
import { isConfigured, lastLogin } from './home.ts'
import { getJson } from './http.ts'
import { type Entry, entrySchema, objection, toEntries } from './models.ts'
import type { OpenCodeEnvironment } from './options.ts'
import { Programs } from './program.ts'
import { checkAccepted, checkVariables, discoveringProviders, droppedProvider, secretsOf } from './providers.ts'
import { requestActor } from './request.ts'
import { Servers } from './servers.ts'
import { Translation } from './translation.ts'

/** A refresh may have to start the process. */
const CATALOG_TTL_MS = 3_600_000

/** A local server that was down is usually started right after. */
const INCOMPLETE_TTL_MS = 10_000

export function createBackend(environment: OpenCodeEnvironment): GatewayBackend {
  const { settings, options, env, tap } = environment

  function setup(): string {
    const { opencodePath, providers, passEnv } = options()
    // The values too: one may be the address that makes a model free.
    const passed = passEnv.map((name) => [name, env[name]])
    return digest(settings().dataDir, opencodePath, providers, passed, lastLogin(settings()))
  }

  const programs = new Programs(environment)
  const servers = new Servers(environment, programs, setup)
  const sessionIds = new Set<string>()
  const secrets = (): Secrets => ({ known: secretsOf(environment), hasLogin: lastLogin(settings()) !== undefined })

  async function fetchEntries(): Promise<Entry[]> {
    const query = new URLSearchParams(discoveringProviders(options()).map((name) => ['from', name]))
    const list = await servers.query((gateway, signal) => getJson(gateway, `/models?${query}`, signal))
    return toEntries(z.array(z.unknown()).parse(list), options().providers)
  }

  const catalog: Catalog<Entry> = new Catalog({
    entry: entrySchema,
    file: () => join(settings().dataDir, 'cache', 'opencode-models.json'),
    setup,
    ttlMs: () => (isIncomplete() ? INCOMPLETE_TTL_MS : CATALOG_TTL_MS),
    fetch: fetchEntries,
  })

  const isIncomplete = (): boolean => droppedProvider(Object.keys(options().providers), catalog.known()) !== undefined

  async function entries(fresh = false): Promise<Entry[]> {
    if (!isConfigured(environment)) return []
    checkVariables(options())
    return fresh ? catalog.refresh() : catalog.get()
  }

  async function allowedEntry(id: string): Promise<Entry> {
    const all = await entries()
    const declared = Object.keys(options().providers).filter((name) => id.startsWith(`${name}/`))
    checkAccepted(declared, all)
    const entry = all.find((each) => each.id === id)
    const reason = objection(id, entry, options())
    if (reason || !entry) throw new Fault('MODEL_UNAVAILABLE', String(reason))
    return entry
  }

  return {
    kind: 'gateway',
    server: servers,
    isConfigured: () => isConfigured(environment),
    models: async (fresh) => (await entries(fresh)).filter((entry) => !objection(entry.id, entry, options())),
    model: async (id) => ({ ...(await allowedEntry(id)), listed: true }),
    requestActor(request, images, scope) {
      // Looked up again, since the settings may have changed while the request was queued.
      const translate = async (): Promise<Translation> =>
        new Translation(request, await allowedEntry(request.model), images, secrets)
      return requestActor({ request, translate, servers, sessionIds, scope, tap })
    },
    checks: () => checksOf({ environment, programs, servers, entries: () => entries(isIncomplete()) }),
  }
}
