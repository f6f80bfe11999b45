/** One agent session with its bridge route: carries out the machines' commands, and reports facts in wire order. */
import { randomBytes } from 'node:crypto'
import type { AgentCommand, AgentFact } from '../../../machines/protocol.ts'
import { CallMarkerFilter } from '../../conversation/call-marker.ts'
import { failureOf } from '../../conversation/failure.ts'
import { type Framing, frameAnswer, framePrompt, instructions } from '../../conversation/framing.ts'
import { type Block, type ImageStore, Images } from '../../conversation/images.ts'
import type { Part } from '../../conversation/message.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import { splitPrompt } from '../../conversation/split.ts'
import type { Output } from '../../conversation/step.ts'
import { withSuspects } from '../../conversation/suspects.ts'
import { aliasTools } from '../../conversation/tools.ts'
import type { Scope } from '../../system/scope.ts'
import type { Bridge, Endpoint } from '../bridge/server.ts'
import { CallOutcomes } from './call-outcomes.ts'
import { type AgentSession, type Driver, type DriverReport, type Start, isStageCommand, runStage } from './driver.ts'
import type { OpenTranscript, Transcript } from './transcripts.ts'

export interface RunningAgentParts {
  driver: () => Driver
  bridge: Bridge
  imageStore: ImageStore
  /** Absent for a side request. */
  openTranscript: OpenTranscript | undefined
  scope: Scope
  key: LaunchKey
  checkpoint: string | undefined
  send: (fact: AgentFact) => void
}

export type RunningAgentCommand = Exclude<AgentCommand, { type: 'agent.stop' }>

interface Prepared {
  start: Start
  endpoint: Endpoint | undefined
  framing: Framing
}

const RELEASED = 'The connection was cut. Do not repeat this call: if it ran, its result comes in the next message.'

const TOO_EARLY = 'This call did not run. No tool can run until you have the last part of the message. Reply only "OK".'

export class RunningAgent {
  readonly #parts: RunningAgentParts
  readonly #images: Images
  readonly #outcomes = new CallOutcomes()
  #key: LaunchKey
  /** Commands run in order, although reading an image makes some of them wait. */
  #queue = Promise.resolve()
  readonly #prepared: Promise<Prepared>
  /** There is none until the last stage of the start has ended, or after a command has failed. */
  #session: AgentSession | undefined
  /** Deltas of one read from the pipe travel as one event. */
  #output: Output | undefined
  /** There is one while a prompt is under way. */
  #markerFilter: CallMarkerFilter | undefined
  #transcript: Transcript | undefined
  /** What is left to send of the prompt. */
  #unsent: Part[][] = []

  constructor(parts: RunningAgentParts) {
    this.#parts = parts
    this.#key = parts.key
    this.#images = new Images(parts.imageStore, parts.driver().imageLimits)
    this.#prepared = this.#prepare()
  }

