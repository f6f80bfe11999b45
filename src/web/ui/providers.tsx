/** A backend's providers, and the editor for one of them. */
import { type FormEvent, type ReactNode, useState } from 'react'
import type { ShownProvider } from '../../config/form.ts'
import { Button, KeyInput, Row } from './controls.tsx'
import { useLabels } from './labels.ts'
import { Models } from './models.tsx'
import { ADD_BUTTON, closeEditor, openEditor, removeProvider, saveProvider, testProvider, usePage } from './store.ts'

const SUGGESTIONS = ['ollama', 'lmstudio', 'vllm', 'openrouter', 'deepseek', 'anthropic', 'openai', 'google']

export function Providers({ section, providers }: { section: string; providers: ShownProvider[] }): ReactNode {
  const labels = useLabels()
  const isEditing = usePage().editor?.section === section
  return (
    <>
      <div className="la-row">
        <h5>{labels.providers}</h5>
        <Button id={ADD_BUTTON} isDisabled={isEditing} onPress={() => openEditor(section, { name: '' })}>
          {labels.add}
        </Button>
      </div>
      {providers.length === 0 && !isEditing && <p className="la-hint">{labels.noProviders}</p>}
      {providers.map((provider) => (
        <Provider key={provider.name} section={section} provider={provider} isDisabled={isEditing} />
      ))}
      {isEditing && <Editor />}
    </>
  )
}

interface ProviderProps {
  section: string
  provider: ShownProvider
  isDisabled: boolean
}

/** "Cancel" takes the place of "Remove", so a repeated key press removes nothing. */
function Provider({ section, provider, isDisabled }: ProviderProps): ReactNode {
  const labels = useLabels()
  const [isDoomed, setDoomed] = useState(false)
  const { name, address, hasKey } = provider
  return (
    <div className="la-row" role="group" aria-label={name}>
      <span>
        {name} <small className="la-hint">{[address, hasKey && labels.hasKey].filter(Boolean).join(' · ')}</small>
      </span>
      {isDoomed ? (
        <Button look="la-danger" isDisabled={isDisabled} onPress={() => removeProvider(section, name)}>
          {labels.reallyRemove}
        </Button>
      ) : (
        <Button isDisabled={isDisabled} onPress={() => openEditor(section, { name, from: provider })}>
          {labels.edit}
        </Button>
      )}
      <Button isDisabled={isDisabled} onPress={() => setDoomed(!isDoomed)}>
        {isDoomed ? labels.cancel : labels.remove}
      </Button>
    </div>
  )
}

function Editor(): ReactNode {
  const labels = useLabels()
  const { editor } = usePage()
  if (!editor) return null
  const { section, edit, outcome } = editor
  const isBusy = outcome?.kind === 'pending'
  const failure = outcome?.kind === 'failed' ? outcome : undefined
  const rowOf = (field: string) => ({
    id: `la-provider-${field}`,
    problem: failure?.key === field ? failure.message : undefined,
  })
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    void saveProvider()
  }
  const row = (field: 'name' | 'address' | 'window' | 'models', more = {}): ReactNode => {
    const label = field === 'models' ? 'modelNames' : field
    return (
      <Row {...rowOf(field)} label={labels[label]}>
        {(control) => (
          <input
            {...control}
            value={edit[field] ?? edit.from?.[field] ?? ''}
            placeholder={labels[`${label}Hint`]}
            spellCheck={false}
            readOnly={isBusy}
            onChange={({ target }) =>
              openEditor(section, { ...edit, [field]: field === 'name' ? target.value.trim() : target.value })
            }
            {...more}
          />
        )}
      </Row>
    )
  }

  return (
    <form className="la-editor" onSubmit={submit}>
      {row('name', { disabled: Boolean(edit.from), autoFocus: true, list: 'la-names' })}
      <datalist id="la-names">
        {SUGGESTIONS.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {row('address', { autoFocus: Boolean(edit.from) })}
      <Row {...rowOf('key')} label={labels.key}>
        {(control) => (
          <KeyInput
            {...control}
            readOnly={isBusy}
            hasKey={edit.from?.hasKey ?? false}
            typed={edit.key}
            onType={(key) => openEditor(section, { ...edit, key })}
          />
        )}
      </Row>
      {row('window')}
      {row('models')}
      <div aria-live="polite">
        {failure && (failure.key ?? 'from') === 'from' && <p className="la-failed">{failure.message}</p>}
        {outcome?.kind === 'done' && outcome.problem && <p className="la-warning">{outcome.problem}</p>}
        {outcome?.kind === 'done' && outcome.offers.length > 0 && <Models offers={outcome.offers} />}
      </div>
      <div className="la-row">
        <span className="la-hint">{isBusy && labels.checking}</span>
        <Button onPress={closeEditor}>{labels.cancel}</Button>
        <Button isDisabled={isBusy} onPress={testProvider}>
          {labels.test}
        </Button>
        <Button look="la-primary" isDisabled={isBusy}>
          {labels.saveProvider}
        </Button>
      </div>
    </form>
  )
}
