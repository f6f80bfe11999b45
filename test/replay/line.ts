/**
 * Finds the moves that take the model through what a trace shows. It makes each move as it goes, so the line that it gives
 * can always be played. A real agent can do things that no move does, so it also says whether the states were the same.
 */
import { type Entry, type Trace, isFrequent, leafOf } from '../../src/inspector/entry.ts'
import { ERRORS } from '../model/gateway-moves.ts'
import { type Game, withGame } from '../model/harness.ts'
import { FAILURES } from '../model/moves.ts'
import { writeDuration } from '../model/notation.ts'
import { isInput, rootsIn } from './charts.ts'

const ACCOUNT_MOVES = { QUOTA: 'spendQuota', LOGIN_REQUIRED: 'loseLogin' }

/** An input, with all that followed from it and the inputs that came before and after. */
interface Moment {
  entry: Entry
  consequences: Entry[]
  earlier: Entry[]
  later: Entry[]
  /** The inputs that the model has made by itself, and that need no move. */
  done: Set<Entry>
  game: Game
}

export async function lineFor(trace: Trace) {
  const chartOf = (root: Entry[]) => root.find(({ parent, chart }) => !parent && chart)?.chart.machine
  const roots = rootsIn(trace).filter((root) => ['session', 'request'].includes(chartOf(root)))
  if (roots.length === 0) return undefined
  // A chat may have changed backend, and a line has only one.
  const chart = chartOf(roots.at(-1))
  const own = roots.slice(roots.findLastIndex((root) => chartOf(root) !== chart) + 1)
  const all = own.flat().sort((a, b) => a.number - b.number)
  const isWhole = all[0].event === 'started'
  if (!all.some(isStep)) return undefined
  const entries = isWhole ? all : all.slice(all.findIndex(isStep))

  return withGame(chart === 'session' ? 'agent' : 'gateway', async (game) => {
    if (all.some(({ chart }) => (chart?.context?.ledger as any)?.traits.marksTurnEnd)) await game.attempt('engineV3')
    if (!isWhole && chart === 'session') for (const move of leadInTo(entries[0])) await game.attempt(move)
    const since = game.trace?.entries.at(-1).number ?? 0
    // The model's own recorder may drop entries, so they are collected after each input.
    const played: Entry[] = []
    const done = new Set<Entry>()
    const causes = entries.filter((entry) => isInput(entry) || isStep(entry))
    for (const [at, entry] of causes.entries()) {
      const consequences = entries.slice(entries.indexOf(entry) + 1, causes[at + 1] && entries.indexOf(causes[at + 1]))
      const moment = { entry, consequences, earlier: causes.slice(0, at), later: causes.slice(at + 1), done, game }
      if (done.has(entry)) continue
      for (const move of (chart === 'session' ? onAgent : onGateway)(moment)) if (move) await game.attempt(move)
      const last = played.at(-1)?.number ?? since
      played.push(...(game.trace?.entries.filter(({ number }) => number > last) ?? []))
    }
    const outcome = outcomeOf(entries, isWhole && chart === 'session')
    const silence = (trace.savedAt ?? 0) - entries.at(-1).at
    if (outcome.isOpen && silence > 0) await game.attempt(`wait:${writeDuration(silence)}`)
    const reached = game.system.outcome()
    return {
      line: game.line,
      outcome,
      endsAlike: Object.entries(outcome).every(([key, value]) => reached[key] === value),
      isFaithful: statesIn(played) === statesIn(entries),
    }
  })
}

const isStep = ({ actor, event }: Entry) => event === 'host.requested' || (actor === 'request' && event === 'started')

/** What a step goes through. How an agent is started and kept depends on more than a line says. */
function statesIn(entries: Entry[]) {
  const own = entries.filter((entry) => entry.chart && /^(turn|request)$/.test(entry.actor) && !isFrequent(entry))
  return own
    .map(leafOf)
    .filter((state, at, states) => state !== states[at - 1])
    .join(' ')
}

function outcomeOf(entries: Entry[], countsCalls: boolean) {
  const ends = entries.filter(({ event }) => /^step\.(finish|fail|truncate)$/.test(event))
  const { event, detail, data } = ends.at(-1) ?? {}
  const reason = event === 'step.truncate' ? 'max-tokens' : (data?.reason ?? (detail?.calls ? 'tool-calls' : 'stop'))
  const ran = ends.reduce((sum, each) => sum + Number(each.detail.calls ?? 0), 0)
  const isOpen = entries.findLast((entry) => isStep(entry) || ends.includes(entry)) !== ends.at(-1)
  return { ...(event && { ended: detail.code ?? reason }), ...(countsCalls && { ran }), ...(isOpen && { isOpen }) }
}

/** Moves that stand for the beginning that was dropped. */
function leadInTo({ data }: any) {
  const results = data.relation?.news.filter(({ callId }) => callId) ?? []
  return results.length > 0 ? ['send', ...results.map(() => 'call'), 'settle'] : ['send', 'reply', 'settle']
}