  handleCommand(command: RunningAgentCommand): void {
    this.#queue = this.#queue
      .then(async () => {
        const prepared = await this.#prepared
        if (!this.#parts.scope.signal.aborted) await this.#run(command, prepared)
      })
      .catch((error: unknown) => {
        this.#session = undefined
        this.#fail(error)
      })
  }

  async #prepare(): Promise<Prepared> {
    const { bridge, scope, key, checkpoint, openTranscript } = this.#parts
    const driver = this.#parts.driver()
    const tools = aliasTools(key.tools, driver.toolRules)
    const transcript = (this.#transcript = await openTranscript?.(scope, key, checkpoint))
    const framing = { marker: transcript?.saved?.marker ?? randomBytes(5).toString('hex'), tools }
    const endpoint = tools.length > 0 ? await bridge.serve(scope, tools, (fact) => this.#send(fact)) : undefined
    const aliases = new Set(tools.map(({ alias }) => alias))
    const start = driver.start({
      scope,
      tuning: key,
      instructions: instructions(framing, key, driver.toolAdvice),
      bridge: endpoint && { ...endpoint, aliases },
      transcript: transcript && { folder: transcript.folder, saved: transcript.saved?.session },
      report: (report) => this.#report(report),
    })
    return { start, endpoint, framing }
  }

  #sendReady({ capacity, marksTurnEnd = false, transcript }: AgentSession): void {
    const loaded = transcript?.loaded ? this.#transcript?.saved?.checkpoint : undefined
    this.#send({
      type: 'agent.ready',
      traits: { capacity, marksTurnEnd, keepsTranscript: Boolean(transcript), loaded },
    })
  }

  async #run(command: RunningAgentCommand, { start, endpoint, framing }: Prepared): Promise<void> {
    if (isStageCommand(command)) return this.#send(await runStage(start, command))
    if (command.type === 'agent.tune') return this.#sendReady((this.#session = await start.tune()))
    const session = this.#session
    if (!session) return
    switch (command.type) {
      case 'agent.prompt':
        this.#transcript?.discardCheckpoint()
        this.#unsent = splitPrompt(
          framePrompt(framing, command.prompt),
          this.#parts.driver().maxPromptBytes,
          framing.marker,
        )
        return this.#sendPart(session)
      case 'agent.sendNextPart':
        return this.#sendPart(session)
      case 'agent.save': {
        const { checkpoint } = command
        return this.#transcript?.save(this.#key, {
          checkpoint,
          marker: framing.marker,
          session: session.transcript?.describe(),
        })
      }
      case 'agent.cancel':
        return session.cancel()
      case 'agent.retune':
        this.#transcript?.discardCheckpoint()
        await session.retune(command.tuning)
        this.#key = { ...this.#key, model: command.tuning.model, effort: command.tuning.effort }
        return this.#sendReady(session)
      case 'bridge.answer': {
        const { callId, isError } = command.answer.result
        const content = await this.#load(frameAnswer(framing, command.answer), session)
        const [first] = content
        this.#outcomes.noteAnswer(isError && first?.type === 'text' ? first.text : undefined)
        return endpoint?.answer(callId, { content, isError })
      }
      case 'bridge.release': {
        const text = command.isEarly ? TOO_EARLY : RELEASED
        return endpoint?.answer(command.id, { content: [{ type: 'text', text }], isError: true })
      }
    }
  }

  async #sendPart(session: AgentSession): Promise<void> {
    const blocks = await this.#load(this.#unsent.shift() ?? [], session)
    if (this.#unsent.length > 0) this.#send({ type: 'agent.split' })
    this.#send({ type: 'agent.measured', measure: { prompted: true } })
    this.#markerFilter = new CallMarkerFilter()
    void session
      .prompt(blocks)
      .then((ending) => this.#send({ type: 'agent.replied', ending }))
      .catch((error: unknown) => this.#fail(error))
  }

  #load(parts: Part[], { takesImages = true }: AgentSession): Promise<Block[]> {
    const { model, seesImages } = this.#key
    return this.#images.load(parts, { model, seesImages: seesImages && takesImages }, this.#parts.scope.signal)
  }

  #report(report: DriverReport): void {
    switch (report.type) {
      case 'agent.spoke':
        return this.#hear(report.output)
      case 'agent.callEnded':
        return this.#send({ type: report.type, id: report.id, how: this.#outcomes.outcomeOf(report.error) })
      case 'agent.failed':
        return this.#send({ type: report.type, failure: withSuspects(report.failure, this.#images, this.#key.tools) })
      default:
        return this.#send(report)
    }
  }

  #hear({ kind, text }: Output): void {
    if (kind !== 'text') this.#endText(false)
    this.#joinOutput({ kind, text: kind === 'text' ? (this.#markerFilter?.pass(text) ?? text) : text })
  }

  #endText(isBeforeCall: boolean): void {
    const text = this.#markerFilter?.end(isBeforeCall)
    if (text) this.#joinOutput({ kind: 'text', text })
  }

  #joinOutput(output: Output): void {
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
    if (!isAmidText(fact)) this.#endText(beginsCall(fact))
    if (fact.type === 'agent.replied') this.#markerFilter = undefined
    this.#flush()
    if (this.#parts.scope.signal.aborted) return
    if (fact.type === 'agent.spoke' || fact.type === 'bridge.called') this.#images.accept()
    // Either of these after a checkpoint puts the transcript out of step with DSH's history.
    if (fact.type === 'agent.spoke' || fact.type === 'agent.compacted') this.#transcript?.discardCheckpoint()
    if (fact.type === 'bridge.called') this.#outcomes.noteCall()
    this.#parts.send(fact)
  }

  #fail(error: unknown): void {
    this.#report({ type: 'agent.failed', failure: failureOf(error) })
  }
}

/** These can come between two pieces of one text. */
const isAmidText = (fact: AgentFact): boolean =>
  /^agent\.(spoke|measured|callEnded)$/.test(fact.type) ||
  (fact.type === 'agent.progressed' && fact.doing === 'retrying')

/** A call to a tool of the agent's own, such as the one that loads a tool, is reported as progress. */
const beginsCall = ({ type }: AgentFact): boolean => /^(agent\.announced|agent\.progressed|bridge\.called)$/.test(type)
