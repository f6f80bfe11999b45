/** The doctor's report, which is meant to be pasted into a bug report. */
import { homedir } from 'node:os'
import manifest from '../../package.json' with { type: 'json' }
import type { Warning } from '../backends/backend.ts'
import { describeError } from '../conversation/failure.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { suggestsSecret, withoutSecrets } from '../system/secrets.ts'

export interface Finding {
  subject: string
  name: string
  /** `noted`: an observation, neither good nor bad. `warning`: it works, but not in every case. */
  status: 'ok' | 'warning' | 'failed' | 'skipped' | 'noted'
  detail: string
}

export interface Report {
  ok: boolean
  about: string
  checks: Finding[]
}

type Outcome = string | Warning | undefined

export async function examine(subject: string, name: string, run: () => Promise<Outcome> | Outcome): Promise<Finding> {
  try {
    const outcome = (await run()) ?? ''
    return typeof outcome === 'string'
      ? { subject, name, status: 'ok', detail: outcome }
      : { subject, name, status: 'warning', detail: outcome.warning }
  } catch (error) {
    return { subject, name, status: 'failed', detail: describeError(error) }
  }
}

export function toReport(findings: Finding[], runtime: Runtime): Report {
  return {
    ok: findings.every(({ status }) => status !== 'failed'),
    about: `${manifest.name} ${manifest.version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`,
    checks: findings
      .filter(({ detail }) => detail)
      .map((finding) => ({ ...finding, detail: runtime.runnable(redact(finding.detail, runtime.env)) })),
  }
}

export function formatReport({ ok, about, checks }: Report): string {
  const marks = { ok: '✓', warning: '!', failed: '✗', skipped: '-', noted: '?' }
  const lines = checks.map(({ subject, name, status, detail }) => `${marks[status]} ${subject} ${name}: ${detail}`)
  const named = (wanted: Finding['status']): string =>
    checks.flatMap(({ subject, name, status }) => (status === wanted ? `${subject} ${name}` : [])).join(', ')
  const passed = named('warning') ? `Passed, with a warning: ${named('warning')}.` : 'All checks passed.'
  return [ok ? passed : `Failed: ${named('failed')}.`, ...lines, about].join('\n')
}

/** An agent's own words can hold any of these. */
export function redact(text: string, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env).flatMap(([name, value = '']) => (suggestsSecret(name) ? [value] : []))
  const home = env.HOME ?? homedir()
  return withoutSecrets(home.length > 1 ? text.replaceAll(home, '~') : text, secrets)
    .replaceAll(/(?<=\/\/)[^\s/]+@/g, '')
    .replaceAll(/[\w.+-]+@[a-z][\w-]*(\.[a-z][\w-]*)+/gi, '<email>')
}
