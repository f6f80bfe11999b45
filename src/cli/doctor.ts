/** `dsh-llm-local-agents doctor`. */
import { join } from 'node:path'
import type { BackendDefinition } from '../backends/definition.ts'
import type { Checked } from '../config/check.ts'
import { diagnose } from '../doctor/checks.ts'
import { describeCost } from '../doctor/cost.ts'
import { converse } from '../doctor/live.ts'
import { startChecks } from '../doctor/probe.ts'
import { openQuestions } from '../doctor/questions.ts'
import { type Finding, examine, formatReport, toReport } from '../doctor/report.ts'
import { WireTrace } from '../doctor/wire-trace.ts'
import { inEnglish } from '../messages/text.ts'
import type { HostFacts } from '../runtime/host-facts.ts'
import type { Provider } from '../runtime/provider.ts'
import { writeData } from '../system/files.ts'
import { withRuntime } from './lifetime.ts'
import { type ConfigLocation, readDsh } from './settings.ts'

export interface DoctorOptions extends ConfigLocation {
  cliPath?: string
  json?: boolean
  live?: boolean
  slow?: boolean
  model?: string
}

/** Returns whether every check passed. Without a `section`, `--cli-path` and `--live` are for the first backend. */
export async function doctor(
  backends: readonly BackendDefinition[],
  section: string | undefined,
  options: DoctorOptions,
): Promise<boolean> {
  const { cliPath, live } = options
  if (!live && (options.slow || options.model)) throw new Error('--slow and --model go with --live.')
  const subject = backends.find((backend) => backend.section === section) ?? backends[0]
  if (!subject) throw new Error('There is no backend to check.')
  const { settingsWith: withOverrides, host } = readDsh(backends, options)
  const settingsWith = (more: object): Checked =>
    withOverrides({
      prewarm: false,
      [subject.section]: { [subject.programOption]: cliPath, ...more },
    })
  const checked = settingsWith({})

  const wire = new WireTrace()
  const report = await withRuntime({ checked: () => checked, host, record: wire.record }, async (runtime) => {
    const basic = await diagnose(runtime, backends, { only: section || live ? subject : undefined })
    if (!live) return basic
    const slowMs = options.slow ? Math.round(checked.settings.parkTimeoutMs * 1.1) : undefined
    const startWith = (more: object, model: string): Promise<string> => start(settingsWith(more), host, subject, model)
    // The traffic of a start that has failed is saved too.
    const findings = basic.ok ? await checkLive(await runtime.provider(subject), options.model, slowMs, startWith) : []
    const file = join(checked.settings.dataDir, 'wire-trace.jsonl')
    const saved = await examine(subject.section, 'wire trace', () => {
      writeData(file, wire.format(basic.about))
      return file
    })
    return toReport([...basic.checks, ...findings, { ...saved, status: 'noted' }], runtime)
  })
  console.log(options.json ? JSON.stringify(report, null, 2) : inEnglish(formatReport(report)))
  return report.ok
}

async function checkLive(
  provider: Provider,
  chosen: string | undefined,
  slowMs: number | undefined,
  startWith: (options: object, model: string) => Promise<string>,
): Promise<Finding[]> {
  const { definition } = provider
  const ids = (await provider.models()).map(({ id }) => id)
  const model = chosen ?? ids.find((id) => id.includes('haiku')) ?? ids[0] ?? ''
  const other = ids.find((id) => id !== model)
  const [usable, next] = await Promise.all([
    provider.model(model),
    other === undefined ? undefined : provider.model(other),
  ])
  const target = provider.probeTarget(model)
  const questions = target ? openQuestions(target, usable.contextWindow, slowMs) : []
  console.error(describeCost(usable, next, questions))

  const findings = await converse({ provider, models: [model, other], slowMs })
  if (findings.length === 1) return findings
  const { alternative } = definition
  const otherStart = alternative && {
    name: alternative.question,
    run: () => startWith(alternative.options, model),
  }
  for (const question of [...(otherStart ? [otherStart] : []), ...questions]) {
    findings.push({ ...(await examine(definition.section, question.name, () => question.run())), status: 'noted' })
  }
  return findings
}

function start(checked: Checked, host: HostFacts, definition: BackendDefinition, model: string): Promise<string> {
  return withRuntime({ checked: () => checked, host }, async (runtime) => {
    for (const check of startChecks(await runtime.provider(definition), () => model)) await check.run()
    return 'yes'
  })
}
