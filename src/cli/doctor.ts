/** `dsh-llm-local-agents doctor`. */
import { join } from 'node:path'
import { BACKENDS, type BackendDefinition } from '../backends/registry.ts'
import type { Checked } from '../config/check.ts'
import { diagnose } from '../doctor/checks.ts'
import { converse } from '../doctor/live.ts'
import { type Finding, examine, formatReport, toReport } from '../doctor/report.ts'
import { WireTrace } from '../doctor/wire-trace.ts'
import { withProbe } from '../runtime/agent/probe.ts'
import { observe } from '../runtime/agent/questions.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { writePrivate } from '../system/files.ts'
import { withRuntime } from './lifetime.ts'
import { readSettings } from './settings.ts'

export interface DoctorOptions {
  profile?: string
  dataDir?: string
  cliPath?: string
  json?: boolean
  live?: boolean
  slow?: boolean
  model?: string
}

/** Returns whether every check passed. */
export async function doctor(section: string | undefined, options: DoctorOptions): Promise<boolean> {
  const { cliPath, dataDir, live } = options
  if (!live && (options.slow || options.model)) throw new Error('--slow and --model go with --live.')
  const only = BACKENDS.find((backend) => backend.section === (section ?? (live ? 'kiro' : undefined)))
  const program = section === 'opencode' ? { opencode: { opencodePath: cliPath } } : { kiro: { cliPath } }
  const { settings, problems } = readSettings(options.profile, { dataDir, ...program })
  const checked = { settings: { ...settings, prewarm: false }, problems }

  const wire = new WireTrace()
  const report = await withRuntime({ checked: () => checked, tap: wire.tap }, async (runtime) => {
    const basic = await diagnose(runtime, only)
    if (!live || !only || !basic.ok) return basic
    const findings = await checkLive(runtime, only, options)
    const file = join(settings.dataDir, 'wire-trace.json')
    writePrivate(file, JSON.stringify({ format: 1, about: basic.about, messages: wire.messages }, null, 1))
    const saved: Finding = { subject: only.section, name: 'wire trace', status: 'noted', detail: file }
    return toReport([...basic.checks, ...findings, saved], process.env)
  })
  console.log(options.json ? JSON.stringify(report, null, 2) : formatReport(report))
  return report.ok
}

async function checkLive(
  runtime: Runtime,
  registration: BackendDefinition,
  options: DoctorOptions,
): Promise<Finding[]> {
  const { section } = registration
  const provider = await runtime.provider(registration)
  const ids = (await provider.models()).map(({ id }) => id)
  const model = options.model ?? ids.find((id) => id.includes('haiku')) ?? ids[0] ?? ''
  const other = ids.find((id) => id !== model)
  const { parkTimeoutMs, [section]: limits } = runtime.settings()
  const slowMs = options.slow ? Math.round(parkTimeoutMs * 1.1) : undefined
  console.error(
    `This spends credits: about 20 short requests to ${model}${other ? `, and one or two to ${other}` : ''}.`,
  )

  const conversation = await converse({ provider, models: [model, other], slowMs })
  if (conversation.length === 1) return conversation
  const target = { runtime, backend: provider.backend, model, timeoutMs: limits.requestTimeoutMs }
  const engines = section === 'kiro' ? [await tryV2(runtime.checked(), registration, model)] : []
  return [...conversation, ...engines, ...(await observe(section, target, slowMs))]
}

/** Kiro has said that V2 will be removed, but not when. */
function tryV2({ settings, problems }: Checked, registration: BackendDefinition, model: string): Promise<Finding> {
  const checked: Checked = { problems, settings: { ...settings, kiro: { ...settings.kiro, engine: 'v2' } } }
  return withRuntime({ checked: () => checked }, async (runtime) => {
    const { backend } = await runtime.provider(registration)
    const target = { runtime, backend, model, timeoutMs: settings.kiro.requestTimeoutMs }
    return {
      ...(await examine('kiro', 'starts the V2 engine', () => withProbe(target, async () => 'yes'))),
      status: 'noted',
    }
  })
}
