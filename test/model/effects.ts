/**
 * What each machine must send on an edge, to whom and in which order. It is written from the rules, and is given only
 * the states on both sides, the event and the data before it. A function here returns lines as `rig` prints them.
 */
const idsOf = (calls) => calls.map(({ id }) => id)
const tell = (ids, what) => ids.map((id) => `${id}<-${what}`)
const line = (...words) => words.filter(Boolean).join(' ')
const startsWith = (text) => new RegExp(`^${text}\\b`)

function turn({ from, to, event, context: { batch, heldCalls, heldOutput, answered }, isFinal }) {
  const attached = from === 'streaming' || from === 'settling'
  const cancels = to === 'holding' && from !== 'holding'
  const open = idsOf([...batch, ...heldCalls])
  const id = event.call?.id ?? event.id
  // When a call of the open step expires, DSH still runs the batch. A lost result leaves the step open instead.
  const expires =
    event.type === 'call.expired' ||
    event.type === 'agent.compacted' ||
    (event.type === 'agent.callEnded' && !answered.includes(id))
  const early = `bridge.release ${id} early`
  const endsStep = attached && (to === 'parked' || to === 'completed' || (cancels && expires))
  return [
    event.type === 'agent.spoke' && attached && 'step.write hi',
    event.type === 'bridge.called' &&
      !isFinal &&
      ({ releasing: `bridge.release ${id}`, sending: early, pausing: early }[from] ?? `start ${id}(${id} bash 120000)`),
    event.type === 'bridge.called' && attached && `${id}<-turn.offered`,
    event.type === 'bridge.dropped' &&
      (attached || from === 'parked') &&
      !cancels &&
      open.includes(id) &&
      `${id}<-bridge.dropped`,
    event.type === 'host.resumed' &&
      from === 'parked' && [
        'a<-turn.answered a',
        ...heldOutput.map(({ text }) => `step.write ${text}`),
        ...tell(idsOf(heldCalls), 'turn.offered'),
      ],
    endsStep && [...tell(idsOf(batch), 'turn.parked'), line('step.finish', ...idsOf(batch))],
    from === 'pausing' && to === 'streaming' && 'agent.sendNextPart',
    cancels && 'agent.cancel',
    (isFinal || (to === 'releasing' && from === 'holding')) && tell(open, 'turn.withdrew'),
    isFinal && startsWith(`output ${to}`),
  ]
}

function toolCall({ from, to }) {
  const onEntry = {
    overdue: 'parent<-call.expired a',
    answered: 'bridge.answer a',
    expired: 'bridge.release a',
    withdrawn: 'bridge.release a',
  }
  return [to !== from && onEntry[to]]
}

function rebuild({ from, to, event, context }) {
  const cause = event.type === 'agent.failed' ? event.failure.code : undefined
  const blamesFirstEngine = from === 'fallingBack' && cause && cause !== 'LOGIN_REQUIRED'
  const doubt = context.rejection?.code === 'BRIDGE_UNREACHABLE' ? 'BRIDGE_UNREACHABLE' : 'ISOLATION_FAILED'
  const whenLate = { verifying: doubt, authenticating: 'LOGIN_REQUIRED' }[from] ?? 'TIMEOUT'
  const onEntry = {
    draining: 'agent.stop',
    checking: line('agent.start m', context.checkpoint && 'at c'),
    launching: 'agent.launch',
    fallingBack: `agent.launch after ${cause}`,
    creating: 'agent.open',
    loading: 'agent.open',
    verifying: 'agent.verify',
    authenticating: 'agent.authenticate',
    connecting: 'agent.connect',
    tuning: 'agent.tune',
    done: from === 'retuning' ? 'output retuned' : 'output new',
    failed: `output ${blamesFirstEngine ? context.launchFailure.code : (cause ?? whenLate)}`,
  }
  return [(to !== from || (to === 'launching' && cause)) && onEntry[to]]
}

function session({ from, to, event, context: { step, plan }, next }) {
  const { type, output } = event
  const live = ['starting', 'idle', 'prompting', 'cooling'].includes(from)
  const stays = from === to
  const endsChild = type.startsWith('xstate.done') && from === (type.endsWith('turn') ? 'prompting' : 'starting')
  const hadStep = Boolean(step) || type === 'host.requested'
  const forRebuild = from === 'starting' && /^(start\.|agent\.(ready|stopped|failed|compacted))/.test(type)
  const forTurn = from === 'prompting' && /^(bridge\.|host\.aborted|agent\.(?!measured))/.test(type)
  // A step leaves the session in one of three ways: it is committed, truncated or failed.
  const truncates = endsChild && output.outcome === 'truncated'
  const fails = hadStep && !next.step && type !== 'host.finished' && !truncates
  const ownCode = { 'host.aborted': 'ABORTED', 'host.closed': 'TRANSPORT' }[type]
  const replans = type === 'host.requested' && from === 'starting' && next.plan !== plan
  const restarts = stays && (endsChild || replans)
  return [
    type === 'agent.measured' && live && 'step.measure {"fraction":0.5,"credits":1}',
    type === 'agent.measured' && ['abandoning', 'leaving'].includes(from) && 'step.measure {"credits":1}',
    type === 'agent.compacted' && live && !forRebuild && step && 'step.measure {"full":true}',
    type === 'bridge.called' && live && !forTurn && 'bridge.release a',
    type === 'host.finished' && from === 'prompting' && event.checkpoint && 'agent.save at c',
    truncates && 'step.truncate',
    fails && `step.fail ${ownCode ?? ((endsChild && output.failure?.code) || 'CONTEXT_WINDOW_EXCEEDED')}`,
    forRebuild && startsWith(`rebuild<-${type}`),
    forTurn && startsWith(`turn<-${type}`),
    type === 'host.requested' &&
      from === 'prompting' &&
      stays &&
      `turn<-${next.plan.kind === 'resume' ? line('host.resumed', ...next.plan.answers.map(({ result }) => result.callId)) : 'host.diverged'}`,
    to === 'starting' &&
      (!stays || restarts) &&
      (next.step ? /^start rebuild\(.* m\)$/ : /^start rebuild\(.* m at latest\)$/),
    to === 'prompting' && (!stays || restarts) && `start turn(${next.plan.prompt.messages.length} new)`,
    (to === 'abandoning' || to === 'leaving') && from === 'prompting' && 'agent.cancel',
    ((to === 'stopping' && !stays) || (to === 'closing' && (!stays || type === 'host.closed'))) && 'agent.stop',
  ]
}

