/** The OpenCode backend: a gateway that makes one model request for each step. */
import type { GatewayBackend } from '../backend.ts'
import type { Model } from '../catalog.ts'
import { blockedReason } from './models/allowlist.ts'
import { checksOf } from './checks.ts'
import { type Secrets, adviceFor } from './errors.ts'
import { hasLogin } from './server/home.ts'
import { Inventory, MAX_AGE_MS, isConfigured } from './models/inventory.ts'
import type { OpenCodeModel } from './models/entries.ts'
import type { OpenCodeEnvironment } from './config/options.ts'
import { costOf } from './models/prices.ts'
import { Programs } from './server/program.ts'
import { type Misfit, misfitsOf, notePrompt } from './models/prompts-seen.ts'
import { secretsOf, variablesOf } from './config/providers.ts'
import { requestActor } from './request/actor.ts'
import { Supervisor } from './server/supervisor.ts'
import { SettingsPage } from './settings-page.ts'
import { Translation } from './request/translation.ts'
import { tokens } from './request/window.ts'

const LABELS = { 'own-server': 'On your own server', free: 'Free', unknown: 'Price unknown' }

/** The entry as the picker shows it. */
function describe(entry: OpenCodeModel, misfit?: Misfit): Model {
  const [tier] = entry.prices
  const price =
    entry.billing === 'priced' ? `$${tier?.input} in, $${tier?.output} out per million tokens` : LABELS[entry.billing]
  const small = misfit ? ` · a window of ${tokens(entry.contextWindow)} is too small for DSH’s prompt` : ''
  return { ...entry, description: price + small }
}

export function createBackend(environment: OpenCodeEnvironment): GatewayBackend {
  const { options, tap } = environment
  const programs = new Programs(environment)
  const servers: Supervisor = new Supervisor(environment, programs, () => inventory.needsCatalog())
  const inventory = new Inventory(environment, servers)
  const sessionIds = new Set<string>()
  const secrets = (): Secrets => ({
    known: secretsOf(environment),
    hasLogin: hasLogin(environment),
    advice: adviceFor(environment),
  })

  return {
    kind: 'gateway',
    server: servers,
    missingSetUp: async () => (isConfigured(environment) ? undefined : adviceFor(environment)),
    keyNames: () => variablesOf(options()),
    commands: () => ({}),
    setUp: new SettingsPage(environment, programs, inventory),
    async models(freshness) {
      const providers = await inventory.byProvider(freshness === 'now' ? MAX_AGE_MS.now : MAX_AGE_MS.picker, freshness)
      const misfitOf = misfitsOf(environment)
      const allowed = providers.flatMap(({ entries }) => entries).filter((entry) => !blockedReason(entry, options()))
      return allowed.map((entry) => describe(entry, misfitOf(entry)))
    },
    async model(id, step) {
      const entry = await (step ? inventory.readyFor(step) : inventory.expected(id))
      return { ...describe(entry), id, listed: true, costOf: (usage) => costOf(entry, usage) }
    },
    requestActor(request, images, scope) {
      // Looked up again, since the settings may have changed while the request was queued.
      const translate = async (): Promise<Translation> =>
        new Translation(request, await inventory.allowed(request.model), {
          images,
          secrets,
          notePrompt: (model, size) => notePrompt(environment, model, size),
        })
      return requestActor({ request, translate, servers, sessionIds, scope, tap })
    },
    checks: (thorough) => checksOf({ environment, programs, servers, inventory }, thorough),
  }
}
