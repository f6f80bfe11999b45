/** Calls to the two servers in OpenCode's process: its own, and our plugin's. */
import { type IncomingMessage, request } from 'node:http'
import { json } from 'node:stream/consumers'
import { Fault, messageOf } from '../../../conversation/failure.ts'

export interface ServerAddress {
  origin: string
  authorization: string
}

export class Disconnected extends Fault {
  constructor(cause: string) {
    super('TRANSPORT', `OpenCode did not answer (${cause}). Run "/agents doctor".`)
  }
}

/** Gives the response's body. Each call has its own connection, which no proxy sees and `signal` closes. */
export async function* call(
  { origin, authorization }: ServerAddress,
  method: string,
  path: string,
  { body, signal }: { body?: Buffer; signal: AbortSignal },
): AsyncIterable<Buffer> {
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method, headers: { authorization }, agent: false, signal }
      request(new URL(path, origin), options, resolve).on('error', reject).end(body)
    })
    if ((response.statusCode ?? 0) >= 300) throw new Error(`HTTP ${response.destroy().statusCode}`)
    yield* response
  } catch (error) {
    throw new Disconnected(messageOf(error))
  }
}

export function getJson(endpoint: ServerAddress, path: string, signal: AbortSignal): Promise<unknown> {
  return json(call(endpoint, 'GET', path, { signal }))
}
