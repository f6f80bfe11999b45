/** A sign-in, from the choice of a provider to its models. The plugin's `sign-in` chart has the state, and this shows it. */
import { type FormEvent, type ReactNode, useEffect, useState } from 'react'
import type { Account } from '../../config/sign-in-form.ts'
import { type PageReply, type PageRequest, answers } from '../protocol.ts'
import { ask } from './api.ts'
import { Button, Row } from './controls.tsx'
import { useLabels } from './labels.ts'
import { Models } from './models.tsx'
import { SignInForm } from './sign-in-form.tsx'
import { allowNow, focusOn, load, loadOffers, usePage } from './store.ts'

const POLL_MS = 400

export const isUnderWay = (state: string): boolean => !['none', 'signedIn', 'failed', 'cancelled'].includes(state)

interface SignInProps {
  section: string
  accounts: Account[]
  /** Called when a login has been stored. */
  onChange: (provider: string) => void
  onClose: () => void
}

export function SignIn({ section, accounts, onChange, onClose }: SignInProps): ReactNode {
  const labels = useLabels()
  const [signIn, setSignIn] = useState<PageReply<'signIn'>>({ state: 'none' })
  const { provider, state, invitation, problem } = signIn
  const isBusy = isUnderWay(state)

  async function send(call: PageRequest): Promise<void> {
    const outcome = await ask(call, answers.signIn)
    setSignIn(outcome.kind === 'done' ? outcome : { state: 'failed', problem: outcome.message })
  }
  async function cancel(): Promise<void> {
    if (isBusy) await send({ action: 'cancelSignIn', section })
    onClose()
  }

  useEffect(() => {
    void ask({ action: 'signInState', section }, answers.signIn).then(
      (last) => last.kind === 'done' && isUnderWay(last.state) && setSignIn(last),
    )
  }, [])
  useEffect(() => {
    const timer = isBusy ? setTimeout(() => void send({ action: 'signInState', section }), POLL_MS) : undefined
    return () => clearTimeout(timer)
  }, [signIn])

  if (state === 'signedIn') {
    return <NewModels section={section} provider={provider ?? ''} onChange={onChange} onClose={onClose} />
  }
  const isInvited = isBusy && invitation !== undefined
  return (
    <div className="la-editor">
      <div hidden={isInvited}>
        <SignInForm
          accounts={accounts}
          isBusy={isBusy}
          problem={problem}
          onSubmit={(request) => void send({ action: 'signIn', section, request })}
          onCancel={cancel}
        />
      </div>
      {isInvited && (
        <>
          <p>{invitation.instructions}</p>
          <Link url={invitation.url} />
          {state === 'askingForCode' && (
            <CodeForm onSubmit={(code) => void send({ action: 'pasteCode', section, code })} />
          )}
          <div className="la-row">
            <span className="la-hint" role="status">
              {labels.waitingForYou}
            </span>
            <Button onPress={cancel}>{labels.cancel}</Button>
          </div>
        </>
      )}
    </div>
  )
}

/** The address comes from the provider, so only a web address becomes a link. Its host is shown, as the user will trust that page. */
function Link({ url }: { url: string }): ReactNode {
  const labels = useLabels()
  const parsed = URL.parse(url)
  useEffect(() => focusOn('la-link'), [])
  if (!parsed || !/^https?:$/.test(parsed.protocol)) return <p>{url}</p>
  return (
    <p>
      <a id="la-link" href={url} target="_blank" rel="noreferrer">
        {labels.openLink} ({parsed.host})
      </a>
    </p>
  )
}

function CodeForm({ onSubmit }: { onSubmit: (code: string) => void }): ReactNode {
  const labels = useLabels()
  const [code, setCode] = useState('')
  function submit(event: FormEvent): void {
    event.preventDefault()
    onSubmit(code)
  }
  return (
    <form onSubmit={submit}>
      <Row id="la-code" label={labels.code}>
        {(control) => (
          <span className="la-key">
            <input {...control} required value={code} onChange={({ target }) => setCode(target.value)} />
            <Button look="la-primary">{labels.proceed}</Button>
          </span>
        )}
      </Row>
    </form>
  )
}

function NewModels({
  section,
  provider,
  onChange,
  onClose,
}: Omit<SignInProps, 'accounts'> & { provider: string }): ReactNode {
  const labels = useLabels()
  const { offers } = usePage()
  const [isListed, setListed] = useState(false)
  const [problem, setProblem] = useState<string>()
  const models = (offers[section] ?? []).filter(({ id, flaw }) => id.startsWith(`${provider}/`) && !flaw)
  const isPending = models.some(({ isAllowed }) => !isAllowed)
  useEffect(() => {
    focusOn('la-close')
    onChange(provider)
    // The models come first, since the checks start OpenCode again.
    void loadOffers(section).then((refusal) => {
      setProblem(refusal)
      setListed(true)
      return load()
    })
  }, [])
  async function allow(): Promise<void> {
    const refusal = await allowNow(section, models)
    if (refusal) setProblem(refusal)
    else onClose()
  }
  return (
    <div className="la-editor">
      <p role="status">{isListed && models.length === 0 ? labels.noModels : labels.nowSignedIn}</p>
      {isListed && models.length > 0 && <p>{isPending ? labels.needsAllowing : labels.allAllowed}</p>}
      <div className="la-row">
        <span className={problem ? 'la-failed' : 'la-hint'}>{isListed ? problem : labels.checking}</span>
        <Button id="la-close" onPress={onClose}>
          {labels.close}
        </Button>
        <Button look="la-primary" isDisabled={!isListed || !isPending} onPress={allow}>
          {labels.allowAll}
        </Button>
      </div>
      {isListed && models.length > 0 && <Models offers={models} />}
    </div>
  )
}
