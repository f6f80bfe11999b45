/** Signs in and out for the settings page, in an OpenCode of its own that has the plugin's login database open. */
import { randomUUID } from 'node:crypto'
import { accountSchema } from '../../../config/sign-in-form.ts'
import { writePrivate } from '../../../system/files.ts'
import type { Scope } from '../../../system/scope.ts'
import type { Accounts, Services } from '../../backend.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import type { Place, Supervisor } from '../server/supervisor.ts'
import { LoginApi } from './api.ts'
import { forgetLogin, loginStamp } from './database.ts'
import { SignIn } from './sign-in.ts'

const CALL_TIMEOUT_MS = 30_000

/** It outlives a change of the settings, which a sign-in itself causes. */
export class Logins {
  readonly #services: Services
  readonly #supervisor: Supervisor
  #latest: SignIn | undefined

  constructor(services: Services, supervisor: Supervisor) {
    this.#services = services
    this.#supervisor = supervisor
  }

  under(config: OpenCodeConfig): Accounts | undefined {
    if (config.own) return undefined
    return {
      hasLogin: config.hasLogin,
      list: () => this.#during(config, async (api) => (await api.accounts()).map((each) => accountSchema.parse(each))),
      signIn: (request) => {
        this.#latest?.cancel()
        const admit = (scope: Scope): Promise<Place> => this.#admit({ ...config, hasLogin: true }, scope)
        this.#latest = new SignIn({ request, admit, settings: config.settings, services: this.#services })
      },
      state: () => this.#latest?.state() ?? { state: 'none' },
      paste: (code) => this.#latest?.paste(code),
      cancel: () => this.#latest?.cancel(),
      signOut: (provider) => this.#signOut(config, provider),
    }
  }

  /** No other client shares this process, so it ends when the scope does. */
  #admit(config: OpenCodeConfig, scope: Scope): Promise<Place> {
    const plan = { config: { ...config, processId: randomUUID() }, needsHostedModels: () => true }
    return this.#supervisor.admit(plan, scope)
  }

  #during<Value>(config: OpenCodeConfig, use: (api: LoginApi, place: Place) => Promise<Value>): Promise<Value> {
    return this.#services.scope.during(async (scope) => {
      const place = await this.#admit(config, scope)
      return use(
        new LoginApi(place.api(), AbortSignal.any([scope.signal, AbortSignal.timeout(CALL_TIMEOUT_MS)])),
        place,
      )
    })
  }

  async #signOut(config: OpenCodeConfig, provider: string): Promise<void> {
    if (!config.hasLogin) return
    const { gone, isLast } = await this.#during(config, async (api, place) => {
      const all = (await api.accounts()).filter(({ isSignedIn }) => isSignedIn)
      for (const id of all.find((each) => each.provider === provider)?.credentials ?? []) await api.remove(id)
      return { gone: place.gone, isLast: all.every((each) => each.provider === provider) }
    })
    // The process compacts the database as it ends, which removes the key's bytes.
    await gone
    if (isLast) forgetLogin(config.settings)
    else writePrivate(loginStamp(config.settings), '')
  }
}
