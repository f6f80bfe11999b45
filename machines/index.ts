import type { AnyStateMachine } from 'xstate'
import { catalogMachine } from './catalog.ts'
import { poolMachine } from './pool.ts'
import { rebuildMachine } from './rebuild.ts'
import { requestMachine } from './request.ts'
import { serverMachine } from './server.ts'
import { sessionMachine } from './session.ts'
import { signInMachine } from './sign-in.ts'
import { toolCallMachine } from './tool-call.ts'
import { turnMachine } from './turn.ts'

export {
  catalogMachine,
  poolMachine,
  rebuildMachine,
  requestMachine,
  serverMachine,
  sessionMachine,
  signInMachine,
  toolCallMachine,
  turnMachine,
}

/** Every chart, for the inspector, the diagrams and the coverage check. */
export const MACHINES: readonly AnyStateMachine[] = [
  catalogMachine,
  sessionMachine,
  turnMachine,
  toolCallMachine,
  rebuildMachine,
  poolMachine,
  requestMachine,
  serverMachine,
  signInMachine,
]
