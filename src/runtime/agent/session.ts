/** Runs the `session` chart for one DSH session, and is that chart's `host` actor: it writes each step to its sink. */
import { type SnapshotFrom, type StateValue, createActor, fromCallback } from 'xstate'
import type { HostCommand, Measure } from '../../../machines/protocol.ts'
import type { SessionContext, SessionEvent } from '../../../machines/session-setup.ts'
import { sessionMachine } from '../../../machines/session.ts'
import { type AgentParts, agentActor } from '../../actors/agent/actor.ts'
import type { Driver } from '../../actors/agent/driver.ts'
import { type Inspect, RootActor } from '../../actors/root.ts'
import { checkpointOf, replayStateFor } from '../../conversation/checkpoint.ts'
import { failureOf } from '../../conversation/failure.ts'
import type { Call, Reply } from '../../conversation/message.ts'
import type { Ledger, RebuildReason } from '../../conversation/plan.ts'
import type { ReplayReason } from '../../conversation/reasons.ts'
import type { LaunchKey, Limits, Request } from '../../conversation/request.ts'
import type { StepEnd, StepSink } from '../../conversation/step.ts'
import type { Scope } from '../../system/scope.ts'
import type { ChatStatus } from '../chat-status.ts'
import type { Bill } from '../spending.ts'
import { TokenMeter } from './token-meter.ts'

export interface SessionParts {
  scope: Scope
  driver: Driver
  agent: Omit<AgentParts, 'scope' | 'driver'>
  limits: Limits
  status: ChatStatus
  inspect: Inspect
  onChange: (state: StateValue) => void
  /** Called at each change while it has no step and no turn. It keeps its agent (`idled`), or has none (`left`). */
  onRest: (how: 'idled' | 'left') => void
  /** Its first agent has been given a chat that began before this session did. */
  onAdopt: (detail: { how: 'replay' | 'load'; reason: ReplayReason }) => void
  /** It takes no more steps. `bug` is what our own code threw, if that is why. */
  onEnd: (bug?: unknown) => void
}

export class Session {
  /** That of the last step's settings, which are also those of the chart's launch key. */
  driver: Driver
  readonly #parts: SessionParts
  readonly #root: RootActor<typeof sessionMachine>
  readonly #meter = new TokenMeter()
  readonly #closed = Promise.withResolvers<void>()
  /** The open step, or the last one, with what has been written to it. */
  #step: { sink: StepSink; text: string; characters: number } | undefined
  #signal: AbortSignal | undefined
  /** The last one that was sent. */
  #prompt: { bill: Bill; isReported: boolean } | undefined
  /** Why the last agent that held any of the chat was given up. A wrong guess that is then replaced does not count. */
  #lostBecause: RebuildReason | undefined = 'first'
  #handedTo: Ledger | undefined

