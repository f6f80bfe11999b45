/** @jsxImportSource preact */
/** The open calls, and the list of events, with steps, rebuilds and failures picked out. */
import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { reasonInWords } from '../../conversation/reasons.ts'
import { inEnglish } from '../../messages/text.ts'
import { type Entry, GAP, eventName, isFailure, isFrequent, isRebuild, leafOf } from '../entry.ts'
import type { Running, SessionRecord } from './session.ts'
import { change, page } from './store.ts'
import { clock, deadlineOf, duration } from './story.ts'

/** Rows drawn on each side of the current one. Rebuilds, failures and gaps are drawn wherever they are. */
const REACH = 120

const STOPS: Record<string, string> = {
  user: 'stopped by you',
  parent: 'stopped by its parent',
  disposed: 'ended by DSH',
}

const HAND_OVERS: Record<string, string> = {
  load: 'the agent loaded its saved transcript',
  replay: 'the history was sent again',
}

interface Row {
  entry: Entry
  position: number
  kind: 'failure' | 'notable' | 'gap' | 'step' | 'plain' | 'minor'
  hasMoved: boolean
}

function kindOf(entry: Entry): Row['kind'] {
  const { actor, event, chart, detail } = entry
  if (event === GAP) return 'gap'
  if (!chart && (event === 'started' || event === 'xstate.stop')) return 'minor'
  if (chart?.machine === 'catalog') return event === 'source.failed' ? 'plain' : 'minor'
  if (isFailure(entry) || event.endsWith('.failed')) return 'failure'
  if (isRebuild(entry) || ['overdue', 'expired'].includes(leafOf(entry))) return 'notable'
  if (/^step\.f|^host\.requested/.test(event) || (actor === 'request' && event === 'started')) return 'step'
  if (['continued', 'inspected'].includes(event) || (isFrequent(entry) && event !== 'step.write')) return 'minor'
  const tells =
    !chart ||
    event === 'started' ||
    event.startsWith('xstate.after') ||
    ['pool', 'server', 'request'].includes(actor) ||
    'outcome' in detail
  return tells ? 'plain' : 'minor'
}

function rowsOf(entries: Entry[]): Row[] {
  const states = new Map<string, string>()
  return entries.map((entry, position) => {
    const { actor, event, chart } = entry
    // A session passes most events on to its turn, and only the last entry of an event matters at a glance.
    const isPassing = chart && entries[position + 1]?.event === event && event !== 'started'
    const hasMoved = !!chart && states.get(actor) !== leafOf(entry) && event !== 'xstate.stop'
    states.set(actor, chart?.active ? leafOf(entry) : '')
    return { entry, position, kind: isPassing ? 'minor' : kindOf(entry), hasMoved }
  })
}

function wordsFor(entry: Entry): [title: string, detail: string] {
  const { actor, event, detail } = entry
  if (event === GAP) return [`${detail.events} events were dropped here`, '']
  if (event === 'turn.stopped') {
    return [STOPS[String(detail.by)] ?? 'stopped', '']
  }
  if (detail.code === 'ABORTED') return ['step stopped', '']
  if (isRebuild(entry)) {
    const why = inEnglish(reasonInWords(String(detail.reason)))
    if (detail.method === 'retune') return [`The agent is kept and reconfigured, because ${why}`, '']
    return [`Rebuilt because ${why}`, HAND_OVERS[String(detail.how)] ?? '']
  }
  if (actor === 'rebuild' && event === 'started') return ['The chat’s first agent is started', '']
  const shown = ['rebuild', 'request'].includes(actor) && event !== 'started' ? [] : Object.entries(detail)
  const details = shown
    .filter(([name]) => name !== 'timeoutMs')
    .map(([name, value]) => (typeof value === 'string' ? value : `${name} ${value}`))
  return [eventName(event), details.join(', ')]
}

