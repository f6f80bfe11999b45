/** The providers that the user is signed in to, and the way to sign in to another. */
import { type ReactNode, useEffect, useState } from 'react'
import { type PageReply, answers } from '../protocol.ts'
import { type CallOutcome, ask } from './api.ts'
import { Button } from './controls.tsx'
import { useLabels } from './labels.ts'
import { SignIn, isUnderWay } from './sign-in.tsx'
import { focusOn, load, withProgress } from './store.ts'

const SIGN_IN_BUTTON = 'la-sign-in'

export function Accounts({ section, hasLogin }: { section: string; hasLogin: boolean }): ReactNode {
  const labels = useLabels()
  const [listing, setListing] = useState<CallOutcome<PageReply<'accounts'>>>()
  const [isOpen, setOpen] = useState(false)
  const accounts = listing?.kind === 'done' ? listing.accounts : []

  async function list(): Promise<void> {
    setListing(await withProgress(ask({ action: 'accounts', section }, answers.accounts)))
  }
  /** Asking again would start OpenCode once more. */
  function note(changed: string, isSignedIn: boolean): void {
    setListing({
      kind: 'done',
      accounts: accounts.map((each) => (each.provider === changed ? { ...each, isSignedIn } : each)),
    })
  }
  function open(): void {
    setOpen(true)
    if (listing?.kind === 'done') return
    setListing({ kind: 'pending' })
    void list()
  }
  function close(): void {
    setOpen(false)
    focusOn(SIGN_IN_BUTTON)
  }
  async function signOut(provider: string): Promise<void> {
    setListing({ kind: 'pending' })
    focusOn(SIGN_IN_BUTTON)
    const outcome = await ask({ action: 'signOut', section, provider }, answers.signOut)
    if (outcome.kind === 'failed') return setListing(outcome)
    note(provider, false)
    await load()
  }

  // Listing starts OpenCode, so it waits for a login or for the user.
  useEffect(() => {
    if (hasLogin && !listing) void list()
  }, [hasLogin])
  // A sign-in goes on while the page is closed, as it is when the link opens in the same tab.
  useEffect(() => {
    void ask({ action: 'signInState', section }, answers.signInState).then(
      (last) => last.kind === 'done' && isUnderWay(last.state) && open(),
    )
  }, [])

  return (
    <>
      <div className="la-row">
        <h5>{labels.accounts}</h5>
        <Button id={SIGN_IN_BUTTON} isDisabled={isOpen && listing?.kind !== 'failed'} onPress={open}>
          {labels.signIn}
        </Button>
      </div>
      {!hasLogin && !isOpen && <p className="la-hint">{labels.noAccounts}</p>}
      <div aria-live="polite">
        {listing?.kind === 'pending' && <p className="la-hint">{labels.checking}</p>}
        {listing?.kind === 'failed' && <p className="la-failed">{listing.message}</p>}
      </div>
      {accounts
        .filter(({ isSignedIn }) => isSignedIn)
        .map(({ provider, name }) => (
          <div key={provider} className="la-row" role="group" aria-label={name}>
            <span>
              {name} <small className="la-hint">{labels.signedIn}</small>
            </span>
            <Button isDisabled={isOpen} onPress={() => signOut(provider)}>
              {labels.signOut}
            </Button>
          </div>
        ))}
      {isOpen && accounts.length > 0 && (
        <SignIn section={section} accounts={accounts} onChange={(provider) => note(provider, true)} onClose={close} />
      )}
    </>
  )
}
