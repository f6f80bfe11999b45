/** Random sequences are recorded, and their traces replayed. */
import { describe, expect, it } from 'vitest'
import { MACHINES, requestMachine, turnMachine, sessionMachine } from '../../machines/index.ts'
import { parseTrace } from '../../src/inspector/entry.ts'
import { Ring } from '../../src/inspector/ring.ts'
import { playLine, withGame } from '../model/harness.ts'
import { playAtRandom } from '../model/random.ts'
import { replayTrace } from './charts.ts'
import { lineFor } from './line.ts'
import { reportOn } from './report.ts'

const SCALE = Number(process.env.SEQUENCES ?? 5000) / 5000
const SEED = Number(process.env.SEED ?? 20_270_103)

const saved = (trace) => parseTrace(JSON.stringify(trace))
const differencesIn = (replays) => replays.flatMap(({ difference }) => difference ?? [])

/** As if the recorder had had room for only the last half of the chat's entries. */
function halved(trace) {
  const ring = new Ring(Math.ceil(trace.entries.length / 2))
  for (const entry of trace.entries) ring.push(entry)
  return { ...trace, entries: ring.entries() }
}

function traceOf(line: string) {
  const [kind, ...moves] = (line.startsWith('gateway') ? line : `agent ${line}`).split(' ')
  return withGame(kind as never, async (game) => {
    for (const move of moves) await game.make(move)
    return saved(game.trace)
  })
}

it.each([
  ['agent', 400],
  ['gateway', 100],
] as const)('replays traces to the same states (%s)', { timeout: 0 }, async (kind, count) => {
  const totals = { inputs: 0, restored: 0 }
  await playAtRandom(kind, { numRuns: Math.ceil(count * SCALE), seed: SEED }, ({ trace }) => {
    if (!trace) return
    const replays = [trace, halved(trace)].flatMap((each) => replayTrace(saved(each)))
    expect(differencesIn(replays)).toEqual([])
    totals.inputs += replays.reduce((sum, { inputs }) => sum + inputs, 0)
    totals.restored += replays.filter(({ isRestored }) => isRestored).length
  })
  expect([totals.inputs > 10 * count * SCALE, totals.restored > (count * SCALE) / 4]).toEqual([true, true])
})

describe('a change to a chart', () => {
  const withTurn = (implementations) => [
    sessionMachine.provide({ actors: { turn: turnMachine.provide(implementations) } }),
    ...MACHINES,
  ]

  it.each([
    [{ guards: { hasSpoken: () => false } }, /turn is in completed/, /turn is in failed/],
    [{ delays: { settleWindow: 9 } }, /settling has 2 ms left/, /settling has 9 ms left/],
    [{ actions: { cancelPrompt() {} } }, /agent is sent agent.cancel/, /agent is sent bridge.release/],
  ])('is found where it first shows: %o', async (change, recorded, today) => {
    const trace = await traceOf('send callAndSettle results callAndSettle stop send settle reply')
    expect(differencesIn(replayTrace(trace, withTurn(change)))).toMatchObject([
      { recorded: expect.stringMatching(recorded), today: expect.stringMatching(today) },
    ])
  })

  it('is found if all that it does is lose text', async () => {
    const silent = requestMachine.provide({ actions: { writeOutput() {} } })
    const replays = replayTrace(await traceOf('gateway send finishStarts reply'), [silent, ...MACHINES])
    expect(differencesIn(replays)).toMatchObject([{ recorded: 'the step is given text', today: 'it is given none' }])
  })
})

describe('the line to paste', () => {
  it.each([
    'send speak call call settle results:steered reply',
    'send call:unannounced settle wait:2min results settle speak stop send reply',
    'send callAndSettle ignoreCancel giveUp call end:cancelled results settle reply',
    'send callAndSettle loseNextAnswer results settle reply',
    'send callAndSettle results:long settle speak fail retry reply',
    'send callAndSettle change:system results spendQuota',
    'send callAndSettle rewrite results speak die',
    'send callAndSettle ignoreCancel wait:2min results wait:5s reply',
    'send speak compact',
    'slowStarts send wait:2min',
    'loseLogin send',
    'engineV3 send reply send spendQuota',
    'send wait:5min',
    'gateway send finishStarts speak call send finishStarts accept wait:5min',
    'gateway send finishStarts speak stop send finishStarts disconnect wait:1s',
    'gateway send finishStarts spendQuota',
    'gateway send finishStarts speak die',
  ])('does again what this did: %s', async (original) => {
    const { line, outcome, isFaithful } = await lineFor(await traceOf(original))
    const { ended } = await playLine(original)
    expect([await playLine(line), outcome.ended, isFaithful], line).toMatchObject([outcome, ended, true])
  })

  it.each(['send speak', 'gateway send finishStarts speak'])(
    'waits as long as a hang had lasted: %s',
    async (start) => {
      const trace = await traceOf(start)
      const { line, outcome } = await lineFor({ ...trace, savedAt: trace.entries.at(-1).at + 82_000 })
      expect([line, outcome]).toMatchObject([expect.stringMatching(/speak wait:82s$/), { isOpen: true }])
      expect(await playLine(line)).toMatchObject(outcome)
    },
  )

  it('is left out if it would end differently', async () => {
    const trace = await traceOf('send fail')
    for (const { detail, data } of trace.entries.filter(({ detail }) => detail.code)) {
      detail.code = (data.failure as any).code = 'ISOLATION_FAILED'
    }
    expect((await reportOn(trace)).text).toMatch(/no moves that end as this trace does/)
  })

  it('is not invented when the beginning of the only step was dropped', async () => {
    const trace = await traceOf(`send${' call'.repeat(150)} settle`)
    await expect(reportOn(trace)).rejects.toThrow(/dropped the beginning of every step/)
  })

  it.each(['send', 'gateway send finishStarts'])('begins in the middle of a long turn: %s', async (start) => {
    const round = start === 'send' ? ' call call settle results' : ' call send finishStarts'
    const trace = await traceOf(`${start}${round.repeat(70)} speak fail:throttled`)
    const { line, outcome, isFaithful } = await lineFor(trace)
    expect([trace.entries.some(({ event }) => event === 'gap'), differencesIn(replayTrace(trace))]).toEqual([true, []])
    expect([await playLine(line), outcome, isFaithful], line).toMatchObject([outcome, { ended: 'RATE_LIMIT' }, true])
  })

  it.each(['agent', 'gateway'] as const)('can always be played, and is mostly faithful (%s)', async (kind) => {
    const traces = []
    await playAtRandom(
      kind,
      { numRuns: Math.ceil(60 * SCALE), seed: SEED },
      ({ trace }) => trace && traces.push(saved(trace)),
    )
    const counts = { all: 0, faithful: 0 }
    for (const trace of traces) {
      const found = await lineFor(trace)
      if (!found) continue
      const reached = await playLine(found.line)
      if (found.endsAlike) expect(reached, found.line).toMatchObject(found.outcome)
      counts.all++
      counts.faithful += Number(found.isFaithful)
    }
    expect(counts.faithful).toBeGreaterThan(counts.all / 2)
  })
})
