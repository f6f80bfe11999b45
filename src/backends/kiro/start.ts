/** The stages that start one Kiro process with one verified session. Each session has its own process, since the profile is the process's. */
import * as z from 'zod'
import type { Ending } from '../../../machines/protocol.ts'
import { required } from '../../../machines/support.ts'
import { type Connection, connect } from '../../actors/agent/acp-connection.ts'
import { endingOf } from '../../actors/agent/acp-messages.ts'
import type { AgentSession, Launch, Start } from '../../actors/agent/driver.ts'
import { type Failure, Fault, failureOf } from '../../conversation/failure.ts'
import type { Block } from '../../conversation/images.ts'
import { inEnglish, say } from '../../messages/text.ts'
import type { Command } from '../../system/child.ts'
import { type Scope, withTimeout } from '../../system/scope.ts'
import type { Services } from '../backend.ts'
import type { Balance } from '../balance.ts'
import { balanceWithin, readBalance } from './balance.ts'
import { type Installation, KiroCli } from './cli.ts'
import { type AcpSession, type Engine, type LearnEfforts, sessionSchema } from './engine.ts'
import { explainError, explainExit } from './errors.ts'
import { fingerprintSchema } from './fingerprint.ts'
import { type Abilities, readHandshake } from './handshake.ts'
import { PROFILE, makeHome } from './home.ts'
import type { KiroConfig } from './options.ts'
import { V2 } from './v2.ts'
import { V3 } from './v3.ts'

const FORGET_TIMEOUT_MS = 3500

/** A turn that has hit the quota waits this long for the date of the reset. Kiro usually answers in 60 ms. */
const RESET_DATE_WAIT_MS = 500

/** Names that the plugin goes by, and that say nothing of the user. */
const PUBLIC_WORDS = [
  PROFILE,
  'vibe',
  'kiro_default',
  'Tool Load',
  'Load Resource',
  'Tool Call',
  'Fetching your cloud config',
]

const savedSchema = z.object({ sessionId: z.string(), fingerprint: fingerprintSchema })

/** The last good check of the program and its login. The starts under one config share it, for as long as a list of models. */
export interface LastCheck {
  installation: Installation | undefined
  /** When it was made. It is 0 after a start that did not succeed. */
  at: number
}

export interface StartParts {
  config: KiroConfig
  launch: Launch
  lastCheck: LastCheck
  /** The starts under this config whose agent is ready. */
  running: Set<KiroStart>
  learnEfforts: LearnEfforts
  record: Services['record']
}

/** A process that has answered `initialize`. */
interface KiroProcess extends Abilities {
  scope: Scope
  engine: Engine
  acp: Connection
  command: Command
  /** Whether its session is kept in the launch's transcript folder. */
  keepsTranscript: boolean
  /** The session to load from that folder, if there is one. */
  saved: z.infer<typeof savedSchema> | undefined
}

export class KiroStart implements Start {
  readonly #parts: StartParts
  #installation: Installation | undefined
  #process: KiroProcess | undefined
  #session: AcpSession | undefined
  #isReady = false
  #isInTurn = false

  constructor(parts: StartParts) {
    this.#parts = parts
  }

