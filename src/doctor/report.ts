/** The doctor's report, which is meant to be pasted into a bug report. */
import { homedir } from 'node:os'
import manifest from '../../package.json' with { type: 'json' }
import { describeError } from '../conversation/failure.ts'
import { suggestsSecret, withoutSecrets } from '../system/secrets.ts'

export interface Finding {
  subject: string
  name: string
  /** `noted`: an observation, neither good nor bad. */
  status: 'ok' | 'failed' | 'skipped' | 'noted'
  detail: string
}

export interface Report {
  ok: boolean
  about: string
  checks: Finding[]
}

export async function examine(subject: string, name: string, run: () => Promise<string> | string): Promise<Finding> {
  try {
    return { subject, name, status: 'ok', detail: await run() }
  } catch (error) {
    return { subject, name, status: 'failed', detail: describeError(error) }
  }
}

export function toReport(findings: Finding[], env: NodeJS.ProcessEnv): Report {
  return {
    ok: findings.every(({ status }) => status !== 'failed'),
    about: `${manifest.name} ${manifest.version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`,
    checks: findings.map((finding) => ({ ...finding, detail: redact(finding.detail, env) })),
  }
}

export function formatReport({ ok, about, checks }: Report): string {
  const marks = { ok: '✓', failed: '✗', skipped: '-', noted: '?' }
  const lines = checks.map(({ subject, name, status, detail }) => `${marks[status]} ${subject} ${name}: ${detail}`)
  const failed = checks.filter(({ status }) => status === 'failed').map(({ subject, name }) => `${subject} ${name}`)
  return [ok ? 'All checks passed.' : `Failed: ${failed.join(', ')}.`, ...lines, about].join('\n')
}

/** An agent's own words can hold any of these. */
export function redact(text: string, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env).flatMap(([name, value = '']) => (suggestsSecret(name) ? [value] : []))
  const home = env.HOME ?? homedir()
  return withoutSecrets(home.length > 1 ? text.replaceAll(home, '~') : text, secrets)
    .replaceAll(/(?<=\/\/)[^\s/]+@/g, '')
    .replaceAll(/[\w.+-]+@[a-z][\w-]*(\.[a-z][\w-]*)+/gi, '<email>')
}
