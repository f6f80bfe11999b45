/** What the agent actor needs from a backend to run one agent session. */
import type { AgentFact, Ending } from '../../../machines/protocol.ts'
import type { Block, ImageLimits } from '../../conversation/images.ts'
import type { Capacity } from '../../conversation/plan.ts'
import type { Tuning } from '../../conversation/request.ts'
import type { ToolRules } from '../../conversation/tools.ts'
import type { Scope } from '../../system/scope.ts'
import type { Endpoint } from '../bridge/server.ts'

/** A backend reports a failed call's text, and the actor decides whether that is one of our own results. */
export type DriverReport =
  Exclude<AgentFact, { type: 'agent.callEnded' }> | { type: 'agent.callEnded'; id: string; error: string | undefined }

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
  note?: string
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
  /** Resolves once the agent has DSH's tools and none of its own. It reports each `start.*` stage, and need not time out: the charts do. */
  open(launch: Launch): Promise<AgentSession>
}
