/** Starts one Kiro process with one verified session. Each session has its own, since the profile is the process's. */
import * as z from 'zod'
import { type Connection, connect } from '../../actors/agent/acp-connection.ts'
import { endingOf } from '../../actors/agent/acp-messages.ts'
import type { AgentSession, Launch } from '../../actors/agent/driver.ts'
import { Fault, failureOf } from '../../conversation/failure.ts'
import type { Command } from '../../system/child.ts'
import { type Scope, withTimeout } from '../../system/scope.ts'
import type { Installation } from './cli.ts'
import { type Engine, type LearnEfforts, sessionSchema } from './engine.ts'
import { explainError, explainExit } from './errors.ts'
import { fingerprintSchema } from './fingerprint.ts'
import { type Abilities, readHandshake } from './handshake.ts'
import { makeHome } from './home.ts'
import type { KiroEnvironment } from './options.ts'
import { V2 } from './v2.ts'
import { V3 } from './v3.ts'

const FORGET_TIMEOUT_MS = 3500

const savedSchema = z.object({ sessionId: z.string(), fingerprint: fingerprintSchema })

interface Started extends Abilities {
  scope: Scope
  engine: Engine
  acp: Connection
  command: Command
  /** Whether its session is kept in the launch's transcript folder. */
  keepsTranscript: boolean
}

export interface Opening {
  environment: KiroEnvironment
  installation: Installation
  launch: Launch
  learnEfforts: LearnEfforts
}

export async function openSession(opening: Opening): Promise<AgentSession> {
  const { launch, installation } = opening
  const { report, bridge } = launch
  const { scope, engine, acp, command, keepsTranscript, takesImages } = await startAnyEngine(opening)
  const saved = keepsTranscript ? savedSchema.safeParse(launch.transcript?.saved).data : undefined
  report({ type: saved ? 'start.loading' : 'start.launched' })

  const params = { cwd: command.cwd, ...engine.sessionParams() }
  const session = saved
    ? await engine.load(acp, saved.sessionId, params)
    : await acp.request('session/new', params, sessionSchema.extend({ sessionId: z.string() }))
  const { sessionId } = session
  engine.sessionId = sessionId
  const cancel = (): void => acp.notify('session/cancel', { sessionId })
  if (installation.sharedHome) {
    const late = new Fault('TIMEOUT', 'Kiro did not delete a transcript in time.')
    scope.defer(() => withTimeout(FORGET_TIMEOUT_MS, late, engine.forget(acp, sessionId, command)))
    scope.defer(cancel)
  }
  // Given an id that it does not know, V3 makes an empty session.
  if (saved && !engine.history.matches(saved.fingerprint)) {
    throw new Fault('SERVER', 'The session that Kiro loaded is not the one that was saved.')
  }
  report({ type: 'start.created' })

  await engine.verify(acp, session)
  report({ type: 'start.verified' })
  // V3 answers `session/new` while it is still connecting, and a prompt would then run with no tools.
  if (bridge) await Promise.all([bridge.listed, engine.bridgeConnected])
  report({ type: 'start.connected' })
  await engine.tune(acp, sessionId, launch.tuning)

  const describe = (): z.infer<typeof savedSchema> => ({ sessionId, fingerprint: engine.history.read() })
  return {
    capacity: engine.capacity,
    marksTurnEnd: engine.marksTurnEnd,
    takesImages,
    ...(installation.whyNotV3 && { note: `on V2, since V3 did not start: ${installation.whyNotV3}` }),
    ...(keepsTranscript && { transcript: { loaded: saved !== undefined, describe } }),
    cancel,
    retune: (tuning) => engine.tune(acp, sessionId, tuning),
    async prompt(prompt) {
      engine.beginTurn(prompt)
      const reply = await acp.request('session/prompt', { sessionId, prompt }, z.object({ stopReason: z.string() }))
      engine.endTurn(reply.stopReason)
      return endingOf(reply.stopReason)
    },
  }
}

/** How V3 fails on a machine that cannot run it is not documented, so two ends in a row before its first answer count too. */
async function startAnyEngine(opening: Opening, isSecondTry = false): Promise<Started> {
  const { engine } = opening.installation
  try {
    return await start(opening, engine)
  } catch (error) {
    const { code, message } = failureOf(error)
    const mayUseV2 = engine === 'v3' && opening.environment.options().engine === 'auto'
    if (!mayUseV2 || (code !== 'TRANSPORT' && code !== 'INVALID_CONFIG')) throw error
    if (code === 'TRANSPORT' && !isSecondTry) return startAnyEngine(opening, true)
    const started = await start(opening, 'v2').catch((second: unknown) => {
      throw failureOf(second).code === 'LOGIN_REQUIRED' ? second : error
    })
    // The installation is cached, so later starts go straight to V2.
    Object.assign(opening.installation, { engine: 'v2', whyNotV3: message } satisfies Partial<Installation>)
    return started
  }
}

async function start(
  { environment, installation, launch, learnEfforts }: Opening,
  name: Installation['engine'],
): Promise<Started> {
  const { program, sharedHome } = installation
  const scope = launch.scope.child()
  try {
    const engine: Engine = new { v2: V2, v3: V3 }[name](launch, learnEfforts)
    const kept = engine.canLoad && !sharedHome ? launch.transcript?.folder : undefined
    const home = makeHome(scope, environment, sharedHome, kept)
    home.writeProfile(engine.profile())

    const command = { program, args: engine.args, ...home }
    // Until then, the rejection of `initialize` carries the cause.
    let hasAnswered = false
    const acp = connect(scope, command, {
      notified: (method, params) => engine.notified(method, params),
      asked: (method, params) => engine.asked(method, params),
      lost: (error) => hasAnswered && launch.report({ type: 'agent.failed', failure: failureOf(error) }),
      explainExit,
      explainError,
      tap: environment.tap,
    })
    const answer = await acp.initialize(engine.clientCapabilities(home))
    const abilities = readHandshake(answer, name, launch.bridge !== undefined)
    hasAnswered = true
    return { ...abilities, scope, engine, acp, command, keepsTranscript: kept !== undefined && abilities.loadsSessions }
  } catch (error) {
    await scope.close()
    throw error
  }
}
