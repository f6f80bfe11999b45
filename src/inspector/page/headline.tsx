/** @jsxImportSource preact */
/** The answer to "why is it stuck?": what is awaited, from whom, since when, and what follows. */
import type { VNode } from 'preact'
import { PARTIES } from '../../../machines/waiting.ts'
import { pathOf } from '../entry.ts'
import type { Moment } from './session.ts'
import { type Story, clock, duration, factsOf } from './story.ts'

const STOPS: Record<string, string> = {
  user: 'You stopped the last turn.',
  parent: 'The chat that started this subagent stopped it.',
  disposed: 'DSH ended the last turn, as it does when it shuts down.',
}

export function Headline({
  story,
  moment,
  now,
  isAside,
}: {
  story: Story
  moment: Moment
  now: number
  isAside: boolean
}): VNode {
  const { headlineMachine, wait, since, heardAt, deadline } = story
  const { failure, stepEnd } = moment
  const isOver = isAside && wait?.from === 'user'
  const tools = wait?.from === 'tools' && stepEnd?.detail.tools
  const percent = headlineMachine?.detail.percent
  const wasStopped = stepEnd?.event === 'turn.stopped' || stepEnd?.detail.code === 'ABORTED'
  return (
    <section id="now">
      <h2 aria-live="polite">
        {isOver
          ? 'This request has ended'
          : wait
            ? `Waiting for ${PARTIES[wait.from]}: ${wait.what}${tools ? ` (${tools})` : ''}`
            : ((headlineMachine && factsOf(headlineMachine)?.description) ?? 'In a state of another release’s chart')}
      </h2>
      {failure && (
        <p class="failure">
          The last step failed with {failure.detail.code}, at {clock(failure.at)}. The chat has its message.
        </p>
      )}
      {wasStopped && <p>{STOPS[moment.stoppedBy ?? ''] ?? 'The last turn was stopped.'}</p>}
      <p>
        {since > 0 && `Since ${clock(since)}, for ${duration(now - since)}. `}
        {heardAt && `Last sign of life ${duration(now - heardAt)} ago. `}
        {percent !== undefined && `${percent}% so far. `}
        {wait && !isOver && `When it comes, ${wait.next}. `}
        {wait && wait.from !== 'user' && !deadline && 'The plugin sets no limit on this wait. '}
        {deadline && (
          <b>
            The plugin waits {duration(deadline.at - now)} more. After that, {deadline.late}.{' '}
          </b>
        )}
        {wait?.from === 'tools' &&
          'DSH’s own limit on the tool still applies, such as 60 s for a shell command by default.'}
      </p>
      {headlineMachine && <small>{[headlineMachine.actor, ...pathOf(headlineMachine.chart.state)].join(' › ')}</small>}
    </section>
  )
}
