/** The settings page, and the card that holds it where DSH lists plugins as cards. */
import { type ReactNode, useEffect, useState } from 'react'
import { Fields } from './fields.tsx'
import { useLabels } from './labels.ts'
import { Models } from './models.tsx'
import { Providers } from './providers.tsx'
import { Status } from './status.tsx'
import { discard, hasEdits, load, save, usePage } from './store.ts'

export function Page(): ReactNode {
  const labels = useLabels()
  const { view, problem, offers } = usePage()
  useEffect(() => void load(), [])
  return (
    <div className="la-page" lang={labels.language}>
      {problem && (
        <div className="la-row" role="alert">
          <p className="la-failed">{labels.say(problem)}</p>
          <button type="button" onClick={() => void load()}>
            {labels.retry}
          </button>
        </div>
      )}
      {!view && !problem && <p className="la-hint">{labels.checking}</p>}
      {view?.backends.map(({ section, name, fields, providers }) => (
        <section key={section} aria-label={name}>
          <Status section={section} name={name} downloads={providers !== undefined} />
          <Fields fields={fields} />
          {providers && <Providers section={section} providers={providers} />}
          {Boolean(offers[section]?.length) && (
            <>
              <h5>{labels.models}</h5>
              <Models section={section} offers={offers[section] ?? []} />
            </>
          )}
        </section>
      ))}
      {view && (
        <>
          <section aria-label={labels.general}>
            <h4>{labels.general}</h4>
            <Fields fields={view.shared} />
          </section>
          <Footer />
        </>
      )}
    </div>
  )
}

function Footer(): ReactNode {
  const labels = useLabels()
  const state = usePage()
  const { saving } = state
  const isIdle = !hasEdits(state) || saving?.kind === 'pending'
  const refusal =
    saving?.kind === 'failed'
      ? labels.say(saving.message)
      : saving?.kind === 'done' && saving.conflicts.length > 0 && labels.conflict
  const notice = hasEdits(state) ? labels.unsaved : saving?.kind === 'done' && labels.saved
  return (
    <div className="la-row la-footer" data-pinned={hasEdits(state)}>
      <span aria-live="polite" className={refusal ? 'la-failed' : 'la-hint'}>
        {refusal ? labels.notSaved + refusal : notice}
      </span>
      <button type="button" disabled={isIdle} onClick={discard}>
        {labels.discard}
      </button>
      <button type="button" className="la-primary" disabled={isIdle} onClick={() => void save()}>
        {labels.save}
      </button>
    </div>
  )
}

/** The page is mounted only when open, since its checks start the CLIs. */
export function Card(): ReactNode {
  const labels = useLabels()
  const [isOpen, setOpen] = useState(false)
  const isEdited = hasEdits(usePage())
  return (
    <li className="la-card">
      <button type="button" className="la-header" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <span>
          <strong>{labels.title}</strong>
          <span className="la-hint">{labels.description}</span>
        </span>
        {isEdited && !isOpen && <small className="la-hint">{labels.unsaved}</small>}
        <svg width="14" height="14" viewBox="0 0 14 14" aria-hidden="true">
          <path d="m3 5 4 4 4-4" fill="none" stroke="currentColor" strokeWidth="1.2" />
        </svg>
      </button>
      {isOpen && <Page />}
    </li>
  )
}
