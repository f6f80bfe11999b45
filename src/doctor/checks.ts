/** The checks that send no prompt and spend nothing. */
import type { Check } from '../backends/backend.ts'
import type { Model } from '../backends/model.ts'
import type { BackendDefinition } from '../backends/definition.ts'
import { problemsOf } from '../config/check.ts'
import type { HostFacts } from '../runtime/host-facts.ts'
import type { Provider } from '../runtime/provider.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { makeScratch } from '../system/scratch.ts'
import { readYamlFile } from '../system/yaml.ts'
import { checkCompaction } from './compaction.ts'
import { startChecks } from './probe.ts'
import { type Finding, type Report, examine, toReport } from './report.ts'

export async function diagnose(
  runtime: Runtime,
  backends: readonly BackendDefinition[],
  { only, thorough = true }: { only: BackendDefinition | undefined; thorough?: boolean },
): Promise<Report> {
  const findings = [
    await examine('plugin', 'settings', () => checkSettings(runtime, only)),
    await examine('plugin', 'folders', () => checkFolders(runtime)),
    await examine('plugin', 'proxy', () => checkProxy(runtime.env)),
  ]
  const sections = await Promise.all(
    (only ? [only] : backends).map(async (definition): Promise<Finding[]> => {
      const unused = await whyUnused(runtime, definition, only !== undefined)
      if (!unused) return checkBackend(await runtime.provider(definition), runtime.host, thorough)
      return [{ ...skipped(definition, 'backend', unused), ...(only && { status: 'failed' }) }]
    }),
  )
  findings.push(...sections.flat())
  const usable = sections.some(([first]) => first?.name !== 'backend')
  if (!usable && !only) {
    const detail = `None can be used. Turn on and set up one of ${backends.map(({ section }) => section).join(', ')}.`
    findings.push({ subject: 'plugin', name: 'backends', status: 'failed', detail })
  }
  return toReport(findings, runtime)
}

function checkSettings(runtime: Runtime, only: BackendDefinition | undefined): string {
  const file = runtime.host.settingsFile()
  // DSH keeps the last good settings when the file is broken, and tells nobody.
  if (file) readYamlFile(file)
  const problems = only ? problemsOf(runtime.checked(), only.section) : runtime.checked().problems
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

/** A backend that is asked for by name is checked even while it is turned off. */
async function whyUnused(
  runtime: Runtime,
  definition: BackendDefinition,
  isNamed: boolean,
): Promise<string | undefined> {
  if (!isNamed && !definition.options(runtime.checked()).enabled) return 'turned off'
  const missing = await (await runtime.provider(definition)).backend.missingSetUp()
  return missing && `not set up. ${missing}`
}

async function checkBackend(provider: Provider, host: HostFacts, thorough: boolean): Promise<Finding[]> {
  const { definition, backend } = provider
  let models: readonly Model[] = []
  async function catalog(): Promise<string> {
    models = await backend.models('now')
    if (models.length === 0) {
      throw new Error(
        `No model is allowed. By default only free ones are: add others to ${definition.section}.modelAllowlist.`,
      )
    }
    return `${models.length} ${models.length === 1 ? 'model' : 'models'}`
  }
  const checks: Check[] = [
    ...backend.checks(thorough),
    { name: 'catalog', run: catalog },
    ...startChecks(provider, () => models[0]?.id ?? ''),
  ]
  if (host.reservesCompactionHeadroom()) {
    checks.push({ name: 'compaction', run: async () => checkCompaction(definition.provider, models, host) })
  }

  const findings: Finding[] = []
  let [failed, blocked] = [false, false]
  for (const check of checks) {
    const finding: Finding =
      blocked || (failed && !check.standsAlone)
        ? skipped(definition, check.name, 'needs the check above')
        : await examine(definition.section, check.name, () => check.run())
    findings.push(finding)
    failed ||= finding.status === 'failed'
    blocked ||= finding.status === 'failed' && !check.standsAlone
  }
  return findings
}
