/** An agent session with one tool and no machines, for seeing what the agent does when left to itself. */
import { EventEmitter, once } from 'node:events'
import type { AgentSession, Report } from '../../actors/agent/driver.ts'
import type { Endpoint } from '../../actors/bridge/server.ts'
import type { Backend } from '../../backends/backend.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Tool } from '../../conversation/request.ts'
import { aliasTools } from '../../conversation/tools.ts'
import { type Scope, abortable, withTimeout } from '../../system/scope.ts'
import type { Runtime } from '../runtime.ts'

export const LOOKUP: Tool = {
  name: 'lookup',
  description: 'Returns the value stored under a key.',
  parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
}

export interface Probe {
  session: AgentSession
  endpoint: Endpoint
  heard: Report[]
  /** Waits for the first report of a type, which may have come already. */
  first: <Type extends Report['type']>(type: Type, ms: number) => Promise<Extract<Report, { type: Type }> | undefined>
}

export interface Target {
  runtime: Runtime
  backend: Backend
  model: string
  timeoutMs: number
}

export function withProbe<Value>(target: Target, use: (probe: Probe) => Promise<Value>): Promise<Value> {
  const { runtime, backend, model, timeoutMs } = target
  return runtime.scope.during(async (scope: Scope) => {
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

    const endpoint = await runtime.bridge.serve(scope, aliasTools([LOOKUP], backend.toolRules), report)
    const opening = backend.open({
      scope,
      report,
      tuning: { model, effort: undefined },
      instructions: `You are part of a connection test. ${backend.toolAdvice}`,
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
