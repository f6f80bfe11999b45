/** The checks that send no prompt and spend nothing. */
import type { BackendDefinition } from '../backends/definition.ts'
import type { Provider } from '../runtime/provider.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { makeScratch } from '../system/scratch.ts'
import { type Finding, type Report, examine, toReport } from './report.ts'

export async function diagnose(
  runtime: Runtime,
  backends: readonly BackendDefinition[],
  only?: BackendDefinition,
): Promise<Report> {
  const findings = [
    await examine('plugin', 'settings', () => checkSettings(runtime)),
    await examine('plugin', 'folders', () => checkFolders(runtime)),
    await examine('plugin', 'proxy', () => checkProxy(runtime.env)),
  ]
  let usable = false
  for (const definition of only ? [only] : backends) {
    const unused = only ? undefined : await whyUnused(runtime, definition)
    usable ||= !unused
    if (unused) findings.push(skipped(definition, 'backend', unused))
    else findings.push(...(await checkBackend(await runtime.provider(definition))))
  }
  if (!usable) {
    const detail = `None can be used. Turn on and set up one of ${backends.map(({ section }) => section).join(', ')}.`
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

function skipped({ section }: BackendDefinition, name: string, detail: string): Finding {
  return { subject: section, name, status: 'skipped', detail }
}

async function whyUnused(runtime: Runtime, definition: BackendDefinition): Promise<string | undefined> {
  if (!definition.options(runtime.checked()).enabled) return 'turned off'
  return (await runtime.provider(definition)).backend.isConfigured() ? undefined : 'not set up'
}

async function checkBackend({ definition, backend, runner }: Provider): Promise<Finding[]> {
  let model = ''
  async function catalog(): Promise<string> {
    const models = await backend.models(true)
    if (!models[0]) {
      throw new Error(`No model is allowed. Check the ${definition.section} settings: by default only free models are.`)
    }
    model = models[0].id
    return `${models.length} ${models.length === 1 ? 'model' : 'models'}`
  }

  const findings: Finding[] = []
  for (const check of [...backend.checks(), { name: 'catalog', run: catalog }, ...runner.startChecks(() => model)]) {
    const blocked = findings.some(({ status }) => status === 'failed')
    findings.push(
      blocked
        ? skipped(definition, check.name, 'needs the check above')
        : await examine(definition.section, check.name, () => check.run()),
    )
  }
  return findings
}
