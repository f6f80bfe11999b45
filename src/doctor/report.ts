/** The doctor's report, which is meant to be pasted into a bug report. */
import { homedir } from 'node:os'
import manifest from '../../package.json' with { type: 'json' }
import type { Warning } from '../backends/backend.ts'
import { describeError } from '../conversation/failure.ts'
import type { Reader } from '../messages/reader.ts'
import { type Text, type Words, lines, listOf, say } from '../messages/text.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { suggestsSecret, withoutSecrets } from '../system/secrets.ts'

/** In a `Report`, the detail has been put into its reader's words. */
export interface Finding<Detail = Words> {
  subject: string
  name: string
  /** `noted`: an observation, neither good nor bad. `warning`: it works, but not in every case. */
  status: 'ok' | 'warning' | 'failed' | 'skipped' | 'noted'
  detail: Detail
}

export interface Report {
  ok: boolean
  about: string
  checks: Finding<string>[]
}

type Outcome = Text | string | Warning | undefined

export async function examine(subject: string, name: string, run: () => Promise<Outcome> | Outcome): Promise<Finding> {
  try {
    const outcome = (await run()) ?? ''
    return typeof outcome === 'object' && 'warning' in outcome
      ? { subject, name, status: 'warning', detail: outcome.warning }
      : { subject, name, status: 'ok', detail: outcome }
  } catch (error) {
    return { subject, name, status: 'failed', detail: describeError(error) }
  }
}

export function toReport(findings: Finding[], runtime: Runtime, reader?: Reader): Report {
  return {
    ok: findings.every(({ status }) => status !== 'failed'),
    about: `${manifest.name} ${manifest.version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`,
    checks: findings
      .filter(({ detail }) => detail)
      .map((finding) => ({ ...finding, detail: redact(runtime.show(finding.detail, reader), runtime.env) })),
  }
}

const NAMES: Record<string, Text> = {
  plugin: say`plugin`,
  settings: say`settings`,
  folders: say`folders`,
  proxy: say`proxy`,
  'web search': say`web search`,
  backends: say`backends`,
  backend: say`backend`,
  program: say`program`,
  version: say`version`,
  login: say`login`,
  catalog: say`catalog`,
  bridge: say`bridge`,
  isolation: say`isolation`,
  balance: say`balance`,
  compaction: say`compaction`,
  'own servers': say`own servers`,
  allowlist: say`allowlist`,
}

/** A check's name is also its id in `doctor --json`, so it is translated only here. The live checks run only in a terminal. */
export function nameInWords(name: string): Words {
  const [, provider] = /^provider (.*)/s.exec(name) ?? []
  return provider ? say`provider ${provider}` : (NAMES[name] ?? name)
}

export function formatReport({ ok, about, checks }: Report): Text {
  const marks = { ok: '✓', warning: '!', failed: '✗', skipped: '-', noted: '?' }
  const titleOf = ({ subject, name }: Finding): Text => say`${nameInWords(subject)}${' '}${nameInWords(name)}`
  const titles = (wanted: Finding['status']): Text[] => checks.filter(({ status }) => status === wanted).map(titleOf)
  const warnings = titles('warning')
  const passed = warnings.length > 0 ? say`Passed, with a warning: ${listOf(...warnings)}.` : say`All checks passed.`
  return lines(
    ok ? passed : say`Failed: ${listOf(...titles('failed'))}.`,
    ...checks.map((check) => say`${`${marks[check.status]} `}${titleOf(check)}: ${check.detail}`),
    about,
  )
}

/** An agent's own words can hold any of these. */
export function redact(text: string, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env).flatMap(([name, value = '']) => (suggestsSecret(name) ? [value] : []))
  const home = env.HOME ?? homedir()
  return withoutSecrets(home.length > 1 ? text.replaceAll(home, '~') : text, secrets)
    .replaceAll(/(?<=\/\/)[^\s/]+@/g, '')
    .replaceAll(/[\w.+-]+@[a-z][\w-]*(\.[a-z][\w-]*)+/gi, '<email>')
}
