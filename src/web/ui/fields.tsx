/** One option's row. */
import type { ReactNode } from 'react'
import type { ShownField } from '../protocol.ts'
import { KeyInput, Row } from './controls.tsx'
import { useLabels } from './labels.ts'
import { edit, usePage } from './store.ts'

export function Fields({ fields }: { fields: ShownField[] }): ReactNode {
  const { changedTo } = useLabels()
  const { saving, edits } = usePage()
  function problemOf({ key, value, problem }: ShownField): string | undefined {
    if (saving?.kind === 'failed' && saving.key === key) return saving.message
    if (saving?.kind === 'done' && saving.conflicts.includes(key)) return changedTo + String(value)
    return edits[key] ? undefined : problem
  }
  return fields.map((field) => (
    <Row key={field.key} id={`la-${field.key}`} label={field.label} problem={problemOf(field)}>
      {(common) => <Control field={field} common={common} />}
    </Row>
  ))
}

function Control({ field, common }: { field: ShownField; common: { id: string } }): ReactNode {
  const { key, control, value, hint } = field
  const typed = usePage().edits[key]?.to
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
    return (
      <input {...text} placeholder={hint} inputMode={control === 'count' ? 'numeric' : 'text'} spellCheck={false} />
    )
  }
  return (
    <select {...text}>
      {[...(value === '' ? [''] : []), ...control].map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  )
}
