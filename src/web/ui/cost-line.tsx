/** One quiet line under the composer: what this chat has cost, and the credits that are left. */
import { type ReactNode, useContext, useEffect, useState } from 'react'
import { answers } from '../protocol.ts'
import { ask } from './api.ts'
import { LanguageContext } from './labels.ts'

/** A cost can be reported after its turn has ended, and a subagent's at any time, so the line polls. */
const POLL_MS = 2000

export function CostLine({ sessionId = '' }: { sessionId?: string }): ReactNode {
  const language = useContext(LanguageContext)
  // The key drops one chat's figures as soon as another is opened.
  return sessionId && <Figures key={`${language} ${sessionId}`} sessionId={sessionId} />
}

function Figures({ sessionId }: { sessionId: string }): ReactNode {
  const [cost, setCost] = useState('')
  const [balance, setBalance] = useState('')
  async function textOf(action: 'cost' | 'balance'): Promise<string> {
    const outcome = await ask({ action, sessionId }, answers[action])
    return outcome.kind === 'done' ? outcome.text : ''
  }

  useEffect(() => {
    function poll(): void {
      if (!document.hidden) void textOf('cost').then(setCost)
    }
    const timer = setInterval(poll, POLL_MS)
    poll()
    return () => clearInterval(timer)
  }, [])
  // Only a change of the cost is worth asking the CLI again.
  useEffect(() => {
    let isLatest = true
    if (cost) void textOf('balance').then((text) => isLatest && setBalance(text))
    return () => {
      isLatest = false
    }
  }, [cost])

  return cost && <div className="la-cost">{[cost, balance].filter(Boolean).join(' · ')}</div>
}
