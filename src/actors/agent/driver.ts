/** What the agent actor needs from a backend to run one agent session. */
import type { AgentFact, Ending, StageCommand, StageFact } from '../../../machines/protocol.ts'
import type { Failure } from '../../conversation/failure.ts'
import type { Block, ImageLimits } from '../../conversation/images.ts'
import type { Capacity } from '../../conversation/plan.ts'
import type { Tuning } from '../../conversation/request.ts'
import type { ToolRules } from '../../conversation/tools.ts'
import type { Text } from '../../messages/text.ts'
import type { Scope } from '../../system/scope.ts'
import type { Endpoint } from '../bridge/server.ts'

/** A backend reports a failed call's text, and the actor decides whether that is one of our own results. */
export type DriverReport =
  | Exclude<AgentFact, { type: 'agent.callEnded' | 'agent.ready' } | StageFact>
  | { type: 'agent.callEnded'; id: string; error: string | undefined }

export interface Launch {
  /** Closing it ends the agent session, whether or not it has finished starting. */
  scope: Scope
  tuning: Tuning
  instructions: string
  /** Absent when there are no tools. */
  bridge: (Endpoint & { aliases: ReadonlySet<string> }) | undefined
  /** Where the agent may keep its session, and what `describe` last said of the one to load from there. */
  transcript: { folder: string; saved: unknown } | undefined
  report: (report: DriverReport) => void
}

export interface AgentSession {
  capacity: Capacity
  marksTurnEnd?: boolean
  /** False if the agent says that it takes none. */
  takesImages?: boolean
  /** Present if the session is kept in the launch's transcript folder. `describe` gives the plain JSON to load it by. */
  transcript?: { loaded: boolean; describe(): object }
  /** For the doctor, if it was not started in the usual way. */
  note?: Text
  prompt(blocks: Block[]): Promise<Ending>
  cancel(): void
  retune(tuning: Tuning): Promise<void>
}

export interface Driver {
  toolRules: ToolRules
  /** What the model must know to call DSH's tools through this agent. */
  toolAdvice: string
  imageLimits: ImageLimits
  /** A longer prompt is sent in parts. */
  readonly maxPromptBytes: number
  start(launch: Launch): Start
}

/** The stages of a start. The `rebuild` chart calls them in this order, and times each of them. */
export interface Start {
  /** Finds the program, and checks its version and login. */
  check(): Promise<{ hasFallback: boolean }>
  /** Starts the process. With `fallbackFor`, it starts the agent's second engine. */
  launch(fallbackFor?: Failure): Promise<{ loads: boolean }>
  /** Creates or loads the session. */
  open(): Promise<void>
  /**
   * Resolves once the agent has shown that it has no tool of its own. If the service has yet to accept the login, it gives
   * the failure to report if that never happens, and `authenticate` follows.
   */
  verify(): Promise<Failure | undefined>
  authenticate?(): Promise<void>
  /** Resolves once the agent has DSH's tools. */
  connect(): Promise<void>
  /** Sets the model and the effort. Only this stage gives a session that can be prompted. */
  tune(): Promise<AgentSession>
}

export async function runStage(start: Start, command: StageCommand | { type: 'agent.start' }): Promise<StageFact> {
  switch (command.type) {
    case 'agent.start':
      return { type: 'start.checked', ...(await start.check()) }
    case 'agent.launch':
      return { type: 'start.launched', ...(await start.launch(command.fallbackFor)) }
    case 'agent.open':
      await start.open()
      return { type: 'start.opened' }
    case 'agent.verify':
      return { type: 'start.verified', rejection: await start.verify() }
    case 'agent.authenticate':
      await start.authenticate?.()
      return { type: 'start.authenticated' }
    case 'agent.connect':
      await start.connect()
      return { type: 'start.connected' }
  }
}

export const isStageCommand = (command: { type: string }): command is StageCommand | { type: 'agent.start' } =>
  /^agent\.(start|launch|open|verify|authenticate|connect)$/.test(command.type)
