/**
 * An ACP connection to a child process. The SDK carries requests and responses. Notifications go straight to the
 * listener: the SDK takes one message per event-loop task and answers log lines with errors.
 */
import { type AnyMessage, PROTOCOL_VERSION, RequestError, client } from '@agentclientprotocol/sdk'
import * as z from 'zod'
import manifest from '../../../package.json' with { type: 'json' }
import { Fault } from '../../conversation/failure.ts'
import { say } from '../../messages/text.ts'
import { type Command, type Exit, startChild } from '../../system/child.ts'
import { type Tap, parseObject } from '../../system/json.ts'
import { lineReader } from '../../system/lines.ts'
import type { Scope } from '../../system/scope.ts'

export interface AcpListener {
  notified(method: string, params: unknown): void
  /** Returns the result, or `undefined` for a method that we do not have. */
  asked(method: string, params: unknown): object | undefined
  /** The connection is gone, and no request will be answered. */
  lost(error: unknown): void
  explainExit(exit: Exit): Fault
  explainError(error: { message: string; data?: unknown }, stderr: string): Error
  tap: Tap | undefined
}

export interface Connection {
  request<Schema extends z.ZodType>(method: string, params: object, result: Schema): Promise<z.output<Schema>>
  notify(method: string, params: object): void
  /** Returns the agent's answer, once that shows that it speaks our version of ACP. */
  initialize(capabilities: object): Promise<unknown>
}

const id = z.union([z.string(), z.number()])
const jsonrpc = z.literal('2.0').default('2.0')
const correlated = z.union([
  z.object({ jsonrpc, id, method: z.string(), params: z.unknown().optional() }),
  z.object({ jsonrpc, id, error: z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() }) }),
  z.object({ jsonrpc, id, result: z.unknown() }),
])

/** How long a closed pipe waits for the exit that would explain it. */
const EXIT_WAIT_MS = 500

export function connect(scope: Scope, command: Command, listener: AcpListener): Connection {
  const child = startChild(scope, command)
  const inbox = new TransformStream<AnyMessage, AnyMessage>()
  const deliver = inbox.writable.getWriter()
  let pipeTimer: NodeJS.Timeout | undefined

  const outbox = new WritableStream<AnyMessage>({
    write(message) {
      listener.tap?.('client', message)
      child.stdin.write(`${JSON.stringify(message)}\n`, (error) => error && pipeClosed())
    },
  })
  const sdk = client()
    .onRequest('*', ({ method, params }) => {
      const result = listener.asked(method, params)
      if (!result) throw RequestError.methodNotFound(method)
      return result
    })
    .connect({ readable: inbox.readable, writable: outbox })

  function lose(error: unknown): void {
    clearTimeout(pipeTimer)
    if (sdk.signal.aborted) return
    sdk.close(error)
    listener.lost(error)
  }

  function pipeClosed(): void {
    if (sdk.signal.aborted) return
    const explain = (): void => lose(listener.explainExit({ status: say`it closed its pipes`, stderr: child.stderr() }))
    pipeTimer ??= setTimeout(explain, EXIT_WAIT_MS)
  }

  function receive(line: string): void {
    const message = parseObject(line)
    if (!message) return
    listener.tap?.('agent', message)
    if (!('id' in message)) {
      if ('method' in message && typeof message.method === 'string') {
        listener.notified(message.method, 'params' in message ? message.params : undefined)
      }
      return
    }
    const { data } = correlated.safeParse(message)
    if (data) deliver.write(data).catch(() => {}) // Fails only once the connection is lost.
  }

  const read = lineReader()
  child.stdout.on('end', pipeClosed).on('error', pipeClosed)
  child.stdout.on('data', (chunk: Buffer) => {
    if (sdk.signal.aborted) return
    try {
      for (const line of read(chunk)) receive(line)
    } catch (error) {
      lose(error)
    }
  })
  // A last response may still be on its way through the SDK.
  child.exited.then((exit) => setImmediate(lose, listener.explainExit(exit))).catch(lose)
  scope.defer(() => lose(scope.signal.reason))

  const connection: Connection = {
    async request(method, params, result) {
      const response = await sdk.agent.request(method, params).catch((error: unknown) => {
        throw error instanceof RequestError ? listener.explainError(error, child.stderr()) : error
      })
      const parsed = result.safeParse(response)
      if (parsed.success) return parsed.data
      throw new Fault(
        'SERVER',
        say`The agent’s answer to ${method} is not valid ACP. Update the CLI and this plugin. (${z.prettifyError(parsed.error)})`,
      )
    },
    notify(method, params) {
      sdk.agent.notify(method, params).catch(() => {}) // As above.
    },
    async initialize(clientCapabilities) {
      const clientInfo = { name: manifest.name, version: manifest.version }
      const params = { protocolVersion: PROTOCOL_VERSION, clientCapabilities, clientInfo }
      const answer = await connection.request('initialize', params, z.looseObject({ protocolVersion: z.number() }))
      if (answer.protocolVersion !== PROTOCOL_VERSION) {
        const versions = say`version ${answer.protocolVersion} of ACP, and this plugin version ${PROTOCOL_VERSION}`
        throw new Fault('UNSUPPORTED', say`The agent speaks ${versions}. Update the older of the two.`)
      }
      await child.noteDescendants()
      return answer
    },
  }
  return connection
}
