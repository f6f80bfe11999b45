/** The loopback HTTP server at which agents call DSH's tools. A bearer token picks the session's route. */
import { randomBytes } from 'node:crypto'
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http'
import type { BridgeFact } from '../../../machines/protocol.ts'
import { messageOf } from '../../conversation/failure.ts'
import type { Block } from '../../conversation/images.ts'
import type { AliasedTool } from '../../conversation/tools.ts'
import { isFromLoopback, listenOnLoopback } from '../../system/loopback.ts'
import type { Scope } from '../../system/scope.ts'
import { Refusal, readBody } from './body.ts'
import { Route } from './route.ts'

export interface Endpoint {
  url: string
  authorization: string
  /** Settles when the agent has asked for the tools. */
  listed: Promise<void>
  answer(id: string, result: { content: Block[]; isError: boolean }): void
}

export class Bridge {
  readonly #scope: Scope
  readonly #routes = new Map<string | undefined, Route>()
  #origin: Promise<string> | undefined

  constructor(scope: Scope) {
    this.#scope = scope
  }

  /** The port opens with the first route. */
  async serve(scope: Scope, tools: readonly AliasedTool[], emit: (fact: BridgeFact) => void): Promise<Endpoint> {
    const route = new Route(tools, emit)
    const authorization = `Bearer ${randomBytes(32).toString('base64url')}`
    scope.defer(() => {
      this.#routes.delete(authorization)
      route.close()
    })
    this.#routes.set(authorization, route)
    this.#origin ??= this.#listen().catch((error: unknown) => {
      this.#origin = undefined
      throw error
    })
    const url = `${await this.#origin}${route.path}`
    return { url, authorization, listed: route.listed, answer: (id, result) => route.answer(id, result) }
  }

  #listen(): Promise<string> {
    // No keep-alive timeout: a call sent just as we close an idle socket would be lost.
    const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
      this.#handle(request, response).catch((error: unknown) => refuse(response, error))
    })
    return listenOnLoopback(this.#scope, server, 0)
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // Kiro takes a 401, or anything but a 404 here, for the start of an OAuth sign-in.
    if (request.url?.includes('/.well-known/')) throw new Refusal(404, 'Not found.')
    const route = this.#routes.get(request.headers.authorization)
    if (!route || route.path !== request.url || !isFromLoopback(request)) throw new Refusal(403, 'Forbidden.')
    if (request.method !== 'POST') throw new Refusal(405, 'Only POST is served.')
    await route.handle(request, response, await readBody(request))
  }
}

function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy()
  response
    .writeHead(error instanceof Refusal ? error.status : 500, {
      'content-type': 'application/json',
      connection: 'close',
    })
    .end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32600, message: messageOf(error) } }))
}
