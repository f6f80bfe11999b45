/** What Kiro's two engines have in common on the wire, and the interface behind which they differ. */
import { z } from 'zod'
import type { Connection } from '../../actors/agent/acp-connection.ts'
import { callUpdateIn, configOptions, outputIn, permissionReply, updateIn } from '../../actors/agent/acp-messages.ts'
import type { Launch } from '../../actors/agent/driver.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Capacity } from '../../conversation/plan.ts'
import type { Tuning } from '../../conversation/request.ts'
import type { Command } from '../../system/child.ts'
import { maybe } from '../../system/json.ts'
import { isolationFault } from './errors.ts'

export const newSession = z.object({
  sessionId: z.string(),
  modes: maybe(z.object({ currentModeId: maybe(z.string()), availableModes: z.array(z.object({ id: z.string() })) })),
  configOptions,
})

export type NewSession = z.infer<typeof newSession>

const toolCall = z.object({
  toolCallId: z.string(),
  title: maybe(z.string()),
  kind: maybe(z.string()),
  _meta: maybe(z.object({ kiro: z.record(z.string(), z.unknown()) })),
})

export type ToolCall = z.infer<typeof toolCall>

const identity = maybe(z.object({ serverName: z.string() }))

const permission = z.object({
  toolCall: z.object({ toolCallId: z.string() }),
  _meta: maybe(
    z.object({
      mcpToolIdentity: identity,
      trustOptions: z.unknown().optional(),
      kiro: maybe(
        z.object({ mcpTool: maybe(z.object({ identity })), consent: maybe(z.object({ capability: z.string() })) }),
      ),
    }),
  ),
})

const fallback = z.object({ from: maybe(z.string()), to: maybe(z.string()), cause: maybe(z.string()) })

/** `plumbing` is harmless, but not known to reach the bridge; `housekeeping` is Kiro's own start-up. */
export type Owner = 'dsh' | 'plumbing' | 'housekeeping' | 'native'

export type LearnEfforts = (model: string, efforts: string[]) => void

export abstract class Engine {
  abstract readonly args: string[]
  abstract readonly capacity: Capacity
  abstract readonly clientCapabilities: object
  /** Added to `session/new`. */
  abstract sessionParams(): object
  /** Each engine skips a profile that has the other's keys. */
  abstract profile(): object
  /** Resolves once our profile is known to be in force. */
  abstract verify(acp: Connection, session: NewSession): Promise<void>
  abstract tune(acp: Connection, sessionId: string, tuning: Tuning): Promise<void>
  /** Removes a transcript from the user's own Kiro folder. */
  abstract forget(acp: Connection, sessionId: string, command: Command): Promise<unknown>
  /** From metadata only: the model writes part of a title. */
  protected abstract ownerOf(call: ToolCall): Owner
  protected abstract hear(method: string, params: unknown): void

  protected readonly launch: Launch
  protected readonly learnEfforts: LearnEfforts
  protected readonly bridgeConnection = Promise.withResolvers<void>()
  /** Until the model has produced something, Kiro's context percentage is a poor local guess. */
  protected modelHasSpoken = false
  readonly #ourCalls = new Set<string>()

  constructor(launch: Launch, learnEfforts: LearnEfforts) {
    this.launch = launch
    this.learnEfforts = learnEfforts
  }

  get bridgeConnected(): Promise<void> {
    return this.bridgeConnection.promise
  }

  beginTurn(): void {
    this.modelHasSpoken = false
    this.#ourCalls.clear()
  }

  notified(method: string, params: unknown): void {
    const update = method === 'session/update' ? updateIn(params) : {}
    const output = outputIn(update)
    if (output) {
      this.modelHasSpoken = true
      this.launch.report({ type: 'agent.spoke', output })
    } else if (update.sessionUpdate === 'tool_call') this.#announce(update)
    else if (update.sessionUpdate === 'tool_call_update') this.launch.report(callUpdateIn(update))
    else this.hear(method, params)
  }

  asked(method: string, params: unknown): object | undefined {
    if (method === '_kiro/terminal/shell_type') {
      return { shellType: process.platform === 'win32' ? 'powershell' : 'bash' }
    }
    if (method !== 'session/request_permission') return undefined
    const allow = this.#isOurs(permission.safeParse(params).data)
    // After the refusal has been written, since failing ends the process.
    if (!allow) setImmediate(() => this.fail(isolationFault('it asked to run a tool of its own')))
    return permissionReply(params, allow)
  }

  protected get tools(): string[] {
    return this.launch.bridge ? [`@${BRIDGE_NAME}`] : []
  }

  protected fail({ failure }: Fault): void {
    this.launch.report({ type: 'agent.failed', failure })
  }

  protected measure(percentage: number | undefined, credits: number[] | undefined): void {
    const measure = {
      ...(percentage !== undefined && this.modelHasSpoken && { fraction: percentage / 100 }),
      ...(credits && { credits: credits.reduce((sum, each) => sum + each, 0) }),
    }
    if (Object.keys(measure).length > 0) this.launch.report({ type: 'agent.measured', measure })
  }

  protected compacted(): void {
    this.modelHasSpoken = false
    this.launch.report({ type: 'agent.compacted' })
  }

  /** Another model's words would be recorded, and billed, as the chosen one's. */
  protected fellBack(notice: unknown): void {
    const { from = 'the model', to = 'another model', cause } = fallback.safeParse(notice).data ?? {}
    this.fail(
      cause === 'refused'
        ? new Fault('REFUSED', `${from} refused, and Kiro switched to ${to}. Reword the request, or choose that model.`)
        : new Fault('SERVER', `${from} is unavailable, and Kiro switched to ${to}. Try again, or choose that model.`),
    )
  }

  #announce(update: unknown): void {
    const call = toolCall.safeParse(update).data
    const owner = call ? this.ownerOf(call) : 'native'
    if (!call || owner === 'native') return this.fail(isolationFault('it began to run a tool of its own'))
    this.modelHasSpoken ||= owner !== 'housekeeping'
    if (owner !== 'dsh') return this.launch.report({ type: 'agent.progressed' })
    this.#ourCalls.add(call.toolCallId)
    this.launch.report({ type: 'agent.announced', id: call.toolCallId })
  }

  #isOurs(request: z.infer<typeof permission> | undefined): boolean {
    if (!request) return false
    const { mcpToolIdentity, trustOptions, kiro } = request._meta ?? {}
    const server = (mcpToolIdentity ?? kiro?.mcpTool?.identity)?.serverName
    if (server !== undefined) return server === BRIDGE_NAME
    const looksNative = trustOptions !== undefined || (kiro?.consent?.capability ?? 'mcp') !== 'mcp'
    return !looksNative && this.#ourCalls.has(request.toolCall.toolCallId)
  }
}

export function effortFault({ model, effort }: Tuning): Fault {
  return new Fault(
    'UNSUPPORTED',
    `Kiro did not accept the effort "${effort}" for ${model}. Choose another, or Default.`,
  )
}
