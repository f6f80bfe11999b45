/** What Kiro's two engines have in common on the wire, and the interface behind which they differ. */
import { EventEmitter, once } from 'node:events'
import * as z from 'zod'
import type { Connection } from '../../actors/agent/acp-connection.ts'
import { callUpdateIn, configOptions, outputIn, permissionReply, updateIn } from '../../actors/agent/acp-messages.ts'
import type { Launch } from '../../actors/agent/driver.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { type Failure, Fault } from '../../conversation/failure.ts'
import type { Block } from '../../conversation/images.ts'
import type { Capacity } from '../../conversation/plan.ts'
import type { Tuning } from '../../conversation/request.ts'
import type { Output } from '../../conversation/step.ts'
import { type Text, say } from '../../messages/text.ts'
import type { Command } from '../../system/child.ts'
import { isRecord, maybe } from '../../system/json.ts'
import { isolationFault } from './errors.ts'
import { Fingerprinter } from './fingerprint.ts'
import type { KiroHome } from './home.ts'
import { answerToQuestion, isForBridge } from './permission.ts'

export const sessionSchema = z.object({
  modes: maybe(z.object({ currentModeId: maybe(z.string()), availableModes: z.array(z.object({ id: z.string() })) })),
  configOptions,
})

export type AcpSession = z.infer<typeof sessionSchema> & { sessionId: string }

const toolCall = z.object({
  toolCallId: z.string(),
  title: maybe(z.string()),
  kind: maybe(z.string()),
  status: maybe(z.string()),
  _meta: maybe(z.object({ kiro: z.record(z.string(), z.unknown()) })),
})

export type ToolCall = z.infer<typeof toolCall>

/** V2 gives a `cause`, and V3 a `trigger`. */
const fallback = z.object({
  from: maybe(z.string()),
  to: maybe(z.string()),
  cause: maybe(z.string()),
  trigger: maybe(z.string()),
})

/** `plumbing` is harmless, but not known to reach the bridge; `loader` loads a tool; `housekeeping` is Kiro's own start-up. */
export type Owner = 'dsh' | 'plumbing' | 'loader' | 'housekeeping' | 'native'

export type LearnEfforts = (model: string, efforts: string[]) => void

export abstract class Engine {
  abstract readonly args: string[]
  abstract readonly capacity: Capacity
  abstract readonly marksTurnEnd: boolean
  /** V2 can load a session too, but may then restore its built-in tools. */
  abstract readonly canLoad: boolean
  abstract clientCapabilities(home: KiroHome): object
  /** For `session/new`, or for `session/load`. */
  abstract sessionParams(loads: boolean): object
  /** Each engine skips a profile that has the other's keys. */
  abstract profile(): object
  /** Resolves once our profile is known to be in force. See `Start.verify` for the result. */
  abstract verify(acp: Connection, session: AcpSession): Promise<Failure | undefined>
  abstract tune(acp: Connection, sessionId: string, tuning: Tuning): Promise<void>
  /** V2 needs a session for this, and V3 does not. */
  abstract askUsage(acp: Connection, sessionId: string | undefined): Promise<unknown>
  /** Removes a transcript from the user's own Kiro folder. */
  abstract forget(acp: Connection, sessionId: string, command: Command): Promise<unknown>
  /** From metadata only: the model writes part of a title. */
  protected abstract ownerOf(call: ToolCall): Owner
  protected abstract hear(method: string, params: unknown): void

  /** Taken from the first notification, if that comes before the response that names it. */
  sessionId: string | undefined
  readonly history = new Fingerprinter()
  protected readonly launch: Launch
  protected readonly learnEfforts: LearnEfforts
  protected readonly bridgeConnection = Promise.withResolvers<void>()
  /** Until the model has produced something, Kiro's context percentage is a poor local guess. */
  protected modelHasSpoken = false
  readonly #ourCalls = new Set<string>()
  readonly #changes = new EventEmitter()
  /** What is wrong with the last list of tools, if one has come. */
  #toolList: { breach: Text | undefined } | undefined
  #isVerified = false
  #isLoading = false

  constructor(launch: Launch, learnEfforts: LearnEfforts) {
    this.launch = launch
    this.learnEfforts = learnEfforts
  }

  get bridgeConnected(): Promise<void> {
    return this.bridgeConnection.promise
  }

  async load(acp: Connection, sessionId: string, params: object): Promise<AcpSession> {
    this.sessionId = sessionId
    this.#isLoading = true
    const loaded = await acp.request('session/load', { sessionId, ...params }, sessionSchema)
    this.#isLoading = false
    return { ...loaded, sessionId }
  }

  /** Resolves once the service has shown that it takes the login. */
  async authenticated(): Promise<void> {}

  beginTurn(prompt: readonly Block[]): void {
    this.modelHasSpoken = false
    this.#ourCalls.clear()
    if (this.canLoad) for (const block of prompt) if (block.type === 'text') this.history.prompts.add(block.text)
  }

  /** Throws if the turn failed, whatever its response says. */
  endTurn(_stopReason: string): void {}

