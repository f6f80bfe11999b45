import type { AnyStateMachine } from 'xstate'
import { poolMachine } from './pool.ts'
import { rebuildMachine } from './rebuild.ts'
import { sessionMachine } from './session.ts'
import { toolCallMachine } from './tool-call.ts'
import { turnMachine } from './turn.ts'

/** Every chart, for the inspector, the diagrams and the coverage check. */
export const MACHINES: readonly AnyStateMachine[] = [
  sessionMachine,
  turnMachine,
  toolCallMachine,
  rebuildMachine,
  poolMachine,
]
