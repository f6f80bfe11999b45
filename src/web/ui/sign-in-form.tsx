/** Asks which provider to sign in to and how, and then that method's own questions. */
import { type FormEvent, type ReactNode, useEffect, useState } from 'react'
import type { Account, SignInQuestion, SignInRequest } from '../../config/sign-in-form.ts'
import { Button, Row } from './controls.tsx'
import { useLabels } from './labels.ts'
import { focusOn } from './store.ts'

interface SignInFormProps {
  accounts: Account[]
  isBusy: boolean
  problem: string | undefined
  onSubmit: (request: SignInRequest) => void
  onCancel: () => unknown
}

type Answers = Record<string, string>

const hasPlan = ({ methods }: Account): boolean => methods.some(({ type }) => type === 'oauth')

/** The questions that apply, each with its answer or its default. */
function answered(form: SignInQuestion[], typed: Answers): [SignInQuestion, string][] {
  const found: [SignInQuestion, string][] = []
  const valueOf = (key: string): string | undefined => found.find(([each]) => each.key === key)?.[1]
  for (const question of form) {
    const { key, hidden, when = [], options } = question
    const applies = !hidden && when.every((rule) => (valueOf(rule.key) === rule.value) === (rule.op === 'eq'))
    if (applies) found.push([question, typed[key] ?? question.default ?? options?.[0]?.value ?? ''])
  }
  return found
}

export function SignInForm({ accounts, isBusy, problem, onSubmit, onCancel }: SignInFormProps): ReactNode {
  const labels = useLabels()
  const [choice, setChoice] = useState({ provider: '', method: 0 })
  const [typed, setTyped] = useState<Answers>({})
  const [key, setKey] = useState('')
  const methods = accounts.find(({ provider }) => provider === choice.provider)?.methods ?? []
  const method = methods[choice.method]
  const questions = answered(method?.form ?? [], typed)
  useEffect(() => focusOn(problem ? 'la-proceed' : 'la-account'), [problem])

  /** A key that was typed for one provider must not go to another. */
  function choose(provider: string): void {
    const offered = accounts.find((each) => each.provider === provider)?.methods ?? []
    setChoice({
      provider,
      method: Math.max(
        0,
        offered.findIndex(({ type }) => type === 'oauth'),
      ),
    })
    setTyped({})
    setKey('')
  }
  function submit(event: FormEvent): void {
    event.preventDefault()
    if (!method || isBusy) return
    const answer = Object.fromEntries(questions.flatMap(([each, value]) => (value ? [[each.key, value.trim()]] : [])))
    onSubmit({
      provider: choice.provider,
      method: method.type === 'key' ? { key } : { methodID: method.id ?? '' },
      answer,
    })
  }

  return (
    <form onSubmit={submit}>
      <Row id="la-account" label={labels.provider}>
        {(control) => (
          <select {...control} required value={choice.provider} onChange={({ target }) => choose(target.value)}>
            <option value="">{labels.choose}</option>
            {accounts
              .filter((each) => each.methods.length > 0)
              .sort((a, b) => Number(hasPlan(b)) - Number(hasPlan(a)))
              .map(({ provider, name }) => (
                <option key={provider} value={provider}>
                  {name}
                </option>
              ))}
          </select>
        )}
      </Row>
      {methods.length > 1 && (
        <Row id="la-method" label={labels.method}>
          {(control) => (
            <select
              {...control}
              value={choice.method}
              onChange={({ target }) => setChoice({ ...choice, method: Number(target.value) })}
            >
              {methods.map(({ type, label }, at) => (
                <option key={at} value={at}>
                  {type === 'key' ? labels.key : label}
                </option>
              ))}
            </select>
          )}
        </Row>
      )}
      {questions.map(([question, value]) => (
        <QuestionRow
          key={question.key}
          question={question}
          value={value}
          onType={(text) => setTyped({ ...typed, [question.key]: text })}
        />
      ))}
      {method?.type === 'key' && (
        <Row id="la-account-key" label={labels.key}>
          {(control) => (
            <input
              {...control}
              required
              type="password"
              autoComplete="new-password"
              value={key}
              onChange={({ target }) => setKey(target.value)}
            />
          )}
        </Row>
      )}
      <div aria-live="polite">{problem && <p className="la-failed">{problem}</p>}</div>
      <div className="la-row">
        <span className="la-hint">{isBusy && labels.checking}</span>
        <Button onPress={onCancel}>{labels.cancel}</Button>
        <Button id="la-proceed" look="la-primary" isDisabled={isBusy}>
          {labels.proceed}
        </Button>
      </div>
    </form>
  )
}

interface QuestionProps {
  question: SignInQuestion
  value: string
  onType: (text: string) => void
}

function QuestionRow({ question, value, onType }: QuestionProps): ReactNode {
  const { key, title = key, options = [], placeholder, required } = question
  const common = { value, required, onChange: ({ target }: { target: { value: string } }) => onType(target.value) }
  return (
    <Row id={`la-question-${key}`} label={title}>
      {(control) =>
        options.length === 0 ? (
          <input {...control} {...common} placeholder={placeholder} spellCheck={false} />
        ) : (
          <select {...control} {...common}>
            {options.map((option) => (
              <option key={option.value} value={option.value}>
                {option.label}
              </option>
            ))}
          </select>
        )
      }
    </Row>
  )
}