  notified(method: string, params: unknown): void {
    const update = method === 'session/update' ? updateIn(params) : {}
    if (isRecord(params) && this.#isForeign(params.sessionId)) return this.#overhear(update)
    if (this.#isReplayed(update)) return this.history.addReplayed(update)
    const output = outputIn(update)
    if (output) this.speak(output)
    else if (update.sessionUpdate === 'tool_call') this.#announce(update)
    else if (update.sessionUpdate === 'tool_call_update') this.#updateCall(update)
    else this.hear(method, params)
  }

  asked(method: string, params: unknown): object | undefined {
    if (method === '_kiro/terminal/shell_type') {
      return { shellType: process.platform === 'win32' ? 'powershell' : 'bash' }
    }
    if (method !== 'session/request_permission') return undefined
    const isOurs = !(isRecord(params) && this.#isForeign(params.sessionId))
    const answer = isOurs ? answerToQuestion(params) : undefined
    if (answer) {
      this.launch.report({ type: 'agent.stuck' })
      return answer
    }
    const allow = isOurs && isForBridge(params, this.#ourCalls)
    // After the refusal has been written, since failing ends the process.
    if (!allow) setImmediate(() => this.fail(isolationFault(say`it asked to run a tool of its own`)))
    return permissionReply(params, allow)
  }

  protected get tools(): string[] {
    return this.launch.bridge ? [`@${BRIDGE_NAME}`] : []
  }

  /** Ends an agent that has been verified. Before that, Kiro may still be describing its default profile. */
  protected breached(finding: Text): void {
    if (this.#isVerified) this.fail(isolationFault(finding))
  }

  protected noteTools(breach: Text | undefined): void {
    if (breach) this.breached(breach)
    this.#toolList = { breach }
    this.changed()
  }

  protected forgetTools(): void {
    this.#toolList = undefined
  }

  /** Resolves once our profile is current and the last list has no tool of Kiro's own. The chart bounds the wait. */
  protected async untilIsolated(isInProfile: () => boolean): Promise<void> {
    await this.until(() => {
      const breach = this.#toolList?.breach
      if (breach) this.launch.report({ type: 'start.doubted', failure: isolationFault(breach).failure })
      return (this.#isVerified = this.#toolList !== undefined && !breach && isInProfile())
    })
  }

  protected async until(condition: () => boolean): Promise<void> {
    while (!condition()) await once(this.#changes, 'change')
  }

  protected changed(): void {
    this.#changes.emit('change')
  }

  protected speak(output: Output): void {
    this.modelHasSpoken = true
    if (this.canLoad && output.kind === 'text') this.history.replies.add(output.text)
    this.launch.report({ type: 'agent.spoke', output })
  }

  protected fail({ failure }: Fault): void {
    this.launch.report({ type: 'agent.failed', failure })
  }

  protected measure(percentage: number | undefined, credits: number[] | undefined): void {
    const measure = {
      ...(percentage !== undefined && this.modelHasSpoken && { fraction: percentage / 100 }),
      // A turn that has failed ends with an empty list, whatever it cost.
      ...(credits?.length && { credits: credits.reduce((sum, each) => sum + each, 0) }),
    }
    if (Object.keys(measure).length > 0) this.launch.report({ type: 'agent.measured', measure })
  }

  protected compacted(): void {
    this.modelHasSpoken = false
    this.launch.report({ type: 'agent.compacted' })
  }

  /** Another model's words would be recorded, and billed, as the chosen one's. If the notice has no `to`, Kiro could not switch. */
  protected fellBack(notice: unknown): void {
    const { from = say`the model`, to, cause, trigger } = fallback.safeParse(notice).data ?? {}
    if (/refus|filter/i.test(`${cause} ${trigger}`)) {
      const outcome = to ? say`, and Kiro switched to ${to}` : ''
      this.fail(new Fault('REFUSED', say`${from} refused${outcome}. Reword the request, or choose another model.`))
    } else if (to) {
      this.fail(
        new Fault('SERVER', say`${from} is unavailable, and Kiro switched to ${to}. Try again, or choose that model.`),
      )
    } else this.retrying()
  }

  protected retrying(): void {
    this.launch.report({ type: 'agent.progressed', doing: 'retrying' })
  }

  #isForeign(sessionId: unknown): boolean {
    return typeof sessionId === 'string' && sessionId !== (this.sessionId ??= sessionId)
  }

  /** Nothing of another session is passed on. Kiro starts one only for a sub-agent, which must not get to run a tool. */
  #overhear(update: Record<string, unknown>): void {
    if (update.sessionUpdate === 'tool_call') this.fail(isolationFault(say`a sub-agent of its own began to run one`))
  }

  /** V3 marks these frames. While it loads, all but its settings are taken to be replayed, marked or not. */
  #isReplayed({ sessionUpdate, _meta }: Record<string, unknown>): boolean {
    if (isRecord(_meta) && isRecord(_meta.kiro) && _meta.kiro.replay === true) return true
    return this.#isLoading && /_chunk$|^tool_call|^session_info/.test(String(sessionUpdate))
  }

  #announce(update: unknown): void {
    const call = toolCall.safeParse(update).data
    const owner = call ? this.ownerOf(call) : 'native'
    // A call that is announced as failed was rejected, and ran nothing.
    if (call?.status === 'failed' && owner === 'native') return this.launch.report({ type: 'agent.progressed' })
    if (!call || owner === 'native') return this.fail(isolationFault(say`it began to run a tool of its own`))
    this.modelHasSpoken ||= owner !== 'housekeeping'
    if (owner === 'loader') return this.launch.report({ type: 'agent.progressed', doing: 'loadingTools' })
    if (owner !== 'dsh') return this.launch.report({ type: 'agent.progressed' })
    this.#ourCalls.add(call.toolCallId)
    this.launch.report({ type: 'agent.announced', id: call.toolCallId })
  }

  #updateCall(update: Record<string, unknown>): void {
    const report = callUpdateIn(update)
    if (this.canLoad && report.type === 'agent.callEnded' && this.#ourCalls.has(report.id)) {
      this.history.calls.add(report.id)
    }
    this.launch.report(report)
  }
}

export function effortFault({ model, effort }: Tuning): Fault {
  return new Fault(
    'UNSUPPORTED',
    say`Kiro did not accept the effort "${effort ?? ''}" for ${model}. Choose another, or Default.`,
  )
}