export function Calls({ calls, now }: { calls: Running[]; now: number }): VNode | null {
  if (calls.length === 0) return null
  return (
    <ul id="calls" aria-label="Open calls">
      {calls.map((call) => {
        const max = Number(call.detail.timeoutMs)
        const left = Math.max(0, (deadlineOf(call)?.at ?? call.chart.since + max) - now)
        return (
          <li key={call.actor}>
            <span>{call.detail.tool}</span>
            <small>
              {leafOf(call)} · the agent waits {duration(left)} more
            </small>
            <progress max={max} value={left} />
          </li>
        )
      })}
    </ul>
  )
}

export function Timeline({ session }: { session: SessionRecord }): VNode {
  const [showsAll, showAll] = useState(false)
  const list = useRef<HTMLOListElement>(null)
  /** False once the viewer has scrolled up. */
  const follows = useRef(true)
  const { entries } = session
  const { cursor } = page
  const position = session.positionOf(cursor)
  const rows = useMemo(() => rowsOf(entries), [entries]).filter(
    (row) => showsAll || row.kind !== 'minor' || (cursor && row.position === position),
  )
  const current = rows.findLastIndex((row) => row.position <= position)
  const near = rows.filter(
    ({ kind }, at) => Math.abs(at - current) < REACH || ['failure', 'notable', 'gap'].includes(kind),
  )
  const step = (by: number): void => change({ cursor: rows[current + by]?.entry ?? (by < 0 ? cursor : undefined) })
  function toLatest(): void {
    follows.current = true
    change({ cursor: undefined })
  }

  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const { key, target } = event
      if (key === 'End') {
        // The slider would go to its last entry, and stay paused there.
        event.preventDefault()
        toLatest()
      }
      if (target instanceof Element && target.matches('[type=range], #diagram')) return
      if (key === 'ArrowLeft' || key === 'ArrowRight') step(key === 'ArrowLeft' ? -1 : 1)
    }
    addEventListener('keydown', onKey)
    return () => removeEventListener('keydown', onKey)
  })
  useLayoutEffect(
    () => list.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' }),
    [cursor, session],
  )
  useLayoutEffect(() => {
    if (!cursor && follows.current) list.current?.scrollTo(0, list.current.scrollHeight)
  })

  return (
    <>
      <h3>
        Timeline
        <label>
          <input type="checkbox" checked={showsAll} onChange={() => showAll(!showsAll)} /> Every event
        </label>
      </h3>
      <div id="stepper">
        <button aria-label="Previous event" onClick={() => step(-1)}>
          ←
        </button>
        <input
          type="range"
          aria-label="Position in the timeline"
          max={entries.length - 1}
          value={position}
          onInput={({ currentTarget }) => change({ cursor: entries[currentTarget.valueAsNumber] })}
        />
        <button aria-label="Next event" onClick={() => step(1)}>
          →
        </button>
        <button onClick={toLatest}>Latest</button>
      </div>
      <ol
        id="timeline"
        ref={list}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
          (follows.current = scrollTop + clientHeight >= scrollHeight - 40)
        }
      >
        {near.map((row, at) => {
          const undrawn = rows.indexOf(row) - rows.indexOf(near[at - 1] ?? row) - 1
          const { entry } = row
          const [title, detail] = wordsFor(entry)
          return (
            <li
              key={entry}
              class={`${row.kind} ${row.position > position ? 'later' : ''}`}
              data-undrawn={undrawn > 0 ? undrawn : undefined}
              aria-current={row === rows[current]}
              onClick={() => change({ cursor: entry })}
            >
              <time>{clock(entry.at)}</time>
              <small>{entry.chart?.machine === 'tool-call' ? 'call' : entry.actor}</small>
              <span>
                {title}
                {row.hasMoved && <b> → {leafOf(entry)}</b>}
                <small>{detail}</small>
              </span>
            </li>
          )
        })}
      </ol>
    </>
  )
}
