/** Starts one Kiro process with one verified session. Each session has its own, since the profile is the process's. */
import { z } from 'zod'
import { connect } from '../../actors/acp.ts'
import type { AgentSession, Launch } from '../../actors/driver.ts'
import { within } from '../../actors/scope.ts'
import { Fault, failureOf } from '../../conversation/failure.ts'
import type { Surroundings } from '../backend.ts'
import { endingOf, mcpServersOf } from '../wire.ts'
import type { Installation } from './cli.ts'
import { type LearnEfforts, newSession } from './dialect.ts'
import { explainError, explainExit } from './errors.ts'
import { makeHome } from './home.ts'
import { V2 } from './v2.ts'
import { V3 } from './v3.ts'

const FORGET_TIMEOUT_MS = 3500

export async function openSession(
  around: Surroundings,
  { program, engine, sharedHome }: Installation,
  launch: Launch,
  learnEfforts: LearnEfforts,
): Promise<AgentSession> {
  const { scope, report, bridge } = launch
  const dialect = new { v2: V2, v3: V3 }[engine](launch, learnEfforts)
  const home = makeHome(scope, around, sharedHome)
  home.writeProfile(dialect.profile())

  const command = { program, args: dialect.args, ...home }
  const acp = connect(scope, command, {
    notified: (method, params) => dialect.notified(method, params),
    asked: (method, params) => dialect.asked(method, params),
    lost: (error) => report({ type: 'agent.failed', failure: failureOf(error) }),
    explainExit,
    explainError,
    tap: around.tap,
  })
  await acp.initialize(dialect.clientCapabilities)
  report({ type: 'agent.progressed' })

  const params = { cwd: home.cwd, mcpServers: mcpServersOf(launch), ...dialect.sessionParams() }
  const session = await acp.request('session/new', params, newSession)
  const { sessionId } = session
  const cancel = (): void => acp.notify('session/cancel', { sessionId })
  if (sharedHome) {
    const late = new Fault('TIMEOUT', 'Kiro did not delete a transcript in time.')
    scope.defer(() => within(FORGET_TIMEOUT_MS, late, dialect.forget(acp, sessionId, command)))
    scope.defer(cancel)
  }
  report({ type: 'agent.progressed' })

  await dialect.verify(acp, session)
  // V3 answers `session/new` while it is still connecting, and a prompt would then run with no tools.
  if (bridge) await Promise.all([bridge.listed, dialect.bridgeConnected])
  await dialect.tune(acp, sessionId, launch.tuning)

  return {
    capacity: dialect.capacity,
    cancel,
    retune: (tuning) => dialect.tune(acp, sessionId, tuning),
    async prompt(prompt) {
      dialect.beginTurn()
      const reply = await acp.request('session/prompt', { sessionId, prompt }, z.object({ stopReason: z.string() }))
      return endingOf(reply.stopReason)
    },
  }
}
