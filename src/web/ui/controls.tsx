/** The controls that the page's forms share. */
import type { InputHTMLAttributes, ReactNode } from 'react'
import { useLabels } from './labels.ts'
import { focusOn } from './store.ts'

interface ButtonProps {
  id?: string
  look?: 'la-primary' | 'la-danger'
  isDisabled?: boolean
  /** Without one, the button submits its form. */
  onPress?: () => unknown
  children: ReactNode
}

/** A `disabled` button would lose the focus. The second click of a double click is ignored, as it may land on a new button. */
export function Button({ id, look, isDisabled = false, onPress, children }: ButtonProps): ReactNode {
  return (
    <button
      id={id}
      type={onPress ? 'button' : 'submit'}
      className={look}
      aria-disabled={isDisabled}
      onClick={(event) => (isDisabled || event.detail > 1 ? event.preventDefault() : void onPress?.())}
    >
      {children}
    </button>
  )
}

interface ControlProps {
  id: string
  'aria-invalid': boolean
  'aria-describedby': string | undefined
}

interface RowProps {
  id: string
  label: string
  problem?: string | undefined
  children: (control: ControlProps) => ReactNode
}

/** A labelled control, with what is wrong with it below. */
export function Row({ id, label, problem, children }: RowProps): ReactNode {
  const problemId = problem ? `${id}-problem` : undefined
  return (
    <div>
      <div className="la-row">
        <label htmlFor={id}>{label}</label>
        {children({ id, 'aria-invalid': Boolean(problem), 'aria-describedby': problemId })}
      </div>
      {problem && (
        <p id={problemId} className="la-failed">
          {problem}
        </p>
      )}
    </div>
  )
}

interface KeyInputProps extends InputHTMLAttributes<HTMLInputElement> {
  id: string
  hasKey: boolean
  /** Empty removes the key, and `undefined` leaves it as it is. */
  typed: string | undefined
  onType: (text: string | undefined) => void
}

export function KeyInput({ hasKey, typed, onType, ...input }: KeyInputProps): ReactNode {
  const labels = useLabels()
  function remove(): void {
    onType('')
    focusOn(input.id)
  }
  return (
    <span className="la-key">
      <input
        {...input}
        type="password"
        autoComplete="new-password"
        value={typed ?? ''}
        placeholder={hasKey ? labels[typed === '' ? 'keyRemoved' : 'keyStored'] : labels.keyHint}
        onChange={({ target }) => onType(target.value || undefined)}
      />
      {hasKey && typed === undefined && <Button onPress={remove}>{labels.removeKey}</Button>}
    </span>
  )
}
