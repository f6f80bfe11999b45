/** The checks that send no prompt and spend nothing. */
import type { Check } from '../backends/backend.ts'
import { BACKENDS, type BackendDefinition } from '../backends/registry.ts'
import { failureOf } from '../conversation/failure.ts'
import { withProbe } from '../runtime/agent/probe.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { makeScratch } from '../system/scratch.ts'
import { type Finding, type Report, examine, toReport } from './report.ts'

export async function diagnose(runtime: Runtime, only?: BackendDefinition): Promise<Report> {
  const findings = [
    await examine('plugin', 'settings', () => checkSettings(runtime)),
    await examine('plugin', 'folders', () => checkFolders(runtime)),
    await examine('plugin', 'proxy', () => checkProxy(runtime.env)),
  ]
  for (const registration of only ? [only] : BACKENDS) {
    findings.push(...(await checkBackend(runtime, registration, only !== undefined)))
  }
  if (findings.filter(({ name }) => name === 'backend').length === BACKENDS.length) {
    const detail = 'None can be used. Set kiro.enabled to true, or give OpenCode a provider.'
    findings.push({ subject: 'plugin', name: 'backends', status: 'failed', detail })
  }
  return toReport(findings, runtime.env)
}

function checkSettings(runtime: Runtime): string {
  const { problems } = runtime.checked()
  if (problems.length > 0) throw new Error(problems.map(({ message }) => message).join(' '))
  return 'valid'
}

function checkFolders(runtime: Runtime): Promise<string> {
  const { dataDir } = runtime.settings()
  return runtime.scope.during(async (scope) => makeScratch(scope, dataDir) && `${dataDir} is writable`)
}

function checkProxy(env: NodeJS.ProcessEnv): string {
  const proxies = Object.entries(env).filter(([name, value]) => /^(https?|all)_proxy$/i.test(name) && value)
  const described = proxies.map(([name, value = '']) => {
    const url = URL.parse(value.includes('://') ? value : `http://${value}`)
    if (!url?.host) {
      throw new Error(`${name} is not a URL. Set it to something like http://127.0.0.1:7890, or unset it.`)
    }
    return `${name} is ${url.protocol}//${url.host}`
  })
  return described.length > 0 ? `${described.join(', ')}; loopback is exempt` : 'none set'
}

async function checkBackend(runtime: Runtime, registration: BackendDefinition, named: boolean): Promise<Finding[]> {
  const subject = registration.section
  const skip = (name: string, detail: string): Finding => ({ subject, name, status: 'skipped', detail })
  const { enabled, requestTimeoutMs: timeoutMs } = runtime.settings()[subject]
  if (!named && !enabled) return [skip('backend', 'turned off')]
  const { backend } = await runtime.provider(registration)
  if (!named && !backend.isConfigured()) return [skip('backend', 'not set up')]

  let model = ''
  // One start answers both of the last two checks.
  let breach: unknown
  async function start(): Promise<string> {
    try {
      await withProbe({ runtime, backend, model, timeoutMs }, async () => {})
      return 'the agent started and listed the bridge’s tools'
    } catch (error) {
      if (failureOf(error).code !== 'ISOLATION_FAILED') throw error
      breach = error
      return 'the agent started, and was stopped for the reason below'
    }
  }
  const checks: Check[] = [
    ...backend.checks(),
    {
      name: 'catalog',
      async run() {
        const models = await backend.models(true)
        if (!models[0]) {
          throw new Error(`No model is allowed. Check the ${subject} settings: by default only free models are.`)
        }
        model = models[0].id
        return `${models.length} ${models.length === 1 ? 'model' : 'models'}`
      },
    },
    { name: 'bridge', run: start },
    {
      name: 'isolation',
      run: async () =>
        breach ? Promise.reject(breach) : 'the agent runs under our profile, which has no tools of its own',
    },
  ]
  const findings: Finding[] = []
  for (const check of checks) {
    const blocked = findings.some(({ status }) => status === 'failed')
    findings.push(
      blocked ? skip(check.name, 'needs the check above') : await examine(subject, check.name, () => check.run()),
    )
  }
  return findings
}