  async check(): Promise<{ hasFallback: boolean }> {
    const { config, launch, lastCheck } = this.#parts
    // After a start that did not succeed, the next one checks again, so that a login takes effect at once.
    launch.scope.defer(() => this.#isReady || (lastCheck.at = 0))
    if (!lastCheck.installation || Date.now() - lastCheck.at > config.options.modelCacheTtlSeconds * 1000) {
      const installation = await new KiroCli(config, launch.scope, { isUnderChart: true }).inspect()
      Object.assign(lastCheck, { installation, at: Date.now() })
    }
    this.#installation = required(lastCheck.installation)
    return { hasFallback: this.#installation.engine === 'v3' && config.options.engine === 'auto' }
  }

  async launch(fallbackFor?: Failure): Promise<{ loads: boolean }> {
    const checked = required(this.#installation)
    const installation: Installation = fallbackFor
      ? { ...checked, engine: 'v2', whyNotV3: fallbackFor.message }
      : checked
    const scope = this.#parts.launch.scope.child()
    this.#process = await startProcess(scope, installation, this.#parts).catch(async (error: unknown) => {
      await scope.close()
      throw error
    })
    // Later starts go straight to the engine that has worked.
    if (fallbackFor) this.#installation = this.#parts.lastCheck.installation = installation
    return { loads: this.#process.saved !== undefined }
  }

  async open(): Promise<void> {
    const { scope, engine, acp, command, saved } = required(this.#process)
    const params = { cwd: command.cwd, ...engine.sessionParams(saved !== undefined) }
    this.#session = saved
      ? await engine.load(acp, saved.sessionId, params)
      : await acp.request('session/new', params, sessionSchema.extend({ sessionId: z.string() }))
    const { sessionId } = this.#session
    engine.sessionId = sessionId
    if (this.#installation?.sharedHome) {
      const late = new Fault('TIMEOUT', say`Kiro did not delete a transcript in time.`)
      scope.defer(() => withTimeout(FORGET_TIMEOUT_MS, late, engine.forget(acp, sessionId, command)))
      scope.defer(() => acp.notify('session/cancel', { sessionId }))
    }
    // Given an id that it does not know, V3 makes an empty session.
    if (saved && !engine.history.matches(saved.fingerprint)) {
      throw new Fault('SERVER', say`The session that Kiro loaded is not the one that was saved.`)
    }
  }

  verify(): Promise<Failure | undefined> {
    const { engine, acp } = required(this.#process)
    return engine.verify(acp, required(this.#session))
  }

  authenticate(): Promise<void> {
    return required(this.#process).engine.authenticated()
  }

  /** V3 answers `session/new` while it is still connecting, and a prompt would then run with no tools. */
  async connect(): Promise<void> {
    const { bridge } = this.#parts.launch
    if (bridge) await Promise.all([bridge.listed, required(this.#process).engine.bridgeConnected])
  }

  async tune(): Promise<AgentSession> {
    const { engine, acp, keepsTranscript, takesImages, saved } = required(this.#process)
    const { sessionId } = required(this.#session)
    const { whyNotV3 } = required(this.#installation)
    await engine.tune(acp, sessionId, this.#parts.launch.tuning)
    this.#isReady = true
    const { running, launch } = this.#parts
    launch.scope.defer(() => running.delete(this))
    running.add(this)
    const describe = (): z.infer<typeof savedSchema> => ({ sessionId, fingerprint: engine.history.read() })
    return {
      capacity: engine.capacity,
      marksTurnEnd: engine.marksTurnEnd,
      takesImages,
      ...(whyNotV3 && { note: say`on V2, since V3 did not start: ${whyNotV3}` }),
      ...(keepsTranscript && { transcript: { loaded: saved !== undefined, describe } }),
      cancel: () => acp.notify('session/cancel', { sessionId }),
      retune: (tuning) => engine.tune(acp, sessionId, tuning),
      prompt: (prompt) => this.#prompt(prompt).catch((error: unknown) => this.#throwWithResetDate(error)),
    }
  }

  /** V2 runs the command in its session, and no source says what that does to a turn. */
  get canGiveBalance(): boolean {
    return !this.#parts.launch.scope.signal.aborted && !(this.#isInTurn && this.#installation?.engine === 'v2')
  }

  async balance(): Promise<Balance | undefined> {
    const { engine, acp } = required(this.#process)
    return readBalance(await engine.askUsage(acp, this.#session?.sessionId))
  }

  /** Goes only through the stages that the balance needs. No prompt can follow. */
  async startForBalance(): Promise<Balance | undefined> {
    await this.check()
    await this.launch()
    this.#isReady = true
    if (this.#installation?.engine === 'v2') await this.open()
    return this.balance()
  }

  async #prompt(prompt: Block[]): Promise<Ending> {
    const { engine, acp } = required(this.#process)
    const { sessionId } = required(this.#session)
    engine.beginTurn(prompt)
    this.#isInTurn = true
    const reply = await acp
      .request('session/prompt', { sessionId, prompt }, z.object({ stopReason: z.string() }))
      .finally(() => (this.#isInTurn = false))
    engine.endTurn(reply.stopReason)
    return endingOf(reply.stopReason)
  }

  /** A daily limit does not wait for the end of the billing cycle. */
  async #throwWithResetDate(error: unknown): Promise<never> {
    const { code, message } = failureOf(error)
    if (code !== 'QUOTA' || /daily/i.test(inEnglish(message))) throw error
    const { resetsOn } = (await balanceWithin(RESET_DATE_WAIT_MS, this.balance())) ?? {}
    throw resetsOn ? new Fault(code, say`${message} The plan resets on ${resetsOn}.`) : error
  }
}

async function startProcess(scope: Scope, installation: Installation, parts: StartParts): Promise<KiroProcess> {
  const { config, launch, learnEfforts, record } = parts
  const { program, sharedHome } = installation
  const engine: Engine = new { v2: V2, v3: V3 }[installation.engine](launch, learnEfforts)
  const kept = engine.canLoad && !sharedHome ? launch.transcript?.folder : undefined
  const home = makeHome(scope, config, sharedHome, kept)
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
    tap: record?.({ engine: installation.engine, version: installation.version }, PUBLIC_WORDS),
  })
  const answer = await acp.initialize(engine.clientCapabilities(home))
  const abilities = readHandshake(answer, installation.engine, launch.bridge !== undefined)
  hasAnswered = true
  const keepsTranscript = kept !== undefined && abilities.loadsSessions
  const saved = keepsTranscript ? savedSchema.safeParse(launch.transcript?.saved).data : undefined
  return { ...abilities, scope, engine, acp, command, keepsTranscript, saved }
}