/** Lets time pass until the model's own copy of that timer runs out. */
function waitFor({ entry, game }: Moment) {
  const state = entry.event.split('.').at(-1)
  const latest = new Map<string, Entry>(
    game.trace?.entries.filter(({ chart }) => chart).map((each) => [each.actor, each]),
  )
  const running = [...latest.values()].filter(({ chart }) => chart.active && chart.machine === entry.chart?.machine)
  const deadline = Math.min(...running.map(({ chart }) => chart.deadlines[state] ?? Infinity))
  return deadline < Infinity && `wait:${writeDuration(deadline - Date.now())}`
}

function failureMoves(code, variants: Record<string, string>) {
  if (ACCOUNT_MOVES[code]) return [ACCOUNT_MOVES[code], 'restoreAccount']
  const variant = Object.keys(variants).find((name) => variants[name] === code)
  return [variant ? `fail:${variant}` : code === 'TRANSPORT' ? 'die' : 'fail']
}

function* onAgent(moment: Moment) {
  const { entry, consequences, earlier, later, done, game } = moment
  const { seat, agent } = game.system.sceneIn('a')
  const data: any = entry.data
  const sends = (command) => consequences.some(({ event }) => event === command)
  const next = later.filter(
    ({ event }) => !/^(agent\.(measured|stopped|progressed)|host\.finished|start\.)/.test(event),
  )

  // The model's agent does these things at once, unless it is told otherwise.
  if (sends('agent.cancel') && !agent?.ignoresCancel) {
    const answer = next.find(({ event }) => event !== 'agent.callEnded')
    if (answer?.detail.ending === 'cancelled') done.add(answer)
    else yield 'ignoreCancel'
  }
  if ((sends('agent.start') || sends('agent.stop')) && next[0] && next[0].event !== 'agent.ready') {
    const starts =
      sends('agent.start') ||
      later.find(({ event }) => !/^agent\.(measured|stopped)/.test(event)).event === 'start.checked'
    if (starts && !game.system.slowStarts) yield next[0].detail.code === 'LOGIN_REQUIRED' ? 'loseLogin' : 'slowStarts'
  }
  if (sends('bridge.answer') && isGivingUp(next[0])) yield 'loseNextAnswer'

  if (entry.event.startsWith('xstate.after.')) return yield waitFor(moment)
  if (isGivingUp(entry)) return yield 'giveUp'
  switch (entry.event) {
    case 'host.requested': {
      const { changed, continues, news } = data.relation
      const { model, effort } = data.request.key
      const last = (earlier.findLast(isStep)?.data.request as any)?.key ?? data.request.key
      if (model !== last.model) yield 'change:model'
      if (effort !== last.effort) yield effort ? 'change:effort' : 'change:defaultEffort'
      if (changed.length > 0) yield changed.includes('tools') ? 'change:tools' : 'change:system'
      const context: any = entry.chart?.context
      if (!continues && context?.ledger?.messages > 0) yield 'rewrite'
      if (seat.running.length === 0) return yield seat.last?.kind === 'error' ? 'retry' : 'send'
      return yield sends('host.diverged') ? 'results:long' : news.at(-1).callId ? 'results' : 'results:steered'
    }
    case 'bridge.called': {
      const turn: any = consequences.find(({ actor }) => actor === 'turn')?.chart?.context
      const isAnnounced = !turn || turn.announced.length >= turn.batch.length + turn.heldCalls.length
      return yield isAnnounced ? 'call' : 'call:unannounced'
    }
    case 'agent.spoke':
      return yield agent?.prompt ? 'speak' : 'trail'
    case 'agent.replied':
      return yield data.ending === 'complete' ? 'end' : `end:${data.ending}`
    case 'agent.failed':
      return yield* failureMoves(data.failure.code, FAILURES)
    default:
      yield {
        'agent.ready': 'finishStarts',
        'agent.compacted': 'compact',
        'host.aborted': 'stop',
        'host.opened': 'prewarm',
        'host.closed': 'dispose',
        'pool.evicted': 'wait:15min',
      }[entry.event]
  }
}

const isGivingUp = (entry: Entry | undefined) =>
  entry?.event === 'bridge.dropped' || (entry?.event === 'agent.callEnded' && entry.data.how !== 'delivered')

function* onGateway(moment: Moment) {
  const { entry } = moment
  const data: any = entry.data
  if (entry.event.startsWith('xstate.after.')) return yield waitFor(moment)
  switch (entry.event) {
    case 'started':
      return yield 'send'
    case 'gateway.finished':
      if (data.end.calls.length > 0) return yield 'call'
      return yield data.end.reason === 'stop' ? 'end' : 'end:truncated'
    case 'gateway.failed': {
      const variants = Object.fromEntries(Object.keys(ERRORS).map((name) => [name, FAILURES[name]]))
      return yield* failureMoves(data.failure.code, variants)
    }
    default:
      yield {
        'server.admitted': 'finishStarts',
        'server.failed': 'die',
        'gateway.accepted': 'accept',
        'gateway.spoke': 'speak',
        'gateway.disconnected': 'disconnect',
        'host.aborted': 'stop',
        'host.closed': 'unload',
      }[entry.event]
  }
}
