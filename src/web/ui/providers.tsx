/** A backend's providers, and the editor for one of them. */
import { type FormEvent, type ReactNode, useState } from 'react'
import type { ShownProvider } from '../../config/form.ts'
import { KeyInput } from './fields.tsx'
import { useLabels } from './labels.ts'
import { Models } from './models.tsx'
import { closeEditor, openEditor, removeProvider, saveProvider, testProvider, usePage } from './store.ts'

const SUGGESTIONS = ['ollama', 'lmstudio', 'vllm', 'openrouter', 'deepseek', 'anthropic', 'openai', 'google']

export function Providers({ section, providers }: { section: string; providers: ShownProvider[] }): ReactNode {
  const labels = useLabels()
  const { editor } = usePage()
  const [doomed, setDoomed] = useState<string>()
  const edit = editor?.section === section ? editor.edit : undefined
  const button = (label: string, onClick: () => void, className = ''): ReactNode => (
    <button type="button" className={className} disabled={edit !== undefined} onClick={onClick}>
      {label}
    </button>
  )
  return (
    <>
      <div className="la-row">
        <h5>{labels.providers}</h5>
        {button(labels.add, () => openEditor(section, { name: '', isNew: true }))}
      </div>
      {providers.length === 0 && !edit && <p className="la-hint">{labels.noProviders}</p>}
      {providers.map(({ name, address, hasKey }) => (
        <div key={name} className="la-row" role="group" aria-label={name}>
          <span>
            {name} <small className="la-hint">{[address, hasKey && labels.hasKey].filter(Boolean).join(' · ')}</small>
          </span>
          {doomed === name
            ? button(labels.cancel, () => setDoomed(undefined))
            : button(labels.edit, () => openEditor(section, { name, isNew: false }))}
          {doomed === name
            ? button(
                labels.reallyRemove,
                () => void removeProvider(section, name).then(() => setDoomed(undefined)),
                'la-danger',
              )
            : button(labels.remove, () => setDoomed(name))}
        </div>
      ))}
      {edit && <Editor saved={edit.isNew ? undefined : providers.find(({ name }) => name === edit.name)} />}
    </>
  )
}

function Editor({ saved }: { saved: ShownProvider | undefined }): ReactNode {
  const labels = useLabels()
  const { editor } = usePage()
  if (!editor) return null
  const { section, edit, outcome } = editor
  const isBusy = outcome?.kind === 'pending'
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    void saveProvider()
  }
  const row = (field: 'name' | 'address' | 'window', more = {}): ReactNode => (
    <label className="la-row">
      <span>{labels[field]}</span>
      <input
        value={edit[field] ?? saved?.[field] ?? ''}
        placeholder={labels[`${field}Hint`]}
        spellCheck={false}
        readOnly={isBusy}
        onChange={({ target }) =>
          openEditor(section, { ...edit, [field]: field === 'name' ? target.value.trim() : target.value })
        }
        {...more}
      />
    </label>
  )
  return (
    <form className="la-editor" onSubmit={submit}>
      {row('name', { disabled: !edit.isNew, autoFocus: true, list: 'la-names' })}
      <datalist id="la-names">
        {SUGGESTIONS.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {row('address')}
      <div className="la-row">
        <label htmlFor="la-provider-key">{labels.key}</label>
        <KeyInput
          id="la-provider-key"
          disabled={isBusy}
          hasKey={saved?.hasKey ?? false}
          typed={edit.key}
          onType={(key) => openEditor(section, { ...edit, key })}
        />
      </div>
      {row('window')}
      <div aria-live="polite">
        {outcome?.kind === 'failed' && <p className="la-failed">{labels.say(outcome.message)}</p>}
        {outcome?.kind === 'done' && outcome.problem && <p className="la-warning">{labels.say(outcome.problem)}</p>}
        {outcome?.kind === 'done' && outcome.offers.length > 0 && <Models offers={outcome.offers} />}
      </div>
      <div className="la-row">
        <span className="la-hint">{isBusy && labels.checking}</span>
        <button type="button" onClick={closeEditor}>
          {labels.cancel}
        </button>
        <button type="button" disabled={isBusy} onClick={() => void testProvider()}>
          {labels.test}
        </button>
        <button type="submit" className="la-primary" disabled={isBusy}>
          {labels.saveProvider}
        </button>
      </div>
    </form>
  )
}
