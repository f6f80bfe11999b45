/** One agent session's MCP server: it lists DSH's tools, and holds each call open until it is answered. */
import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import {
  type CallToolRequest,
  CallToolRequestSchema,
  type CallToolResult,
  CancelledNotificationSchema,
  ListToolsRequestSchema,
  type RequestId,
  type ServerNotification,
} from '@modelcontextprotocol/sdk/types.js'
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv'
import type { BridgeFact } from '../../../machines/protocol.ts'
import manifest from '../../../package.json' with { type: 'json' }
import type { AliasedTool } from '../../conversation/tools.ts'
import { isRecord } from '../../system/json.ts'

/** The MCP server's name. Agents count it towards the length of a tool's name. */
export const BRIDGE_NAME = 'dsh'

const PROGRESS_INTERVAL_MS = 10_000

/** The SDK serves each request with a new server, and would build a new validator for each. */
const jsonSchemaValidator = new AjvJsonSchemaValidator()

interface PendingCall {
  requestId: RequestId
  sendNotification: (notification: ServerNotification) => Promise<void>
}

export class Route {
  /** Its own path, so that one session's token opens no other session's address. */
  readonly path = `/mcp/${randomUUID()}`
  readonly #listing = Promise.withResolvers<void>()
  readonly #tools: readonly AliasedTool[]
  readonly #emit: (fact: BridgeFact) => void
  readonly #waiting = new Map<string, { resolve: (result: CallToolResult) => void; response: ServerResponse }>()
  /** Kept after the answer, since a cancellation can cross it on the wire. */
  readonly #callIds = new Map<RequestId | undefined, string>()

  constructor(tools: readonly AliasedTool[], emit: (fact: BridgeFact) => void) {
    this.#tools = tools
    this.#emit = emit
  }

  get listed(): Promise<void> {
    return this.#listing.promise
  }

  answer(id: string, result: CallToolResult): void {
    this.#waiting.get(id)?.resolve(result)
    this.#waiting.delete(id)
  }

  close(): void {
    for (const { response } of this.#waiting.values()) response.destroy()
  }

  async handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const info = { name: BRIDGE_NAME, version: manifest.version }
    const server = new Server(info, { capabilities: { tools: {} }, jsonSchemaValidator })
    server.setRequestHandler(ListToolsRequestSchema, () => {
      response.once('finish', this.#listing.resolve)
      return {
        tools: this.#tools.map(({ alias, description, inputSchema }) => ({ name: alias, description, inputSchema })),
      }
    })
    server.setRequestHandler(CallToolRequestSchema, ({ params }, exchange) => this.#park(params, exchange, response))
    // A cancellation comes in a request of its own, which the SDK cannot tie to the call.
    server.setNotificationHandler(CancelledNotificationSchema, ({ params }) => {
      const id = this.#callIds.get(params.requestId)
      if (id) this.#emit({ type: 'bridge.dropped', id, how: 'cancelled' })
    })
    const transport = new StreamableHTTPServerTransport({})
    response.once('close', () => void server.close())
    await server.connect(transport)
    await transport.handleRequest(request, response, body)
  }

  async #park(
    params: CallToolRequest['params'],
    exchange: PendingCall,
    response: ServerResponse,
  ): Promise<CallToolResult> {
    const name = this.#tools.find(({ alias }) => alias === params.name)?.tool.name
    if (name === undefined || response.destroyed) {
      return { isError: true, content: [{ type: 'text', text: `There is no tool named "${params.name}".` }] }
    }
    const id = `call_${randomUUID().replaceAll('-', '')}`
    const { promise, resolve } = Promise.withResolvers<CallToolResult>()
    this.#waiting.set(id, { resolve, response })
    this.#callIds.set(exchange.requestId, id)

    const progressToken = params._meta?.progressToken
    let progress = 0
    const ticker = setInterval(() => {
      if (progressToken === undefined) return
      const notice = { method: 'notifications/progress', params: { progressToken, progress: ++progress } } as const
      exchange.sendNotification(notice).catch(() => {}) // The closed socket is reported below.
    }, PROGRESS_INTERVAL_MS)
    response.once('close', () => {
      clearInterval(ticker)
      // A client may hang up as soon as it has read the answer, before the stream's end is written.
      if (this.#waiting.delete(id)) this.#emit({ type: 'bridge.dropped', id, how: 'closed' })
    })

    // Kiro V2 adds this parameter to every schema, and V3 keeps its parser's state among the arguments.
    const { __tool_use_purpose: _, ...input } = params.arguments ?? {}
    if (isRecord(input._meta) && '_isValid' in input._meta) delete input._meta
    this.#emit({ type: 'bridge.called', call: { id, name, arguments: JSON.stringify(input) } })
    return promise
  }
}
