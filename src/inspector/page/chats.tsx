/** @jsxImportSource preact */
/** The list of chats, with what needs attention first. */
import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { PARTIES } from '../../../machines/waiting.ts'
import type { SessionRecord } from './session.ts'
import { labelOf, sessions, timeIn } from './store.ts'
import { duration, storyAt } from './story.ts'

/** A wait with no sign of life for this long is worth a look. */
const SLOW_MS = 10_000

/** Of a chat's side requests that have ended, the newest are listed. */
const MAX_ENDED_ASIDES = 3

const URGENCIES = ['failed', 'slow', 'busy', 'resting'] as const

interface ChatRow {
  session: SessionRecord
  urgency: (typeof URGENCIES)[number]
  state: string
  children: ChatRow[]
}

const parentOf = ({ id, aside }: SessionRecord): string | undefined => aside?.parent ?? labelOf(id).parent

export function titleOf(session: SessionRecord): string {
  if (session.isShared) return session.id.replace(/^(\w+)-(.*)/, '$2: $1')
  return (
    labelOf(session.id).title ?? session.aside?.purpose ?? `Chat ${session.id.replace(/^session-/, '').slice(0, 13)}`
  )
}

function rowOf(session: SessionRecord, all: SessionRecord[]): ChatRow {
  const { wait, since, heardAt } = storyAt(session, undefined)
  const { failure } = session.latest
  const now = timeIn(session)
  const isResting = wait?.from === 'user'
  const urgency = failure ? 'failed' : isResting ? 'resting' : now - (heardAt ?? since) > SLOW_MS ? 'slow' : 'busy'
  const state = failure
    ? `failed: ${failure.detail.code}`
    : isResting
      ? session.aside
        ? 'ended'
        : 'idle'
      : `${wait ? `waiting for ${PARTIES[wait.from]}` : 'busy'}, ${duration(now - since)}`
  const children = all
    .filter((each) => parentOf(each) === session.id)
    .map((each) => rowOf(each, all))
    .sort(byUrgency)
  const surplus = children.filter((row) => row.session.aside && row.urgency === 'resting').slice(MAX_ENDED_ASIDES)
  return { session, urgency, state, children: children.filter((row) => !surplus.includes(row)) }
}

const rankOf = ({ urgency, children }: ChatRow): number =>
  Math.min(URGENCIES.indexOf(urgency), ...children.filter((row) => row.urgency !== 'failed').map(rankOf))

const byUrgency = (a: ChatRow, b: ChatRow): number => rankOf(a) - rankOf(b) || b.session.startedAt - a.session.startedAt

export function chatRows(): ChatRow[] {
  const all = [...sessions().values()].filter(({ isShared }) => !isShared)
  return all
    .filter((each) => !sessions().has(parentOf(each) ?? ''))
    .map((each) => rowOf(each, all))
    .sort(byUrgency)
}

export function Chats({ rows, selected }: { rows: ChatRow[]; selected: SessionRecord | undefined }): VNode {
  const nav = useRef<HTMLElement>(null)
  const order = useRef(new Map<string, number>())
  // A row must not move from under the pointer or the keyboard.
  const isHeld = nav.current?.matches(':hover, :has(:focus-visible)')
  if (!isHeld) order.current.clear()
  function placed(list: ChatRow[]): ChatRow[] {
    for (const { session } of list) {
      if (!order.current.has(session.id)) order.current.set(session.id, order.current.size)
    }
    return list.toSorted((a, b) => Number(order.current.get(a.session.id)) - Number(order.current.get(b.session.id)))
  }
  const item = ({ session, urgency, state, children }: ChatRow): VNode => {
    const { folder } = labelOf(session.id)
    return (
      <li key={session.id}>
        <a href={`#${encodeURIComponent(session.id)}`} aria-current={session === selected} title={folder}>
          <span>{titleOf(session)}</span>
          <small>{[folder?.split(/[\\/]/).at(-1), session.latest.model].filter(Boolean).join(' · ')}</small>
          <small class={urgency}>{state}</small>
        </a>
        {children.length > 0 && <ul>{placed(children).map(item)}</ul>}
      </li>
    )
  }
  const shared = [...sessions().values()].filter(({ isShared }) => isShared)
  return (
    <nav ref={nav} aria-label="Chats">
      <h3>Chats</h3>
      <ul id="chats">{placed(rows).map(item)}</ul>
      {shared.length > 0 && (
        <details>
          <summary>Shared by all chats</summary>
          <ul>{shared.map((session) => item(rowOf(session, [])))}</ul>
        </details>
      )}
    </nav>
  )
}
