/** One agent session with its bridge route: carries out the machines' commands, and reports facts in wire order. */
import { randomBytes } from 'node:crypto'
import type { AgentCommand, AgentFact, Output } from '../../../machines/protocol.ts'
import { type Failure, Fault, failureOf } from '../../conversation/failure.ts'
import { type Framing, frameAnswer, framePrompt, instructions } from '../../conversation/framing.ts'
import { type Block, type ImageStore, Images } from '../../conversation/images.ts'
import type { Part } from '../../conversation/message.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import { aliasTools } from '../../conversation/tools.ts'
import { type Scope, abortable, withTimeout } from '../../system/scope.ts'
import type { Bridge, Endpoint } from '../bridge/server.ts'
import { CallOutcomes } from './call-outcomes.ts'
import type { AgentSession, Driver, Report } from './driver.ts'

export interface RunningAgentParts {
  driver: Driver
  bridge: Pick<Bridge, 'serve'>
  imageStore: ImageStore
  scope: Scope
  key: LaunchKey
  send: (fact: AgentFact) => void
}

export type RunningAgentCommand = Exclude<AgentCommand, { type: 'agent.start' | 'agent.stop' }>

interface Opened {
  session: AgentSession
  endpoint: Endpoint | undefined
  framing: Framing
}

const RELEASED = 'The connection was cut. Do not repeat this call: if it ran, its result comes in the next message.'

const RELEASE_WAIT_MS = 500

export class RunningAgent {
  readonly #parts: RunningAgentParts
  readonly #images: Images
  readonly #verdicts = new CallOutcomes()
  #key: LaunchKey
  /** Commands run in order, although reading an image makes some of them wait. */
  #queue: Promise<Opened | undefined>
  /** Deltas of one read from the pipe travel as one event. */
  #output: Output | undefined
  #prompt: Promise<void> = Promise.resolve()

  constructor(parts: RunningAgentParts) {
    this.#parts = parts
    this.#key = parts.key
    this.#images = new Images(parts.imageStore, parts.driver.imageLimits)
    this.#queue = this.#open().catch((error: unknown) => this.#fail(error))
  }

  handleCommand(command: RunningAgentCommand): void {
    this.#queue = this.#queue
      .then(async (opened) => {
        if (opened && !this.#parts.scope.signal.aborted) await this.#run(command, opened)
        return opened
      })
      .catch((error: unknown) => this.#fail(error))
  }

  async #open(): Promise<Opened> {
    const { driver, bridge, scope, key } = this.#parts
    const tools = aliasTools(key.tools, driver.toolRules)
    const framing = { marker: randomBytes(5).toString('hex'), tools }
    const endpoint = tools.length > 0 ? await bridge.serve(scope, tools, (fact) => this.#send(fact)) : undefined
    const aliases = new Set(tools.map(({ alias }) => alias))
    const session = await driver.open({
      scope,
      tuning: key,
      instructions: instructions(framing, key, driver.toolAdvice),
      bridge: endpoint && { ...endpoint, aliases },
      report: (report) => this.#report(report),
    })
    this.#send({ type: 'agent.ready', capacity: session.capacity })
    return { session, endpoint, framing }
  }

  async #run(command: RunningAgentCommand, { session, endpoint, framing }: Opened): Promise<void> {
    switch (command.type) {
      case 'agent.prompt':
        this.#prompt = session
          .prompt(await this.#load(framePrompt(framing, command.prompt)))
          .then((ending) => this.#send({ type: 'agent.replied', ending }))
          .catch((error: unknown) => this.#fail(error))
        return
      case 'agent.cancel':
        return session.cancel()
      case 'agent.retune':
        await session.retune(command.tuning)
        this.#key = { ...this.#key, ...command.tuning }
        return this.#send({ type: 'agent.ready', capacity: session.capacity })
      case 'bridge.answer': {
        const { callId, isError } = command.answer.result
        const content = await this.#load(frameAnswer(framing, command.answer))
        const [first] = content
        this.#verdicts.noteAnswer(isError && first?.type === 'text' ? first.text : undefined)
        return endpoint?.answer(callId, { content, isError })
      }
      case 'bridge.release':
        return void this.#promptEnd().then(() =>
          endpoint?.answer(command.id, { content: [{ type: 'text', text: RELEASED }], isError: true }),
        )
    }
  }

  /** A release that overtook the cancel would set off a paid model call. An agent may need it in order to cancel, though. */
  #promptEnd(): Promise<void> {
    const ended = abortable(this.#parts.scope.signal, this.#prompt)
    return withTimeout(RELEASE_WAIT_MS, new Fault('TIMEOUT', 'The cancel is still under way.'), ended).catch(() => {})
  }

  #load(parts: Part[]): Promise<Block[]> {
    return this.#images.load(parts, this.#key, this.#parts.scope.signal)
  }

  #report(report: Report): void {
    switch (report.type) {
      case 'agent.spoke':
        return this.#gather(report.output)
      case 'agent.callEnded':
        return this.#send({ type: report.type, id: report.id, how: this.#verdicts.on(report.error) })
      case 'agent.failed':
        return this.#send({ type: report.type, failure: this.#explain(report.failure) })
      default:
        return this.#send(report)
    }
  }

  #gather(output: Output): void {
    if (this.#output?.kind === output.kind) {
      this.#output.text += output.text
      return
    }
    this.#flush()
    this.#output = { ...output }
    queueMicrotask(() => this.#flush())
  }

  #flush(): void {
    const output = this.#output
    this.#output = undefined
    if (output?.text) this.#send({ type: 'agent.spoke', output })
  }

  #send(fact: AgentFact): void {
    this.#flush()
    if (this.#parts.scope.signal.aborted) return
    if (fact.type === 'agent.spoke' || fact.type === 'bridge.called') this.#images.accept()
    if (fact.type === 'bridge.called') this.#verdicts.noteCall()
    this.#parts.send(fact)
  }

  #fail(error: unknown): undefined {
    this.#report({ type: 'agent.failed', failure: failureOf(error) })
  }

  #explain(failure: Failure): Failure {
    if (failure.blames === 'image' && this.#images.reject()) {
      return { code: 'SERVER', message: `${failure.message} The next attempt leaves the image out.` }
    }
    const suspects =
      failure.blames === 'schema' ? this.#key.tools.filter((tool) => JSON.stringify(tool).includes('"$ref"')) : []
    if (suspects.length === 0) return failure
    const names = suspects.map(({ name }) => `"${name}"`).join(', ')
    return {
      ...failure,
      message: `${failure.message} A "$ref" in a tool's schema can cause this; try without ${names}.`,
    }
  }
}
