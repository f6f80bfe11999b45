/**
 * What an agent's machines hear and say. A fact is `source.fact`; a command is `target.verb`, and goes to one of the two
 * actors that every session runs: `agent` (the child process and its bridge) and `host` (DSH's open step).
 */
import type { Failure } from '../src/conversation/failure.ts'
import type { Call } from '../src/conversation/message.ts'
import type { Answer, Prompt, Traits } from '../src/conversation/plan.ts'
import type { LaunchKey, Tuning } from '../src/conversation/request.ts'
import type { Output } from '../src/conversation/step.ts'
import { actorNamed } from './support.ts'

/** What an agent says of its context and its cost. */
export interface Measure {
  /** How full the context window is. */
  fraction?: number
  /** The agent compacted: whatever else it says, DSH must hear that the window is full. */
  full?: true
  /** A prompt has been sent. What it costs is unknown until `credits` come, and for good if they never do. */
  prompted?: true
  /** What the whole prompt cost. */
  credits?: number
}

export type Ending = 'complete' | 'truncated' | 'cancelled'

export type CallEnd = 'delivered' | 'failed' | 'timed-out'

export type BridgeFact =
  { type: 'bridge.called'; call: Call } | { type: 'bridge.dropped'; id: string; how: 'closed' | 'cancelled' }

/** Facts about the prompt under way. */
export type TurnFact =
  | { type: 'agent.spoke'; output: Output }
  /** A sign of life. `loadingTools`: the model spent a call on loading a tool. */
  | { type: 'agent.progressed'; doing?: 'loadingTools' | 'retrying' }
  /** The prompt is too long for one message, and what is being sent is not its last part. */
  | { type: 'agent.split' }
  | { type: 'agent.compacted' }
  /** The agent has asked whether to go on after several failed calls, and has been told to. */
  | { type: 'agent.stuck' }
  | { type: 'agent.announced'; id: string }
  /** `failed` and `timed-out` are the agent's own verdicts. An error result that we gave it is `delivered`. */
  | { type: 'agent.callEnded'; id: string; how: CallEnd }
  | { type: 'agent.retracted' }
  | { type: 'agent.replied'; ending: Ending }
  | { type: 'agent.failed'; failure: Failure }
  | BridgeFact

/** The end of a stage of a start. Each comes only in answer to that stage's command. */
export type StageFact =
  /** `hasFallback`: the agent has a second engine, which may run where the first cannot. */
  | { type: 'start.checked'; hasFallback: boolean }
  /** `loads`: the agent will load the chat's transcript, and not create a session. */
  | { type: 'start.launched'; loads: boolean }
  /** `rejection` is there if the service has yet to show that it takes the login. It is the failure if that never happens. */
  | { type: 'start.verified'; rejection: Failure | undefined }
  | { type: `start.${'opened' | 'authenticated' | 'connected'}` }

export type StageCommand =
  /** `fallbackFor` is why the first engine did not start. With it, the second is launched. */
  | { type: 'agent.launch'; fallbackFor: Failure | undefined }
  | { type: `agent.${'open' | 'verify' | 'authenticate' | 'connect'}` }

export type LaunchFact =
  | StageFact
  /** What the agent has shown so far would fail its verification, unless better evidence follows. */
  | { type: 'start.doubted'; failure: Failure }
  | { type: 'agent.ready'; traits: Traits }
  | { type: 'agent.stopped' }
  | { type: 'agent.failed'; failure: Failure }

export type AgentFact = TurnFact | LaunchFact | { type: 'agent.measured'; measure: Measure }

export type AgentCommand =
  /** Replaces the agent, and checks its program. With a `checkpoint`, it will load the chat's transcript if that is at it. */
  | { type: 'agent.start'; key: LaunchKey; checkpoint: string | undefined }
  | StageCommand
  /** The last stage of a start, which `agent.ready` answers. */
  | { type: 'agent.tune' }
  | { type: 'agent.retune'; tuning: Tuning }
  | { type: 'agent.prompt'; prompt: Prompt }
  | { type: 'agent.sendNextPart' }
  | { type: 'agent.save'; checkpoint: string }
  | { type: 'agent.cancel' }
  | { type: 'agent.stop' }
  | { type: 'bridge.answer'; answer: Answer }
  /** `isEarly`: the call came before the last part of a prompt. */
  | { type: 'bridge.release'; id: string; isEarly?: true }

export type HostCommand =
  | { type: 'step.write'; output: Output }
  | { type: 'step.measure'; measure: Measure }
  /** Calls reach DSH only here, so a step that fails or is stopped has offered none. */
  | { type: 'step.finish'; calls: readonly Call[] }
  | { type: 'step.truncate' }
  | { type: 'step.fail'; failure: Failure }

export const agent = actorNamed('agent')
export const host = actorNamed('host')
