/** OpenCode's own API for logins. None of these calls answers with a credential. */
import { setTimeout as sleep } from 'node:timers/promises'
import * as z from 'zod'
import { type Account, type SignInRequest, invitationSchema, methodSchema } from '../../../config/sign-in-form.ts'
import { Fault, messageOf } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { type HttpOptions, sendHttp } from '../../../system/http.ts'
import { parseObject } from '../../../system/json.ts'
import { withoutKeys } from '../../../system/secrets.ts'
import { excerpt } from '../../error-table.ts'
import { MALFORMED_KEY, isWellFormedKey } from '../config/key.ts'
import { Disconnected, type ServerAddress } from '../server/http.ts'

const integrationsSchema = z.array(
  z.object({
    id: z.string(),
    name: z.string(),
    methods: z.array(z.unknown()),
    connections: z.array(z.object({ type: z.string(), id: z.string().optional() })),
  }),
)

const attemptSchema = z.object({ ...invitationSchema.shape, attemptID: z.string(), mode: z.string() })

const statusSchema = z.object({ status: z.string(), message: z.string().optional() })

/** Just after its start, OpenCode may still be adding providers, so it is asked until two answers agree. */
const LIST_AGAIN_MS = 150

const refusal = (said: string, secrets: string[]): Fault =>
  new Fault(
    'LOGIN_REQUIRED',
    say`The sign-in failed. Check what you entered, and try again. (${excerpt(withoutKeys(said, secrets))})`,
  )

export class LoginApi {
  readonly #address: ServerAddress
  readonly #signal: AbortSignal

  constructor(address: ServerAddress, signal: AbortSignal) {
    this.#address = address
    this.#signal = signal
  }

  /** The providers that take a key or a sign-in, with the ids of their stored credentials. */
  async accounts(): Promise<(Account & { credentials: string[] })[]> {
    const list = async (): Promise<z.infer<typeof integrationsSchema>> =>
      integrationsSchema.parse(await this.#call('GET', ['integration']))
    let [last, all] = [-1, await list()]
    while (all.length !== last) {
      await sleep(LIST_AGAIN_MS, undefined, { signal: this.#signal })
      last = all.length
      all = await list()
    }
    return all.flatMap(({ id, name, methods: offered, connections }) => {
      const methods = offered.flatMap((method) => methodSchema.safeParse(method).data ?? [])
      const credentials = connections.flatMap((each) => (each.type === 'credential' && each.id) || [])
      const isSignedIn = credentials.length > 0
      return methods.length > 0 || isSignedIn ? { provider: id, name, methods, isSignedIn, credentials } : []
    })
  }

  /** Gives nothing for a key, which is stored at once. */
  async begin({ provider, method, answer }: SignInRequest): Promise<z.infer<typeof attemptSchema> | undefined> {
    const path = ['integration', provider, 'connect']
    if ('methodID' in method) {
      return attemptSchema.parse(await this.#call('POST', [...path, 'oauth'], { ...method, answer }))
    }
    const key = method.key.trim()
    if (!isWellFormedKey(key)) throw new Fault('LOGIN_REQUIRED', MALFORMED_KEY)
    await this.#call('POST', [...path, 'key'], { key, answer }, key)
    return undefined
  }

  /** Throws if the attempt has failed or expired. */
  async isComplete(provider: string, attempt: string): Promise<boolean> {
    const { status, message } = statusSchema.parse(await this.#call('GET', attemptPath(provider, attempt)))
    if (status !== 'pending' && status !== 'complete') throw refusal(message ?? status, [])
    return status === 'complete'
  }

  async complete(provider: string, attempt: string, code: string): Promise<void> {
    await this.#call('POST', [...attemptPath(provider, attempt), 'complete'], { code }, code)
  }

  async cancel(provider: string, attempt: string): Promise<void> {
    await this.#call('DELETE', attemptPath(provider, attempt))
  }

  async remove(credential: string): Promise<void> {
    await this.#call('DELETE', ['credential', credential])
  }

  async #call(method: HttpOptions['method'] & string, path: string[], sent?: object, secret = ''): Promise<unknown> {
    const { origin, authorization } = this.#address
    const { statusCode, body } = await sendHttp(
      new URL(`/api/${path.map(encodeURIComponent).join('/')}`, origin).href,
      {
        method,
        headers: { authorization, ...(sent && { 'content-type': 'application/json' }) },
        body: sent && JSON.stringify(sent),
        signal: this.#signal,
      },
    ).catch((error: unknown) => {
      throw new Disconnected(messageOf(error))
    })
    const answer = z
      .object({ data: z.unknown(), message: z.string() })
      .partial()
      .safeParse(parseObject(await body.text())).data
    if (statusCode >= 300) throw refusal(answer?.message ?? `HTTP ${statusCode}`, [secret])
    return answer?.data
  }
}

const attemptPath = (provider: string, attempt: string): string[] => [
  'integration',
  provider,
  'connect',
  'oauth',
  attempt,
]
