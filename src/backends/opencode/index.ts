/** The OpenCode backend: a gateway that makes one model request for each step. */
import { say } from '../../messages/text.ts'
import type { Configuration, GatewayBackend, GatewayModel, Services } from '../backend.ts'
import type { Model } from '../model.ts'
import { checksOf } from './checks.ts'
import type { OpenCodeOptions } from './config/options.ts'
import { adviceFor, resolveConfig } from './config/resolve.ts'
import { Logins } from './login/accounts.ts'
import { blockedReason } from './models/allowlist.ts'
import { Catalogs, type SharedCatalogs } from './models/catalogs.ts'
import type { OpenCodeModel } from './models/entries.ts'
import { findModel } from './models/find.ts'
import { costOf } from './models/prices.ts'
import { type Misfit, misfitsOf, notePrompt } from './models/prompts-seen.ts'
import { requestActor } from './request/actor.ts'
import { Translation, type TranslationParts } from './request/translation.ts'
import { tokens } from './request/window.ts'
import { Programs } from './server/program.ts'
import { Supervisor } from './server/supervisor.ts'
import { SettingsPage } from './settings-page.ts'

const BILLING = { 'own-server': say`On your own server`, free: say`Free`, unknown: say`Price unknown` }

/** The entry as the picker shows it. */
function describe(entry: OpenCodeModel, misfit?: Misfit): Model {
  const { input = 0, output = 0 } = entry.prices[0] ?? {}
  const price =
    entry.billing === 'priced' ? say`$${input} in, $${output} out per million tokens` : BILLING[entry.billing]
  if (!misfit) return { ...entry, price }
  return { ...entry, price: say`${price} · a window of ${tokens(entry.contextWindow)} is too small for DSH’s prompt` }
}

export function createBackend(services: Services): (configuration: Configuration<OpenCodeOptions>) => GatewayBackend {
  const programs = new Programs()
  const supervisor = new Supervisor(services, programs)
  const logins = new Logins(services, supervisor)
  const sessionIds = new Set<string>()
  const shared: SharedCatalogs = { records: new Map() }

  return (configuration) => {
    const config = resolveConfig(configuration)
    supervisor.adopt(config)
    const catalogs = (shared.current = new Catalogs({ config, services, supervisor, shared }))
    const parts = { catalogs, services, supervisor, programs }
    const translationParts: Omit<TranslationParts, 'images'> = {
      secrets: () => ({ known: config.secrets, hasLogin: config.hasLogin, advice: adviceFor(config) }),
      notePrompt: (model, size) => notePrompt(config, model, size),
    }
    const usable = (entry: OpenCodeModel): GatewayModel => ({
      ...describe(entry),
      listed: true,
      costOf: (usage) => costOf(entry, usage),
      requestActor: (request, images, scope) =>
        requestActor({
          request,
          translate: () => new Translation(request, entry, { ...translationParts, images }),
          ask: (hear) => supervisor.ask(catalogs, 'step', scope.signal, hear),
          sessionIds,
          scope,
          tap: services.record?.({ engine: 'gateway' }),
        }),
    })

    return {
      kind: 'gateway',
      isOutdated: () => config.isOutdated(),
      retire: () => catalogs.retire(),
      server: {
        start: () => supervisor.start(catalogs, false),
        prewarm: () => supervisor.start(catalogs, true),
        stop: () => supervisor.stop(),
      },
      missingSetUp: async () => (config.isSetUp ? undefined : adviceFor(config)),
      commands: () => ({}),
      versions: () => (programs.started ? { cli: programs.started.version } : {}),
      setUp: new SettingsPage(parts, logins.under(config)),
      async models(freshness) {
        const entries = (await catalogs.all(freshness)).flatMap((provider) => provider.entries)
        const misfitOf = misfitsOf(config)
        return entries
          .filter((entry) => !blockedReason(entry, config.options))
          .map((entry) => describe(entry, misfitOf(entry)))
      },
      model: async (id, lookup = {}) => ({ ...usable(await findModel(catalogs, id, lookup)), id }),
      checks: (thorough) => checksOf(parts, thorough),
    }
  }
}
