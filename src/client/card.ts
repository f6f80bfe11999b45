/** The card under Settings > Plugins: each backend's state, and the common options. */
import { type FormEvent, type ReactNode, createElement as h, useEffect, useState } from 'react'
import type { Field } from '../config/form.ts'
import { type Draft, LINE, SHARED_FIELDS, box, control, draftOf, valueOf } from './fields.ts'
import { type Section, readForms, readSection, readStatus, writeSection } from './host.ts'
import type { Labels } from './labels.ts'
import type { BackendForms, BackendStatus, Status } from './status.ts'

const COLOURS = { ready: '#22a05a', problem: '#e5484d', off: 'gray', unconfigured: 'gray' }

export function Card({ labels }: { labels: Labels }): ReactNode {
  const [open, setOpen] = useState(false)
  const heading = h(
    'summary',
    { style: { padding: '14px 16px', cursor: 'pointer', listStyle: 'none' } },
    h(
      'span',
      {
        'aria-hidden': true,
        style: { float: 'right', margin: '12px 4px 0', opacity: 0.5, rotate: open ? '-90deg' : '90deg' },
      },
      '❯',
    ),
    h('div', { style: { fontSize: 15, fontWeight: 600 } }, labels.title),
    h('div', { style: { opacity: 0.6, marginTop: 4 } }, labels.subtitle),
  )
  // The form is mounted only when open, since asking for the state starts the CLIs.
  const details = h('details', { onToggle: () => setOpen(!open) }, heading, open && h(Form, { labels }))
  return h('li', { style: { listStyle: 'none', border: LINE, borderRadius: 12, fontSize: 13 } }, details)
}

function Form({ labels }: { labels: Labels }): ReactNode {
  const [section, setSection] = useState<Section | 'unreadable'>()
  const [forms, setForms] = useState<BackendForms>([])
  const [status, setStatus] = useState<Status | 'unknown'>()
  const [drafts, setDrafts] = useState<Record<string, Draft>>({})
  const [notice, setNotice] = useState('')

  const reload = (): void =>
    void readForms()
      .then(setForms)
      .then(readSection)
      .then(setSection, () => setSection('unreadable'))
  useEffect(reload, [])
  useEffect(() => {
    if (section) readStatus().then(setStatus, () => setStatus('unknown'))
  }, [section])

  if (typeof section !== 'object') {
    return h('p', { style: { margin: 16 } }, section ? labels.unreadable : labels.checking)
  }

  const save = (event: FormEvent): void => {
    event.preventDefault()
    const edits = [...forms.flatMap(({ fields }) => fields), ...SHARED_FIELDS].flatMap((field): [string, unknown][] => {
      const draft = drafts[field.key]
      return draft === undefined ? [] : [[field.key, valueOf(draft, field)]]
    })
    writeSection(section, Object.fromEntries(edits)).then(
      (written) => {
        setStatus(undefined)
        setSection(written)
        setDrafts({})
        setNotice(labels.saved)
      },
      (error: unknown) => {
        setNotice(labels.notSaved + String(error))
        reload()
      },
    )
  }

  const row = (field: Field): ReactNode =>
    h(
      'label',
      { style: { display: 'flex', justifyContent: 'space-between', alignItems: 'center', gap: 12, minHeight: 36 } },
      field.label[labels.language],
      control(field, drafts[field.key] ?? draftOf(section.value, field), (draft) => {
        setDrafts({ ...drafts, [field.key]: draft })
        setNotice('')
      }),
    )
  const known = typeof status === 'object' ? status : undefined
  const stateOf = ({ section: name, setUpHint }: BackendForms[number]): ReactNode => {
    const backend = known?.backends.find((each) => each.section === name)
    return backend ? describe(backend, labels, setUpHint?.[labels.language]) : status ? labels.unknown : labels.checking
  }
  const group = (title: string, state: ReactNode, fields: Field[]): ReactNode =>
    h(
      'section',
      { style: { borderTop: LINE, padding: '10px 0' } },
      h('div', { style: { fontWeight: 600, fontSize: 14 } }, title),
      h('div', { role: 'status', style: { margin: '4px 0', overflowWrap: 'anywhere' } }, state),
      ...fields.map(row),
    )
  const untouched = Object.keys(drafts).length === 0
  const button = { disabled: untouched, style: { ...box, cursor: 'pointer', opacity: untouched ? 0.4 : 1 } }

  return h(
    'form',
    { onSubmit: save, style: { padding: '0 16px 14px' } },
    ...(known?.problems ?? []).map((problem) => h('p', { role: 'alert', style: { color: COLOURS.problem } }, problem)),
    ...forms.map((form) => group(form.name, stateOf(form), form.fields)),
    group(labels.general, null, SHARED_FIELDS),
    h(
      'div',
      { style: { display: 'flex', gap: 8, alignItems: 'center' } },
      h('span', { style: { flex: 1 } }, notice),
      h('button', { ...button, type: 'button', onClick: () => setDrafts({}) }, labels.discard),
      h('button', { ...button, type: 'submit' }, labels.save),
    ),
  )
}

function describe(
  { state, message, models, agents }: BackendStatus,
  labels: Labels,
  setUpHint: string | undefined,
): ReactNode {
  const counts = labels.counts.replace('{models}', String(models)).replace('{agents}', String(agents))
  const detail = state === 'ready' ? counts : state === 'unconfigured' ? setUpHint : message
  return h('span', null, h('span', { style: { color: COLOURS[state] } }, '● '), labels[state], detail && ` · ${detail}`)
}
