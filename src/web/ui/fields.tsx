/** One option's row. */
import type { ReactNode } from 'react'
import type { ShownField } from '../protocol.ts'
import { useLabels } from './labels.ts'
import { edit, usePage } from './store.ts'

export function Fields({ fields }: { fields: ShownField[] }): ReactNode {
  const { language, say, changedTo } = useLabels()
  const { saving } = usePage()
  const conflicts = saving?.kind === 'done' ? saving.conflicts : []
  return fields.map((field) => (
    <div key={field.key}>
      <div className="la-row">
        <label htmlFor={`la-${field.key}`}>{field.label[language]}</label>
        <Control field={field} />
      </div>
      {field.problem && <p className="la-failed">{say(field.problem)}</p>}
      {conflicts.includes(field.key) && <p className="la-warning">{changedTo + String(field.value)}</p>}
    </div>
  ))
}

function Control({ field }: { field: ShownField }): ReactNode {
  const { edits, saving } = usePage()
  const { key, control, value } = field
  const typed = edits[key]?.to
  const common = { id: `la-${key}`, name: key, disabled: saving?.kind === 'pending' }
  if (control === 'key') {
    return (
      <KeyInput
        {...common}
        hasKey={value === true}
        typed={typeof typed === 'string' ? typed : undefined}
        onType={(text) => edit(field, text)}
      />
    )
  }
  const shown = typed ?? value
  if (control === 'switch') {
    return (
      <input
        {...common}
        type="checkbox"
        role="switch"
        checked={shown === true}
        onChange={({ target }) => edit(field, target.checked)}
      />
    )
  }
  const text = {
    ...common,
    value: String(shown),
    onChange: ({ target }: { target: { value: string } }) => edit(field, target.value),
  }
  if (!Array.isArray(control)) {
    return <input {...text} inputMode={control === 'count' ? 'numeric' : 'text'} spellCheck={false} />
  }
  return (
    <select {...text}>
      {[...(value === '' ? [''] : []), ...control].map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  )
}

interface KeyInputProps {
  id: string
  disabled?: boolean
  hasKey: boolean
  /** Empty removes the key, and `undefined` leaves it as it is. */
  typed: string | undefined
  onType: (text: string | undefined) => void
}

export function KeyInput({ id, disabled, hasKey, typed, onType }: KeyInputProps): ReactNode {
  const labels = useLabels()
  return (
    <span className="la-key">
      <input
        id={id}
        type="password"
        autoComplete="new-password"
        disabled={disabled}
        value={typed ?? ''}
        placeholder={hasKey ? labels[typed === '' ? 'keyRemoved' : 'keyStored'] : labels.keyHint}
        onChange={({ target }) => onType(target.value || undefined)}
      />
      {hasKey && typed === undefined && (
        <button type="button" disabled={disabled} onClick={() => onType('')}>
          {labels.removeKey}
        </button>
      )}
    </span>
  )
}
