/** Each chart's usual path, as the names of its sample events. A name that begins with "after" is a timer. */
import type { AnyStateMachine } from 'xstate'
import * as machines from '../machines/index.ts'
import * as samples from '../machines/samples/index.ts'

export interface UsualPath {
  machine: AnyStateMachine
  sample: { input: unknown; named: Record<string, { type: string }> }
  moves: string[]
}

const path = (machine: AnyStateMachine, sample: UsualPath['sample'], moves: string): UsualPath => ({
  machine,
  sample,
  moves: moves.split(', '),
})

export const USUAL_PATHS = [
  path(machines.catalogMachine, samples.catalog, 'readR, asked, answered, after freshness'),
  path(
    machines.sessionMachine,
    samples.session,
    'ask, built, finishedText, completed, after lateOutputWindow, askMore, finishedText, completed, after lateOutputWindow, after idleTimeout, stopped',
  ),
  path(machines.turnMachine, samples.turn, 'announcedA, calledA, after settleWindow, resumedA, spoke, complete'),
  path(machines.toolCallMachine, samples.toolCall, 'offered, parked, answered'),
  path(machines.rebuildMachine, samples.rebuild, 'checked, launched, opened, verified, connected, ready'),
  path(machines.signInMachine, samples.signIn, 'invited, after pollInterval, pending, after pollInterval, succeeded'),
  path(machines.poolMachine, samples.pool, 'unloaded, drained'),
  path(machines.requestMachine, samples.request, 'admitted, accepted, spoke, stop'),
  path(
    machines.serverMachine,
    samples.server,
    'stepA, found, listening, verified, swept, leftA, stepA, leftA, after lingerTimeout, stopped',
  ),
]
