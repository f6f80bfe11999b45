/** Calls to the two servers in OpenCode's process: its own, and our plugin's. */
import { json } from 'node:stream/consumers'
import { Fault, messageOf } from '../../../conversation/failure.ts'
import { SEE_DOCTOR, type Words, say } from '../../../messages/text.ts'
import { type HttpOptions, sendHttp } from '../../../system/http.ts'

export interface ServerAddress {
  origin: string
  authorization: string
}

export class Disconnected extends Fault {
  constructor(cause: Words) {
    super('TRANSPORT', say`OpenCode did not answer (${cause}). ${SEE_DOCTOR}`)
  }
}

/** Gives the response's body. `signal` closes the connection. */
export async function* call(
  { origin, authorization }: ServerAddress,
  path: string,
  options: Pick<HttpOptions, 'method' | 'body' | 'signal'>,
): AsyncGenerator<Buffer, void> {
  try {
    const { statusCode, body } = await sendHttp(new URL(path, origin).href, { ...options, headers: { authorization } })
    if (statusCode >= 300) {
      await body.dump()
      throw new Error(`HTTP ${statusCode}`)
    }
    yield* body
  } catch (error) {
    throw new Disconnected(messageOf(error))
  }
}

export function getJson(endpoint: ServerAddress, path: string, signal: AbortSignal): Promise<unknown> {
  return json(call(endpoint, path, { signal }))
}
