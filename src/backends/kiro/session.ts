/** Starts one Kiro process with one verified session. Each session has its own, since the profile is the process's. */
import { z } from 'zod'
import { connect } from '../../actors/agent/acp-connection.ts'
import { endingOf, mcpServersOf } from '../../actors/agent/acp-messages.ts'
import type { AgentSession, Launch } from '../../actors/agent/driver.ts'
import { Fault, failureOf } from '../../conversation/failure.ts'
import { withTimeout } from '../../system/scope.ts'
import type { Installation } from './cli.ts'
import { type LearnEfforts, newSession } from './engine.ts'
import { explainError, explainExit } from './errors.ts'
import { makeHome } from './home.ts'
import type { KiroEnvironment } from './options.ts'
import { V2 } from './v2.ts'
import { V3 } from './v3.ts'

const FORGET_TIMEOUT_MS = 3500

export async function openSession(
  environment: KiroEnvironment,
  { program, engine: generation, sharedHome }: Installation,
  launch: Launch,
  learnEfforts: LearnEfforts,
): Promise<AgentSession> {
  const { scope, report, bridge } = launch
  const engine = new { v2: V2, v3: V3 }[generation](launch, learnEfforts)
  const home = makeHome(scope, environment, sharedHome)
  home.writeProfile(engine.profile())

  const command = { program, args: engine.args, ...home }
  const acp = connect(scope, command, {
    notified: (method, params) => engine.notified(method, params),
    asked: (method, params) => engine.asked(method, params),
    lost: (error) => report({ type: 'agent.failed', failure: failureOf(error) }),
    explainExit,
    explainError,
    tap: environment.tap,
  })
  await acp.initialize(engine.clientCapabilities)
  report({ type: 'start.launched' })

  const params = { cwd: home.cwd, mcpServers: mcpServersOf(launch), ...engine.sessionParams() }
  const session = await acp.request('session/new', params, newSession)
  const { sessionId } = session
  const cancel = (): void => acp.notify('session/cancel', { sessionId })
  if (sharedHome) {
    const late = new Fault('TIMEOUT', 'Kiro did not delete a transcript in time.')
    scope.defer(() => withTimeout(FORGET_TIMEOUT_MS, late, engine.forget(acp, sessionId, command)))
    scope.defer(cancel)
  }
  report({ type: 'start.created' })

  await engine.verify(acp, session)
  report({ type: 'start.verified' })
  // V3 answers `session/new` while it is still connecting, and a prompt would then run with no tools.
  if (bridge) await Promise.all([bridge.listed, engine.bridgeConnected])
  report({ type: 'start.connected' })
  await engine.tune(acp, sessionId, launch.tuning)

  return {
    capacity: engine.capacity,
    cancel,
    retune: (tuning) => engine.tune(acp, sessionId, tuning),
    async prompt(prompt) {
      engine.beginTurn()
      const reply = await acp.request('session/prompt', { sessionId, prompt }, z.object({ stopReason: z.string() }))
      return endingOf(reply.stopReason)
    },
  }
}
