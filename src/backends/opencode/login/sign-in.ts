/** Runs the `sign-in` chart, and is its `login` actor. The key, the code and the link stay here, out of the chart. */
import { createActor, fromCallback } from 'xstate'
import { type SignInCommand, type SignInFact, signInMachine } from '../../../../machines/sign-in.ts'
import { required } from '../../../../machines/support.ts'
import { RootActor } from '../../../actors/root.ts'
import type { Settings } from '../../../config/schema.ts'
import type { Invitation, SignInRequest } from '../../../config/sign-in-form.ts'
import { failureOf } from '../../../conversation/failure.ts'
import { writePrivate } from '../../../system/files.ts'
import type { Scope } from '../../../system/scope.ts'
import type { Services, SignInState } from '../../backend.ts'
import type { Place } from '../server/supervisor.ts'
import { LoginApi } from './api.ts'
import { loginStamp, prepareDatabase } from './database.ts'

const CLEAN_UP_TIMEOUT_MS = 2000

interface SignInParts {
  request: SignInRequest
  settings: Settings
  services: Services
  /** Gives an OpenCode that runs until the scope closes. */
  admit: (scope: Scope) => Promise<Place>
}

export class SignIn {
  readonly #parts: SignInParts
  /** Holds OpenCode's process. It stays open after the chart has ended, until the attempt has been withdrawn. */
  readonly #scope: Scope
  readonly #root: RootActor<typeof signInMachine>
  #place: Place | undefined
  #attempt: (Invitation & { attemptID: string }) | undefined
  #code = ''

  constructor(parts: SignInParts) {
    const { services } = parts
    this.#parts = parts
    this.#scope = services.scope.child()
    const login = fromCallback<SignInCommand>(({ receive }) =>
      receive(({ type }) => {
        const fail = (error: unknown): SignInFact => ({ type: 'login.failed', failure: failureOf(error) })
        void this.#run(type).catch(fail).then(this.#root.send)
      }),
    )
    const logic = signInMachine.provide({ actors: { login } })
    this.#root = new RootActor((options) => createActor(logic, { ...options, id: 'sign-in' }), {
      inspect: services.watch('sign-in'),
      onEnd: (bug) => {
        if (bug !== undefined) services.reportBug(bug)
        // The process may be gone already, and the attempt with it.
        void this.#withdraw()
          .catch(() => {})
          .then(() => this.#scope.close())
      },
    })
    this.#scope.signal.addEventListener('abort', () => this.cancel())
    this.#root.actor.start()
  }

  state(): SignInState {
    const { value, context } = this.#root.actor.getSnapshot()
    const invitation = this.#attempt && { url: this.#attempt.url, instructions: this.#attempt.instructions }
    const state = typeof value === 'string' ? value : value.open
    return { provider: this.#parts.request.provider, state, invitation, failure: context.failure }
  }

  paste(code: string): void {
    this.#code = code.trim()
    this.#root.send({ type: 'user.pasted' })
  }

  cancel(): void {
    this.#root.send({ type: 'user.cancelled' })
  }

  async #run(command: SignInCommand['type']): Promise<SignInFact> {
    if (command === 'login.begin') return this.#begin()
    const { provider } = this.#parts.request
    const { attemptID } = required(this.#attempt)
    if (command === 'login.complete') await this.#api().complete(provider, attemptID, this.#code)
    else if (!(await this.#api().isComplete(provider, attemptID))) return { type: 'login.pending' }
    return this.#noteLogin()
  }

  async #begin(): Promise<SignInFact> {
    const { request, settings, admit } = this.#parts
    await prepareDatabase(settings)
    this.#place = await admit(this.#scope)
    const api = this.#api()
    await api.accounts() // The provider may not be known before this has returned.
    const attempt = (this.#attempt = await api.begin(request))
    return attempt ? { type: 'login.invited', needsCode: attempt.mode === 'code' } : this.#noteLogin()
  }

  /** The stamp makes the next step start OpenCode with the login. */
  #noteLogin(): SignInFact {
    writePrivate(loginStamp(this.#parts.settings), '')
    return { type: 'login.succeeded' }
  }

  /** A login that OpenCode stored just before a cancel is noted all the same, so that the user can see it and sign out. */
  async #withdraw(): Promise<void> {
    if (!this.#place || this.#root.actor.getSnapshot().matches('signedIn')) return
    const { provider } = this.#parts.request
    const api = this.#api(AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS))
    if (this.#attempt) await api.cancel(provider, this.#attempt.attemptID)
    if ((await api.accounts()).some((each) => each.provider === provider && each.isSignedIn)) this.#noteLogin()
  }

  #api(signal = this.#scope.signal): LoginApi {
    return new LoginApi(required(this.#place).api(), signal)
  }
}
