/** An agent session with one tool and no machines, for seeing what the agent does when left to itself. */
import { EventEmitter, once } from 'node:events'
import type { AgentSession, Driver, Report } from '../../actors/agent/driver.ts'
import type { Bridge, Endpoint } from '../../actors/bridge/server.ts'
import type { Check } from '../../backends/backend.ts'
import { Fault, failureOf } from '../../conversation/failure.ts'
import { LOOKUP } from '../../conversation/test-material.ts'
import { aliasTools } from '../../conversation/tools.ts'
import { type Scope, abortable, withTimeout } from '../../system/scope.ts'

export interface Probe {
  session: AgentSession
  endpoint: Endpoint
  heard: Report[]
  /** Waits for the first report of a type, which may have come already. */
  first: <Type extends Report['type']>(type: Type, ms: number) => Promise<Extract<Report, { type: Type }> | undefined>
}

export interface ProbeTarget {
  scope: Scope
  bridge: Bridge
  driver: Driver
  model: string
  timeoutMs: number
}

/** One start answers both checks. */
export function startChecks(target: () => ProbeTarget): Check[] {
  let breach: unknown
  async function bridge(): Promise<string> {
    try {
      await withProbe(target(), async () => {})
      return 'the agent started and listed the bridge’s tools'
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

export function withProbe<Value>(target: ProbeTarget, use: (probe: Probe) => Promise<Value>): Promise<Value> {
  const { bridge, driver, model, timeoutMs } = target
  return target.scope.during(async (scope: Scope) => {
    const heard: Report[] = []
    const news = new EventEmitter()
    const failed = Promise.withResolvers<never>()
    function report(fact: Report): void {
      heard.push(fact)
      news.emit(fact.type)
      if (fact.type === 'agent.failed') failed.reject(new Fault(fact.failure.code, fact.failure.message))
    }
    const first: Probe['first'] = async (type, ms) => {
      const find = (): Extract<Report, { type: typeof type }> | undefined =>
        heard.find((fact): fact is Extract<Report, { type: typeof type }> => fact.type === type)
      if (!find()) {
        await withTimeout(ms, new Fault('TIMEOUT', ''), once(news, type, { signal: scope.signal })).catch(() => {})
      }
      return find()
    }

    const endpoint = await bridge.serve(scope, aliasTools([LOOKUP], driver.toolRules), report)
    const opening = driver.open({
      scope,
      report,
      tuning: { model, effort: undefined },
      instructions: `You are part of a connection test. ${driver.toolAdvice}`,
      bridge: { ...endpoint, aliases: new Set([LOOKUP.name]) },
    })
    const late = new Fault(
      'TIMEOUT',
      'The agent did not start and reach the bridge in time. Check that nothing blocks or proxies 127.0.0.1.',
    )
    const used = withTimeout(Math.min(timeoutMs, 120_000), late, abortable(scope.signal, opening)).then((session) =>
      use({ session, endpoint, heard, first }),
    )
    return Promise.race([used, failed.promise])
  })
}
