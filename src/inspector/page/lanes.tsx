/** @jsxImportSource preact */
/** Where a session's time went. */
import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { type Entry, GAP } from '../entry.ts'
import { Moment } from './session.ts'
import { change, page } from './store.ts'
import { clock, duration, storyOf } from './story.ts'

const LANES = ['model', 'tools', 'waits', 'rebuilds'] as const

/** Each rest or gap is drawn at most this share of the time at work. */
const PAUSE_SHARE = 0.02

interface Span {
  lane: (typeof LANES)[number] | 'rest' | 'gap'
  first: Entry
}

function laneOf(moment: Moment): Span['lane'] {
  const { headlineMachine, wait } = storyOf(moment)
  if (headlineMachine?.actor === 'rebuild' && headlineMachine.chart.active) return 'rebuilds'
  return wait?.from === 'model' || wait?.from === 'tools' ? wait.from : wait?.from === 'user' ? 'rest' : 'waits'
}

function spansOf(entries: Entry[]): Span[] {
  const moment = new Moment()
  const spans: Span[] = []
  for (const [at, entry] of entries.entries()) {
    moment.add(entry)
    const lane = entries[at + 1]?.event === GAP ? 'gap' : laneOf(moment)
    if (entries[at + 1]?.at !== entry.at && lane !== spans.at(-1)?.lane) spans.push({ lane, first: entry })
  }
  return spans
}

export function Lanes({ entries, end }: { entries: Entry[]; end: number }): VNode {
  const spans = useMemo(() => spansOf(entries), [entries]).map((span, at, all) => ({
    ...span,
    ms: Math.max(0, (all[at + 1]?.first.at ?? end) - span.first.at),
  }))
  const totalOf = (...lanes: Span['lane'][]): number =>
    spans.reduce((sum, { lane, ms }) => sum + (lanes.includes(lane) ? ms : 0), 0)
  const pause = Math.max(1, PAUSE_SHARE * totalOf(...LANES))
  const current = page.cursor && spans.findLast(({ first }) => first.at <= Number(page.cursor?.at))
  return (
    <section id="lanes" aria-label="Where the time went">
      <dl>
        {LANES.map((lane) => (
          <div key={lane}>
            <dt>{lane}</dt>
            <dd>{duration(totalOf(lane))}</dd>
          </div>
        ))}
      </dl>
      <div>
        {spans.map((span) => (
          <i
            key={span.first.at}
            data-lane={span.lane}
            aria-current={span === current}
            title={`${span.lane}: ${duration(span.ms)} from ${clock(span.first.at)}`}
            style={{ flexGrow: span.lane === 'rest' || span.lane === 'gap' ? Math.min(span.ms, pause) : span.ms }}
            onClick={() => change({ cursor: span.first })}
          />
        ))}
      </div>
    </section>
  )
}