function pool({ from, to, event, context, next }) {
  const kept = idsOf(next.seats)
  const evicted = idsOf(context.seats).filter(
    (id) => !kept.includes(id) && !(event.type === 'session.left' && id === event.id),
  )
  return [evicted.map((id) => `pool.evicted ${id}`), to === 'draining' && from === 'open' && 'pool.draining']
}

function catalog({ from, to, event: { type }, context: { batch, queue }, next }) {
  const timesOut = type.includes('fetchTimeout')
  const endsFetch = timesOut || (['preparing', 'asking'].includes(from) && /^source\.(answered|failed)/.test(type))
  const answered = type === 'host.closed' ? [...batch, ...queue] : endsFetch ? batch : []
  return [
    timesOut && 'catalog.timedOut',
    idsOf(answered).map((id) => `catalog.answered ${id}`),
    to === 'loading' && from !== 'loading' && `start load(${next.batch[0].loads})`,
    from === 'loading' && type === 'source.loaded' && 'start fetch(m)',
  ]
}

function request({ from, to, event }) {
  const { type, end, failure, usage } = event
  const counted = (usage ?? end?.usage) && '3 tokens'
  const timer = /^xstate\.after\.(\w+)/.exec(type)?.[1]
  const own = { 'host.closed': 'TRANSPORT', 'gateway.finished': 'EMPTY_RESPONSE', exitWindow: 'TRANSPORT' }
  return [
    to === 'queued' && (from !== to || type === 'server.retired') && 'gateway<-server.ask',
    from === 'queued' && to === 'sending' && 'gateway<-gateway.send',
    from === 'streaming' && type === 'gateway.spoke' && 'step.write hi',
    (timer === 'acceptTimeout' || timer === 'exitWindow') && 'gateway<-server.replace',
    to === 'finished' && line('step.finish', ...idsOf(end.calls), end.reason, counted),
    to === 'cancelled' && 'step.fail ABORTED',
    to === 'failed' && line('step.fail', failure?.code ?? own[timer ?? type] ?? 'TIMEOUT', counted),
  ]
}

function server({ from, to, event, context: { waiting, admitted, hasRetried }, next }) {
  const { type } = event
  const verdict = (word, ids, code = '') => ids.map((id) => line(`server.${word}`, id, code))
  const code =
    type === 'host.closed'
      ? 'TRANSPORT'
      : type === 'process.failed'
        ? event.failure.code
        : /stageTimeout|versionTimeout|Stall/.test(type) && 'TIMEOUT'
  const redirects = type === 'host.replaced' || (type === 'process.failed' && from === 'serving')
  const fails = to === 'stopping' && from !== 'stopping' && code
  const onEntry = {
    locating: event.failure?.code === 'QUOTA' && !hasRetried ? ['locate'] : ['reject', 'locate'],
    receiving: ['download'],
    starting: ['start'],
    polling: from === 'polling' ? ['poll'] : ['verify', 'poll'],
    sweeping: ['sweep'],
    stopping: ['stop'],
  }
  return [
    type === 'client.asked' && (from === 'retiring' || from === 'stopping') && `server.retired ${event.id}`,
    redirects && verdict('retired', idsOf(waiting)),
    fails && verdict('failed', idsOf(redirects ? admitted : [...admitted, ...waiting]), code),
    verdict(
      'admitted',
      idsOf(next.admitted).filter((id) => !idsOf(admitted).includes(id)),
    ),
    (to !== from || type.includes('pollInterval')) && onEntry[to]?.map((verb) => `process<-process.${verb}`),
  ]
}

function signIn({ from, to }) {
  const command = { polling: 'poll', completing: 'complete' }[to]
  return [to !== from && command && `login<-login.${command}`]
}

const RULES = { 'sign-in': signIn, turn, 'tool-call': toolCall, rebuild, session, pool, catalog, request, server }

/** Each is the exact line, or a pattern for one. */
export const effectsOf = (machine: string, edge): (string | RegExp)[] => RULES[machine](edge).flat().filter(Boolean)
