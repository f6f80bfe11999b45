/** The settings page, and the card that holds it where DSH lists plugins as cards. */
import { type ReactNode, useContext, useEffect, useState } from 'react'
import { Accounts } from './accounts.tsx'
import { Button } from './controls.tsx'
import { Fields } from './fields.tsx'
import { LanguageContext, useLabels } from './labels.ts'
import { Models } from './models.tsx'
import { Providers } from './providers.tsx'
import { Status } from './status.tsx'
import { checkIfChanged, checkOnReturn, isBusy, discard, focusOn, hasEdits, load, save, usePage } from './store.ts'

const CHECK_INTERVAL_MS = 3000

/** Keeps each backend's state true while the page is open. */
function watchBackends(): () => void {
  const onFocus = (): void => void checkOnReturn()
  const timer = setInterval(() => (document.hidden ? undefined : void checkIfChanged()), CHECK_INTERVAL_MS)
  addEventListener('focus', onFocus)
  return () => {
    clearInterval(timer)
    removeEventListener('focus', onFocus)
  }
}

export function Page(): ReactNode {
  const labels = useLabels()
  const language = useContext(LanguageContext)
  const { view, problem, offers, focus } = usePage()
  useEffect(() => void load(), [language])
  useEffect(watchBackends, [])
  useEffect(() => {
    if (!focus) return
    document.getElementById(focus.id)?.focus()
    focusOn(undefined)
  }, [focus])
  return (
    <div className="la-page" lang={language}>
      {problem && (
        <div className="la-row" role="alert">
          <p className="la-failed">{problem}</p>
          <Button onPress={load}>{labels.retry}</Button>
        </div>
      )}
      {!view && !problem && <p className="la-hint">{labels.checking}</p>}
      {view?.backends.map(({ section, name, fields, providers, hasLogin }) => (
        <section key={section} aria-label={name}>
          <Status section={section} name={name} downloads={providers !== undefined} />
          <Fields fields={fields} />
          {hasLogin !== undefined && <Accounts section={section} hasLogin={hasLogin} />}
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
            {view.notice && <p className="la-warning">{view.notice}</p>}
          </section>
          <Footer />
        </>
      )}
    </div>
  )
}

function Footer(): ReactNode {
  const labels = useLabels()
  const { saving } = usePage()
  const isIdle = !hasEdits() || isBusy()
  const refusal =
    saving?.kind === 'failed'
      ? saving.key
        ? labels.seeField
        : saving.message
      : saving?.kind === 'done' && saving.conflicts.length > 0 && labels.conflict
  const notice = hasEdits() ? labels.unsaved : saving?.kind === 'done' && labels.saved
  return (
    <div className="la-row la-footer" data-pinned={hasEdits()}>
      <span aria-live="polite" className={refusal ? 'la-failed' : 'la-hint'}>
        {refusal ? labels.notSaved + refusal : notice}
      </span>
      <Button isDisabled={isIdle} onPress={discard}>
        {labels.discard}
      </Button>
      <Button look="la-primary" isDisabled={isIdle} onPress={save}>
        {labels.save}
      </Button>
    </div>
  )
}

/** The page is mounted only when open, since its checks start the CLIs. */
export function Card(): ReactNode {
  const labels = useLabels()
  const [isOpen, setOpen] = useState(false)
  const isEdited = usePage() && hasEdits()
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
