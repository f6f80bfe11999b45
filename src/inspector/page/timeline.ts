/** The list of events, with steps, rebuilds and failures picked out. */
import type { Entry } from '../entry.ts'
import { make, part } from './dom.ts'
import { leafOf } from './moment.ts'

export function showTimeline(entries: readonly Entry[], position: number, goTo: (entry: Entry) => void): void {
  const list = part('timeline', HTMLElement)
  const states = new Map<string, string>()
  const rows = entries.map((entry, at) => {
    const { actor, chart } = entry
    // One event can take a machine through several states, and only the last matters at a glance.
    const passing = entries[at + 1]?.actor === actor && entries[at + 1]?.event === entry.event && chart
    const moved = chart && states.get(actor) !== leafOf(entry) && entry.event !== 'xstate.stop'
    states.set(actor, chart?.active ? leafOf(entry) : '')
    const time = `${new Date(entry.at).toTimeString().slice(0, 8)}.${String(entry.at % 1000).padStart(3, '0')}`
    return make(
      'li',
      {
        className: `${passing ? 'minor' : kindOf(entry)} ${at > position ? 'later' : ''}`,
        ariaCurrent: String(at === position),
        onclick: () => goTo(entry),
      },
      make('time', {}, time),
      make('small', {}, chart?.machine === 'tool-call' ? 'call' : actor),
      make(
        'span',
        {},
        titleOf(entry),
        make('b', {}, moved ? ` → ${leafOf(entry)}` : ''),
        make('small', {}, detailOf(entry)),
      ),
    )
  })
  const wasAtEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 40
  const stepped = list.dataset.position !== String(position) && position < entries.length - 1
  list.replaceChildren(...rows)
  list.dataset.position = String(position)
  if (wasAtEnd || stepped) rows[position]?.scrollIntoView({ block: 'nearest' })
}

const isRebuild = ({ actor, event, detail }: Entry): boolean =>
  actor === 'rebuild' && event === 'started' && detail.reason !== 'first'

function kindOf(entry: Entry): string {
  const { actor, event } = entry
  if (/fail|crashed/.test(event)) return 'failure'
  if (
    isRebuild(entry) ||
    ['overdue', 'expired'].includes(leafOf(entry)) ||
    (event === 'host.aborted' && actor !== 'turn')
  ) {
    return 'notable'
  }
  if (event === 'step.finish' || event === 'host.requested' || (actor === 'request' && event === 'started')) {
    return 'step'
  }
  if (actor === 'lookup') return 'minor'
  const tells =
    !entry.chart ||
    event === 'started' ||
    event.startsWith('xstate.after') ||
    ['pool', 'server', 'request'].includes(actor) ||
    'outcome' in entry.detail
  return tells ? '' : 'minor'
}

function titleOf(entry: Entry): string {
  if (isRebuild(entry)) return `rebuild: ${entry.detail.reason}`
  return entry.event
    .replace(/^xstate\.after\.(\w+).*/, 'after $1')
    .replace(/^xstate\.done\.actor\.(.*)/, '$1 done')
    .replace(/^xstate\.done\.state\..*\.(\w+)/, '$1 done')
    .replace('xstate.stop', 'stopped')
}

function detailOf({ detail, event, actor }: Entry): string {
  if (['rebuild', 'request'].includes(actor) && event !== 'started') return ''
  return Object.entries(detail)
    .filter(([name]) => name !== 'timeoutMs')
    .map(([name, value]) => (typeof value === 'string' ? value : `${name} ${value}`))
    .join(', ')
}
