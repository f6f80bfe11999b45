/** Runs the session chart for one DSH session, and contains whatever goes wrong in it. */
import {
  type Actor,
  type CallbackActorLogic,
  type InspectionEvent,
  type SnapshotFrom,
  createActor,
  fromCallback,
} from 'xstate'
import type { AgentCommand, HostCommand, Usage } from '../../../machines/protocol.ts'
import type { SessionEvent } from '../../../machines/session-setup.ts'
import { sessionMachine } from '../../../machines/session.ts'
import { failureOf } from '../../conversation/failure.ts'
import type { Reply } from '../../conversation/message.ts'
import type { LaunchKey, Limits, Request } from '../../conversation/request.ts'
import { Step } from '../../host/chunk-writer.ts'
import type { Scope } from '../../system/scope.ts'
import type { ChatStatus } from '../chat-status.ts'
import { TokenMeter } from './token-meter.ts'

export interface SessionParts {
  scope: Scope
  agent: CallbackActorLogic<AgentCommand>
  limits: Limits
  account: ChatStatus
  inspect: (event: InspectionEvent) => void
  onChange: ChatStatus['observe']
  /** It has no step and no turn, and either keeps its agent (`idled`) or has none (`left`). */
  onRest: (how: 'idled' | 'left') => void
  /** It takes no more steps. `bug` is what our own code threw, if that is why. */
  onEnd: (bug?: unknown) => void
}

export class Session {
  readonly #parts: SessionParts
  readonly #actor: Actor<typeof sessionMachine>
  readonly #meter = new TokenMeter()
  readonly #ended = Promise.withResolvers<void>()
  /** XState leaves the timers of a crashed actor's children running. */
  readonly #timers = new Set<NodeJS.Timeout>()
  #step: Step | undefined
  #signal: AbortSignal | undefined
  #standing: 'busy' | 'spare' | 'idled' | 'left' = 'left'

  constructor(parts: SessionParts) {
    this.#parts = parts
    const host = fromCallback<HostCommand>(({ receive, sendBack }) =>
      receive((command) => {
        const reply = this.#handleCommand(command)
        if (reply) sendBack({ type: 'host.finished', reply })
      }),
    )
    this.#actor = createActor(sessionMachine.provide({ actors: { agent: parts.agent, host } }), {
      id: 'session',
      input: parts.limits,
      inspect: this.#contained(parts.inspect),
      clock: {
        setTimeout: (fire: () => void, ms: number) => {
          const timer = setTimeout(() => this.#timers.delete(timer) && this.#contained(fire)(undefined), ms)
          this.#timers.add(timer)
          return timer
        },
        clearTimeout: (timer: NodeJS.Timeout) => this.#timers.delete(timer) && clearTimeout(timer),
      },
    })
    // Without `error`, XState would rethrow from a timer, and DSH would exit.
    this.#actor.subscribe({
      next: this.#contained((snapshot) => this.#observe(snapshot)),
      error: (error) => this.#end(error),
      complete: () => this.#end(),
    })
  }

  start(): this {
    this.#actor.start()
    return this
  }

  get hasOpenStep(): boolean {
    return this.#step?.ended === false
  }

  get isCold(): boolean {
    return this.#actor.getSnapshot().matches('cold')
  }

  prewarm(key: LaunchKey): void {
    this.#standing = 'spare'
    this.#send({ type: 'host.opened', key })
  }

  request(request: Request, window: number, signal: AbortSignal | undefined): Step {
    const step = (this.#step = new Step())
    this.#standing = 'busy'
    this.#meter.open(request, window)
    // One signal serves a whole DSH turn, and it also fires between steps.
    this.#listenTo(signal)
    this.#send({ type: 'host.requested', request })
    return step
  }

  readonly abort = (): void => this.#send({ type: 'host.aborted' })

  evict(): void {
    this.#send({ type: 'pool.evicted' })
  }

  /** Resolves when its process tree is gone. */
  close(): Promise<void> {
    this.#send({ type: 'host.closed' })
    return this.#ended.promise
  }

  /** XState would print an event for a stopped actor on stderr, conversation and all. */
  #send(event: SessionEvent): void {
    if (!this.#parts.scope.signal.aborted) this.#actor.send(event)
  }

  #listenTo(signal: AbortSignal | undefined): void {
    this.#signal?.removeEventListener('abort', this.abort)
    this.#signal = signal
    signal?.addEventListener('abort', this.abort)
  }

  /** Returns the reply, when the command ends a step well. */
  #handleCommand(command: HostCommand): Reply | undefined {
    const { account } = this.#parts
    const usageFor = (written: number): Usage => {
      const usage = this.#meter.close(written)
      account.context = this.#meter.context
      return usage
    }
    switch (command.type) {
      case 'step.finish':
        return this.#step?.finish(command.calls.length > 0 ? 'tool-calls' : 'stop', command.calls, usageFor)
      case 'step.write':
        this.#step?.write(command.output)
        break
      case 'step.measure':
        if (command.measure.credits !== undefined) account.charge(command.measure.credits)
        this.#meter.note(command.measure)
        break
      case 'step.truncate':
        this.#step?.finish('max-tokens', [], usageFor)
        break
      case 'step.fail':
        this.#step?.fail(command.failure)
    }
    return undefined
  }

  #observe(snapshot: SnapshotFrom<typeof sessionMachine>): void {
    const { step, plan } = snapshot.context
    this.#parts.onChange(snapshot.value, step && plan)
    if (step || snapshot.matches({ live: 'prompting' })) return
    const rest = !snapshot.matches('live') ? 'left' : this.#standing === 'busy' ? 'idled' : undefined
    if (!rest || rest === this.#standing) return
    this.#standing = rest
    this.#parts.onRest(rest)
  }

  /** The throw is handled once XState has finished with the event at hand. */
  #contained<Argument>(listener: (argument: Argument) => void): (argument: Argument) => void {
    return (argument) => {
      try {
        listener(argument)
      } catch (error) {
        this.#step?.fail(failureOf(error))
        queueMicrotask(() => this.#end(error))
      }
    }
  }

  #end(bug?: unknown): void {
    const { scope, onEnd } = this.#parts
    if (scope.signal.aborted) return
    void scope.close().then(this.#ended.resolve)
    this.#step?.fail(failureOf(bug ?? 'the session ended'))
    this.#actor.stop()
    this.#listenTo(undefined)
    for (const timer of this.#timers) clearTimeout(timer)
    this.#timers.clear()
    onEnd(bug)
  }
}
