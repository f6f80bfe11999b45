/** The checks that send no prompt and spend nothing. */
import type { Check } from '../backends/backend.ts'
import type { Model } from '../backends/model.ts'
import type { BackendDefinition } from '../backends/definition.ts'
import { problemsOf } from '../config/check.ts'
import { Fault } from '../conversation/failure.ts'
import type { Reader } from '../messages/reader.ts'
import { type Text, advice, listOf, say, sentences } from '../messages/text.ts'
import type { HostFacts } from '../runtime/host-facts.ts'
import type { Provider } from '../runtime/provider.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { makeScratch } from '../system/scratch.ts'
import { readYamlFile } from '../system/yaml.ts'
import { checkCompaction } from './compaction.ts'
import { startChecks } from './probe.ts'
import { type Finding, type Report, examine, toReport } from './report.ts'
import { webSearchNotice } from './web-search.ts'

/** The settings page says this beside the backend's name. */
const NOT_SET_UP = { page: '', chat: say`not set up. `, terminal: say`not set up. ` }

export async function diagnose(
  runtime: Runtime,
  backends: readonly BackendDefinition[],
  { only, thorough = true, reader }: { only: BackendDefinition | undefined; thorough?: boolean; reader?: Reader },
): Promise<Report> {
  const findings: Finding[] = [
    await examine('plugin', 'settings', () => checkSettings(runtime, only)),
    await examine('plugin', 'folders', () => checkFolders(runtime)),
    await examine('plugin', 'proxy', () => checkProxy(runtime.env)),
    { ...(await examine('plugin', 'web search', () => webSearchNotice(runtime.host))), status: 'noted' },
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
    const detail = say`None can be used. Turn on and set up one of ${backends.map(({ section }) => section).join(', ')}.`
    findings.push({ subject: 'plugin', name: 'backends', status: 'failed', detail })
  }
  return toReport(findings, runtime, reader)
}

function checkSettings(runtime: Runtime, only: BackendDefinition | undefined): Text {
  const file = runtime.host.settingsFile()
  // DSH keeps the last good settings when the file is broken, and tells nobody.
  if (file) readYamlFile(file)
  const problems = only ? problemsOf(runtime.checked(), only.section) : runtime.checked().problems
  if (problems.length > 0) throw new Fault('INVALID_CONFIG', sentences(...problems.map(({ message }) => message)))
  return say`valid`
}

function checkFolders(runtime: Runtime): Promise<Text> {
  const { dataDir } = runtime.settings()
  return runtime.scope.during(async (scope) => {
    makeScratch(scope, dataDir)
    return say`${dataDir} is writable`
  })
}

function checkProxy(env: NodeJS.ProcessEnv): Text {
  const proxies = Object.entries(env).filter(([name, value]) => /^(https?|all)_proxy$/i.test(name) && value)
  const described = proxies.map(([name, value = '']) => {
    const url = URL.parse(value.includes('://') ? value : `http://${value}`)
    if (!url?.host) {
      throw new Fault(
        'INVALID_CONFIG',
        say`${name} is not a URL. Set it to something like http://127.0.0.1:7890, or unset it.`,
      )
    }
    return say`${name} is ${url.protocol}//${url.host}`
  })
  return described.length > 0 ? say`${listOf(...described)}; loopback is exempt` : say`none set`
}

function skipped({ section }: BackendDefinition, name: string, detail: Text): Finding {
  return { subject: section, name, status: 'skipped', detail }
}

/** A backend that is asked for by name is checked even while it is turned off. */
async function whyUnused(runtime: Runtime, definition: BackendDefinition, isNamed: boolean): Promise<Text | undefined> {
  if (!isNamed && !definition.options(runtime.checked()).enabled) return say`turned off`
  const missing = await (await runtime.provider(definition)).backend.missingSetUp()
  return missing && say`${NOT_SET_UP}${missing}`
}

async function checkBackend(provider: Provider, host: HostFacts, thorough: boolean): Promise<Finding[]> {
  const { definition, backend } = provider
  let models: readonly Model[] = []
  async function catalog(): Promise<Text> {
    models = await backend.models('now')
    if (models.length === 0) {
      throw new Fault(
        'INVALID_CONFIG',
        say`No model is allowed. By default only free ones are. ${advice(say`Tick the ones that you want under "Models".`, say`Add others to ${definition.section}.modelAllowlist.`)}`,
      )
    }
    return models.length === 1 ? say`1 model` : say`${models.length} models`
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
        ? skipped(definition, check.name, say`needs the check above`)
        : await examine(definition.section, check.name, () => check.run())
    findings.push(finding)
    failed ||= finding.status === 'failed'
    blocked ||= finding.status === 'failed' && !check.standsAlone
  }
  return findings
}
