/** A backend's state, and the doctor's findings behind it. */
import type { ReactNode } from 'react'
import type { PageReply } from '../protocol.ts'
import { Button } from './controls.tsx'
import { useLabels } from './labels.ts'
import { check, usePage } from './store.ts'

type Findings = PageReply<'check'>['findings']

const MARKS = { ok: '✓', warning: '!', failed: '✗', skipped: '–', noted: '?' }

export function Status({ section, name, downloads }: { section: string; name: string; downloads: boolean }): ReactNode {
  const labels = useLabels()
  const { checks, percent } = usePage()
  const outcome = checks[section] ?? { kind: 'pending' }
  const state = outcome.kind === 'done' ? outcome.state : outcome.kind === 'failed' ? 'problem' : 'checking'
  const findings = outcome.kind === 'done' ? outcome.findings : []
  const notable = findings.filter(
    (each) =>
      each.status === 'failed' || each.status === 'warning' || (each.name === 'balance' && each.status === 'ok'),
  )
  return (
    <>
      <div className="la-row">
        <h4>
          {name}
          <span role="status" className="la-state" data-state={state}>
            {labels[state]}
          </span>
        </h4>
        <Button isDisabled={outcome.kind === 'pending'} onPress={() => check(section, 'thorough')}>
          {labels.checkAgain}
        </Button>
      </div>
      {downloads && percent !== undefined && (
        <label className="la-row">
          {labels.downloading} {percent}% <progress max={100} value={percent} />
        </label>
      )}
      {outcome.kind === 'failed' && <p className="la-failed">{outcome.message}</p>}
      {notable.map(({ name: subject, status, detail }) => (
        <p key={subject} className={state === 'unconfigured' ? 'la-hint' : `la-${status}`}>
          {subject.startsWith('provider ') && `${subject.replace('provider ', '')}: `}
          {detail}
        </p>
      ))}
      {findings.length > 0 && <AllChecks findings={findings} />}
    </>
  )
}

function AllChecks({ findings }: { findings: Findings }): ReactNode {
  const { allChecks } = useLabels()
  return (
    <details className="la-hint">
      <summary>{allChecks}</summary>
      {findings.map(({ name, title, status, detail }) => (
        <p key={name}>
          {MARKS[status]} {title}: {detail}
        </p>
      ))}
    </details>
  )
}