  constructor(parts: SessionParts) {
    this.#parts = parts
    this.driver = parts.driver
    const agent = agentActor({ ...parts.agent, scope: parts.scope, driver: () => this.driver })
    const host = fromCallback<HostCommand>(({ receive, sendBack }) =>
      receive((command) => {
        if (command.type === 'step.finish') sendBack(this.#finishWell(command.calls))
        else this.#handleCommand(command)
      }),
    )
    const logic = sessionMachine.provide({ actors: { agent, host } })
    this.#root = new RootActor((options) => createActor(logic, { ...options, id: 'session', input: parts.limits }), {
      inspect: parts.inspect,
      onSnapshot: (snapshot) => this.#observe(snapshot),
      onEnd: (bug) => this.#end(bug),
    })
    this.#root.actor.start()
  }

  get isCold(): boolean {
    return this.#root.actor.getSnapshot().matches('cold')
  }

  prewarm(key: LaunchKey): void {
    this.#root.send({ type: 'host.opened', key })
  }

  request(request: Request, window: number, sink: StepSink, signal: AbortSignal | undefined): void {
    this.#step = { sink, text: '', characters: 0 }
    this.#meter.open(request, window)
    this.#listenTo(signal)
    this.#root.send({ type: 'host.requested', request })
  }

  readonly abort = (): void => this.#root.send({ type: 'host.aborted' })

  evict(): void {
    this.#root.send({ type: 'pool.evicted' })
  }

  /** Resolves when its process tree is gone. */
  close(): Promise<void> {
    this.#root.send({ type: 'host.closed' })
    this.#parts.status.isRunning = false
    return this.#closed.promise
  }

  /** The listener stays after the step has ended, since a Stop during a tool comes as no call from DSH. */
  #listenTo(signal: AbortSignal | undefined): void {
    this.#signal?.removeEventListener('abort', this.abort)
    this.#signal = signal
    signal?.addEventListener('abort', this.abort)
  }

  #finishWell(calls: readonly Call[]): SessionEvent {
    const reply: Reply = { role: 'assistant', text: this.#step?.text ?? '', calls: [...calls] }
    const { step, ledger, stale } = this.#root.actor.getSnapshot().context
    const resumable = step && ledger?.traits.keepsTranscript && !stale && calls.length === 0
    const checkpoint = resumable ? checkpointOf(step.key, [...step.messages, reply]) : undefined
    this.#finish(calls.length > 0 ? 'tool-calls' : 'stop', calls, checkpoint)
    return { type: 'host.finished', reply, checkpoint }
  }

  #handleCommand(command: Exclude<HostCommand, { type: 'step.finish' }>): void {
    const step = this.#step
    switch (command.type) {
      case 'step.write':
        if (!step) break
        step.characters += command.output.text.length
        if (command.output.kind === 'text') step.text += command.output.text
        step.sink.write(command.output)
        break
      case 'step.measure':
        this.#charge(command.measure)
        this.#meter.note(command.measure)
        break
      case 'step.truncate':
        this.#finish('max-tokens', [])
        break
      case 'step.fail':
        step?.sink.fail(command.failure)
    }
  }

  /** A prompt counts as unreported from the moment that it is sent, so the totals are true even if DSH is killed. */
  #charge({ prompted, credits }: Measure): void {
    if (prompted) {
      this.#prompt = { bill: this.#parts.status.openBill(), isReported: false }
      this.#prompt.bill({ unreported: 1 })
    }
    if (credits === undefined || !this.#prompt) return
    this.#prompt.bill({ credits, unreported: this.#prompt.isReported ? 0 : -1 })
    this.#prompt.isReported = true
  }

  #finish(reason: StepEnd['reason'], calls: readonly Call[], checkpoint?: string): void {
    const usage = this.#meter.close(
      calls.reduce((sum, call) => sum + call.arguments.length, this.#step?.characters ?? 0),
    )
    this.#step?.sink.finish({ reason, calls, usage, replayState: checkpoint ? replayStateFor(checkpoint) : undefined })
  }

  #observe(snapshot: SnapshotFrom<typeof sessionMachine>): void {
    const { step } = snapshot.context
    this.#parts.onChange(snapshot.value)
    this.#noteHandOver(snapshot.context)
    if (step || snapshot.matches({ live: 'prompting' })) return
    this.#parts.onRest(snapshot.matches('live') ? 'idled' : 'left')
  }

  #noteHandOver({ step, plan, ledger }: SessionContext): void {
    if (!ledger) return
    if (ledger.messages.length > 0) return void (this.#lostBecause = undefined)
    if (ledger === this.#handedTo) return
    this.#lostBecause ??= ledger.reason
    if (!step || plan?.kind !== 'prompt') return
    const { status } = this.#parts
    // A compaction may leave no reply in the history.
    const hasHistory = status.figures.replies > 0 || step.messages.some(({ role }) => role === 'assistant')
    this.#handedTo = ledger
    const how = ledger.traits.loaded ? 'load' : 'replay'
    const reason = hasHistory && status.noteHandOver(how, this.#lostBecause)
    if (reason && ledger.reason === 'first') this.#parts.onAdopt({ how, reason })
    this.#lostBecause = undefined
  }

  #end(bug: unknown): void {
    void this.#parts.scope.close().then(this.#closed.resolve)
    this.#step?.sink.fail(failureOf(bug ?? 'the session ended'))
    this.#listenTo(undefined)
    this.#parts.onEnd(bug)
  }
}
