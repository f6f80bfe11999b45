/**
 * Turn edge cases, each as a line of the moves that `docs/testing.md` lists. The promises are checked after every move. The last
 * column is how things stand for chat `a` at the end: how its last step ended, how many calls DSH has run, how many
 * agents were started, and why the last one was.
 */
import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { KINDS, playLine } from './harness.ts'

const SEQUENCES: [name: string, moves: string, outcome: object][] = [
  ['runs a tool round on one agent', 'send callAndSettle results reply', { ended: 'stop', ran: 1, agents: 1 }],
  ['takes parallel calls in one step', 'send call call call settle', { ended: 'tool-calls', ran: 3 }],
  [
    'opens the next step with a call that came late',
    'send callAndSettle call results settle',
    { ended: 'tool-calls', ran: 2 },
  ],
  [
    'shows the model steering that comes with results',
    'send callAndSettle results:steered reply',
    { ended: 'stop', agents: 1 },
  ],
  [
    'runs a tool once when it outlasts its park',
    'send callAndSettle wait:2min results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  [
    'never offers the repeat of a call that the agent gave up on',
    'send callAndSettle ignoreCancel giveUp call end:cancelled results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  [
    'sends a result again that was lost as it was written',
    'send callAndSettle loseNextAnswer results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  ['sends a long result as a prompt', 'send callAndSettle results:long settle reply', { ended: 'stop', agents: 1 }],
  [
    'keeps the agent after a Stop during a tool',
    'send callAndSettle stop send settle reply',
    { ended: 'stop', agents: 1 },
  ],
  [
    'never offers a call that was held at Stop',
    'send callAndSettle call stop send reply',
    { ran: 1, rebuilt: 'stopped' },
  ],
  [
    'rebuilds after a Stop in mid-reply',
    'send speak stop send reply',
    { ended: 'stop', agents: 2, rebuilt: 'stopped' },
  ],
  ['ends a step at once that is stopped while starting', 'slowStarts send stop', { ended: 'ABORTED' }],
  [
    'rebuilds when a cancel is never acknowledged',
    'send callAndSettle ignoreCancel wait:2min results wait:5s reply',
    { ended: 'stop', ran: 1, rebuilt: 'undelivered' },
  ],
  [
    'rebuilds in silence when the agent dies parked',
    'send callAndSettle die results reply',
    { ran: 1, rebuilt: 'died' },
  ],
  [
    'does not run a tool again when DSH retries after its result',
    'send callAndSettle results speak fail retry reply',
    { ended: 'stop', ran: 1, rebuilt: 'failed' },
  ],
  [
    'follows a compaction between a call and its result',
    'send callAndSettle rewrite:compact results reply',
    { rebuilt: 'history' },
  ],
  [
    'applies a model switch in mid-turn',
    'send callAndSettle change:model results reply',
    { agents: 2, rebuilt: 'model' },
  ],
  [
    'changes the model in place between turns',
    'send reply change:model send settle reply',
    { agents: 1, rebuilt: undefined },
  ],
  [
    'keeps late output out of the next turn',
    'send reply trail send settle reply',
    { ended: 'stop', rebuilt: 'late-output' },
  ],
  ['has DSH compact when the agent did', 'send reply compact send settle', { ended: 'CONTEXT_WINDOW_EXCEEDED' }],
  [
    'leaves the warm agent alone for a title',
    'send title finishTitle reply send settle reply',
    { ended: 'stop', agents: 2 },
  ],
  [
    'gives an evicted session a new agent',
    'send reply settle send@b reply@b send reply',
    { agents: 3, rebuilt: 'idle' },
  ],
  ['loads an idle chat', 'send reply settle wait:15min send reply', { ended: 'stop', agents: 2, how: 'load' }],
  ['loads a chat ahead of its next step', 'send reply dispose prewarm send reply', { agents: 2, how: 'load' }],
  [
    'replays when the load fails',
    'send reply die damageTranscripts send reply',
    { ended: 'stop', agents: 3, how: 'replay' },
  ],
  [
    'replays a chat that was edited after it was loaded',
    'send reply dispose prewarm rewrite send reply',
    { agents: 3, how: 'replay' },
  ],
  ['does not load what an agent wrote late', 'send reply trail die send reply', { ended: 'stop', how: 'replay' }],
  [
    'does not keep a loaded agent that writes unasked',
    'send reply dispose prewarm trail send reply',
    { agents: 3, how: 'replay' },
  ],
  [
    'does not keep a loaded agent that compacts before it is ready',
    'send reply slowStarts die send compact finishStarts reply',
    { ended: 'stop', agents: 3, how: 'replay' },
  ],
  ['keeps the first answer when the agent compacts', 'send speak compact', { ended: 'stop' }],
  [
    'sends a long replay in parts',
    'send callAndSettle results:long settle callAndSettle results:long settle callAndSettle results:long settle speak stop send reply settle reply settle reply',
    { ended: 'stop', ran: 3, agents: 2 },
  ],
  ['times out a silent model', 'send wait:15min', { ended: 'TIMEOUT' }],
  ['starts no further agent when the quota is spent', 'send spendQuota wait:5s', { ended: 'QUOTA', agents: 1 }],
  [
    'runs a tool once when the quota runs out during it',
    'send callAndSettle spendQuota results restoreAccount send reply',
    { ended: 'stop', ran: 1 },
  ],
  ['starts no agent without a login', 'send reply settle loseLogin send retry', { ended: 'LOGIN_REQUIRED', agents: 1 }],
  ['goes on after a new login', 'loseLogin send restoreAccount retry reply', { ended: 'stop', agents: 1 }],

  [
    'asks a gateway once for each step',
    'gateway send finishStarts call send finishStarts reply',
    { ended: 'stop', ran: 1, requests: 2, processes: 1 },
  ],
  [
    'does not ask again when the quota is spent',
    'gateway send finishStarts spendQuota wait:30s',
    { ended: 'QUOTA', requests: 1 },
  ],
  ['names a lost login on a gateway', 'gateway loseLogin send finishStarts', { ended: 'LOGIN_REQUIRED' }],
  [
    'replaces a gateway that does not take a request',
    'gateway send finishStarts wait:30s send finishStarts reply',
    { ended: 'stop', processes: 2 },
  ],
]

it.each(SEQUENCES)('%s', async (_, moves, outcome) => {
  expect(await playLine(moves)).toMatchObject(outcome)
})

it.each([
  [
    'send cal',
    /^There is no move "cal". Did you mean "call"\? After "send", the machines are in session.live.prompting, turn.attached.streaming\. .*: stop, .* speak, call,/,
  ],
  ['send results', /^"results" cannot happen here\. After "send", .*The moves that can happen in chat a: stop,/],
  ['send end:3', /^"end" takes complete, truncated, cancelled, and not "3"/],
  ['send:b', /^"send" takes no variant/],
  ['wait:soon', /^"wait" takes a duration/],
  ['send@c', /names no chat/],
  ['gateway reply', /^"reply" cannot happen here\. After "", no machine is running/],
])('says what is wrong with "%s"', (line, message) => expect(playLine(line)).rejects.toThrow(message))

it('has every move and variant in the docs', () => {
  const docs = readFileSync(new URL('../../docs/testing.md', import.meta.url), 'utf8')
  const words = Object.values(KINDS).flatMap(({ moves }) =>
    Object.entries<any>(moves).flatMap(([name, { variants = [], takes }]) => [name, ...(takes ? [] : variants)]),
  )
  expect([...new Set(words)].filter((word) => !new RegExp(`\`:?${word}[\`:]`).test(docs))).toEqual([])
})
