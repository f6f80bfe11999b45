/** An agent session with one tool and no `session` chart, for seeing what the agent does when left to itself. */
import { EventEmitter, once } from 'node:events'
import { createActor } from 'xstate'
import { rebuildMachine } from '../../machines/rebuild.ts'
import type { AgentSession, Launch, DriverReport } from '../actors/agent/driver.ts'
import type { Endpoint } from '../actors/bridge/server.ts'
import { RootActor } from '../actors/root.ts'
import type { Check } from '../backends/backend.ts'
import { type Failure, Fault, failureOf } from '../conversation/failure.ts'
import type { LaunchKey } from '../conversation/request.ts'
import { LOOKUP } from './test-material.ts'
import { aliasTools } from '../conversation/tools.ts'
import type { ProbeTarget, Runner } from '../runtime/runner.ts'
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

/** One start answers both checks. */
export function startChecks(runner: Runner, model: () => string): Check[] {
  const probeTarget = runner.probeTarget?.bind(runner)
  if (!probeTarget) return []
  const target = (): ProbeTarget => probeTarget(model())
  let breach: unknown
  async function bridge(): Promise<string> {
    try {
      const note = await withProbe(target(), async ({ session }) => session.note)
      return `the agent started and listed the bridge’s tools${note ? `, ${note}` : ''}`
    } catch (error) {
      if (failureOf(error).code !== 'ISOLATION_FAILED') throw error
      breach = error
      return 'the agent started, and was stopped for the reason below'
    }
  }
  async function isolation(): Promise<string> {
    if (breach) throw breach
    return 'the agent runs under our profile, which has no tools of its own'
  }
  return [
    { name: 'bridge', run: bridge },
    { name: 'isolation', run: isolation },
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
    const fail = ({ code, message }: Failure): void => failed.reject(new Fault(code, message))
    const key = { model, effort: undefined, system: '', tools: [LOOKUP], cwd: '', seesImages: false, setup: '' }
    const start = timeStart(scope, key, timeoutMs, fail)
    function report(fact: DriverReport): void {
      heard.push(fact)
      news.emit(fact.type)
      if (fact.type === 'agent.failed') fail(fact.failure)
      else if (isStage(fact)) start.send(fact)
    }
    const first: Probe['first'] = async (type, ms) => {
      const find = (): Extract<DriverReport, { type: typeof type }> | undefined =>
        heard.find((fact): fact is Extract<DriverReport, { type: typeof type }> => fact.type === type)
      if (!find()) {
        await withTimeout(ms, new Fault('TIMEOUT', ''), once(news, type, { signal: scope.signal })).catch(() => {})
      }
      return find()
    }

    const endpoint = await bridge.serve(scope, aliasTools([LOOKUP], driver.toolRules), report)
    const opening = driver.open({
      scope,
      report,
      tuning: key,
      transcript,
      instructions: `You are part of a connection test. ${driver.toolAdvice}`,
      bridge: { ...endpoint, aliases: new Set([LOOKUP.name]) },
    })
    const used = abortable(scope.signal, opening).then((session) => {
      const traits = { capacity: session.capacity, marksTurnEnd: false, keepsTranscript: false, loaded: undefined }
      start.send({ type: 'agent.ready', traits })
      return use({ session, endpoint, heard, first })
    })
    return Promise.race([used, failed.promise])
  })
}

const isStage = (fact: DriverReport): fact is Extract<DriverReport, { type: `start.${string}` }> =>
  fact.type.startsWith('start.')

/** Runs the `rebuild` chart for its timeouts alone, so that the doctor says of a stuck start what a step would. */
function timeStart(
  scope: Scope,
  key: LaunchKey,
  requestTimeoutMs: number,
  fail: (failure: Failure) => void,
): RootActor<typeof rebuildMachine> {
  const logic = rebuildMachine.provide({ actions: { startAgent() {}, stopAgent() {} } })
  const input = { method: 'start', reason: 'first', key, checkpoint: undefined, requestTimeoutMs } as const
  const root = new RootActor<typeof rebuildMachine>((options) => createActor(logic, { ...options, input }), {
    inspect() {},
    onSnapshot: ({ output }) => output && 'failure' in output && fail(output.failure),
    onEnd() {},
  })
  scope.defer(() => root.actor.stop())
  root.actor.start()
  return root
}
