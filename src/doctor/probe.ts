/** An agent session with one tool and no `session` chart, for seeing what the agent does when left to itself. */
import { EventEmitter, once } from 'node:events'
import { createActor, forwardTo, fromCallback, setup } from 'xstate'
import type { AgentCommand, LaunchFact } from '../../machines/protocol.ts'
import type { RebuildInput } from '../../machines/rebuild-setup.ts'
import { rebuildMachine } from '../../machines/rebuild.ts'
import { required } from '../../machines/support.ts'
import {
  type AgentSession,
  type DriverReport,
  type Launch,
  type Start,
  isStageCommand,
  runStage,
} from '../actors/agent/driver.ts'
import type { Endpoint } from '../actors/bridge/server.ts'
import { RootActor } from '../actors/root.ts'
import type { Check } from '../backends/backend.ts'
import { type Balance, describeBalance, isUsedUp } from '../backends/balance.ts'
import { Fault, failureOf } from '../conversation/failure.ts'
import { type Text, say } from '../messages/text.ts'
import { LOOKUP } from './test-material.ts'
import { aliasTools } from '../conversation/tools.ts'
import type { Provider } from '../runtime/provider.ts'
import type { ProbeTarget } from '../runtime/runner.ts'
import { type Scope, abortable, withTimeout } from '../system/scope.ts'

export interface Probe {
  session: AgentSession
  endpoint: Endpoint
  heard: DriverReport[]
  /** Waits for the first report of a type, which may have come already. */
  first: <Type extends DriverReport['type']>(
    type: Type,
    ms: number,
  ) => Promise<Extract<DriverReport, { type: Type }> | undefined>
}

/** One start answers all three checks. */
export function startChecks(provider: Provider, model: () => string): Check[] {
  if (!provider.runner.probeTarget) return []
  const target = (): ProbeTarget => required(provider.probeTarget(model()))
  let breach: unknown
  let balance: Balance | undefined
  async function bridge(): Promise<Text> {
    try {
      const note = await withProbe(target(), async ({ session }) => {
        balance = await provider.backend.balance?.()
        return session.note
      })
      return note
        ? say`the agent started and listed the bridge’s tools, ${note}`
        : say`the agent started and listed the bridge’s tools`
    } catch (error) {
      if (failureOf(error).code !== 'ISOLATION_FAILED') throw error
      breach = error
      return say`the agent started, and was stopped for the reason below`
    }
  }
  async function isolation(): Promise<Text> {
    if (breach) throw breach
    return say`the agent runs under our profile, which has no tools of its own`
  }
  async function plan(): ReturnType<Check['run']> {
    return balance && (isUsedUp(balance) ? { warning: describeBalance(balance) } : describeBalance(balance))
  }
  return [
    { name: 'bridge', run: bridge },
    { name: 'isolation', run: isolation },
    { name: 'balance', run: plan },
  ]
}

export function withProbe<Value>(
  target: ProbeTarget,
  use: (probe: Probe) => Promise<Value>,
  transcript?: Launch['transcript'],
): Promise<Value> {
  const { bridge, driver, model, timeoutMs } = target
  return target.scope.during(async (scope: Scope) => {
    const heard: DriverReport[] = []
    const news = new EventEmitter()
    const failed = Promise.withResolvers<never>()
    const key = { model, effort: undefined, system: '', tools: [LOOKUP], cwd: '', seesImages: false, setup: '' }
    function report(fact: DriverReport): void {
      heard.push(fact)
      news.emit(fact.type, fact)
      if (fact.type === 'agent.measured' && fact.measure.credits) target.charge(fact.measure.credits)
      if (fact.type === 'agent.failed') failed.reject(Fault.from(fact.failure))
    }
    const first: Probe['first'] = async (type, ms) => {
      const find = (): Extract<DriverReport, { type: typeof type }> | undefined =>
        heard.find((fact): fact is Extract<DriverReport, { type: typeof type }> => fact.type === type)
      if (!find()) {
        await withTimeout(ms, new Fault('TIMEOUT', say``), once(news, type, { signal: scope.signal })).catch(() => {})
      }
      return find()
    }

    const endpoint = await bridge.serve(scope, aliasTools([LOOKUP], driver.toolRules), report)
    const start = driver.start({
      scope,
      report,
      tuning: key,
      transcript,
      instructions: `You are part of a connection test. ${driver.toolAdvice}`,
      bridge: { ...endpoint, aliases: new Set([LOOKUP.name]) },
    })
    const opening = runRebuild(scope, start, news, { key, requestTimeoutMs: timeoutMs })
    const used = abortable(scope.signal, opening).then((session) => use({ session, endpoint, heard, first }))
    return Promise.race([used, failed.promise])
  })
}

/** Starts the agent by the `rebuild` chart, so that the doctor's start is the same as a step's. */
function runRebuild(
  scope: Scope,
  start: Start,
  news: EventEmitter,
  given: Pick<RebuildInput, 'key' | 'requestTimeoutMs'>,
): Promise<AgentSession> {
  const started = Promise.withResolvers<AgentSession>()
  let cause: unknown = new Fault('TIMEOUT', say`The agent did not load its session under our profile in time.`)
  const agent = fromCallback<AgentCommand>(({ receive, sendBack }) =>
    receive((command) => {
      const tell = (fact: LaunchFact): unknown => scope.signal.aborted || sendBack(fact)
      const fail = (error: unknown): unknown => tell({ type: 'agent.failed', failure: failureOf((cause = error)) })
      if (isStageCommand(command)) void runStage(start, command).then(tell, fail)
      // The chart is giving up a load. A step would go on with a new agent, but the doctor reports why.
      else if (command.type === 'agent.stop') started.reject(cause)
      else if (command.type === 'agent.tune') {
        void start
          .tune()
          .then(started.resolve, fail)
          .finally(() => root.actor.stop())
      }
    }),
  )
  const input: RebuildInput = { ...given, method: 'start', reason: 'first', checkpoint: undefined }
  const logic = setup({ actors: { agent, rebuild: rebuildMachine } }).createMachine({
    invoke: [
      { src: 'agent', systemId: 'agent' },
      {
        src: 'rebuild',
        id: 'rebuild',
        input,
        onDone: {
          actions: ({ event: { output } }) => 'failure' in output && started.reject(Fault.from(output.failure)),
        },
      },
    ],
    on: { 'start.*': { actions: forwardTo('rebuild') }, 'agent.*': { actions: forwardTo('rebuild') } },
  })
  const root = new RootActor((options) => createActor(logic, options), {
    inspect() {},
    onEnd: (bug) => bug !== undefined && started.reject(bug),
  })
  news.on('start.doubted', root.send)
  scope.defer(() => root.actor.stop())
  root.actor.start()
  return started.promise
}
