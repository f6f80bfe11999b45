/**
 * Turn edge cases, each as a sequence of the moves in `moves.ts`. The promises are checked after every move. The last
 * column is how things stand for session `a` at the end: how its last step ended, how many calls DSH has run, how many
 * agents were started, and why the last one was.
 */
import { expect, it } from 'vitest'
import { command, withSystem } from './harness.ts'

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
    'send callAndSettle results:a:1 reply',
    { ended: 'stop', agents: 1 },
  ],
  [
    'runs a tool once when it outlasts its park',
    'send callAndSettle outlastPark results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  [
    'never offers the repeat of a call that the agent gave up on',
    'send callAndSettle ignoreCancel giveUp call endOddly:a:2 results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  [
    'sends a result again that was lost as it was written',
    'send callAndSettle loseNextAnswer results settle reply',
    { ended: 'stop', ran: 1, agents: 1 },
  ],
  ['sends a long result as a prompt', 'send callAndSettle results:a:0 settle reply', { ended: 'stop', agents: 1 }],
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
    'send callAndSettle ignoreCancel outlastPark results wait:a:0 reply',
    { ended: 'stop', ran: 1, rebuilt: 'undelivered' },
  ],
  [
    'rebuilds in silence when the agent dies parked',
    'send callAndSettle die results reply',
    { ran: 1, rebuilt: 'died' },
  ],
  [
    'does not run a tool again when DSH retries after its result',
    'send callAndSettle results speak endOddly:a:3 retry reply',
    { ended: 'stop', ran: 1, rebuilt: 'failed' },
  ],
  [
    'follows a compaction between a call and its result',
    'send callAndSettle rewrite:a:1 results reply',
    { rebuilt: 'history' },
  ],
  [
    'applies a model switch in mid-turn',
    'send callAndSettle changeKey:a:0 results reply',
    { agents: 2, rebuilt: 'model' },
  ],
  [
    'changes the model in place between turns',
    'send reply changeKey:a:0 send settle reply',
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
    'send reply settle send:b reply:b send reply',
    { agents: 3, rebuilt: 'idle' },
  ],
  ['loads an idle chat', 'send reply settle wait:a:3 send reply', { ended: 'stop', agents: 2, how: 'load' }],
  ['loads a chat ahead of its next step', 'send reply dispose:a:0 prewarm send reply', { agents: 2, how: 'load' }],
  [
    'replays when the load fails',
    'send reply die damageTranscripts send reply',
    { ended: 'stop', agents: 3, how: 'replay' },
  ],
  [
    'replays a chat that was edited after it was loaded',
    'send reply dispose:a:0 prewarm rewrite:a:0 send reply',
    { agents: 3, how: 'replay' },
  ],
  ['does not load what an agent wrote late', 'send reply trail die send reply', { ended: 'stop', how: 'replay' }],
  [
    'does not keep a loaded agent that writes unasked',
    'send reply dispose:a:0 prewarm trail send reply',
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
    'send callAndSettle results:a:0 settle callAndSettle results:a:0 settle callAndSettle results:a:0 settle speak stop send reply settle reply settle reply',
    { ended: 'stop', ran: 3, agents: 2 },
  ],
  ['times out a silent model', 'send wait:a:3', { ended: 'TIMEOUT' }],
]

it.each(SEQUENCES)('%s', (_, moves, outcome) =>
  withSystem(async (system) => {
    for (const move of moves.split(' ').map(command)) {
      expect(move.check(system), `"${move.toString()}" can happen here`).toBe(true)
      await move.run(system)
    }
    const [{ last, ran }] = system.seats
    const { reason: rebuilt, kind: how } = system.runtime.chats.of('a').figures.last ?? {}
    expect({
      ended: last?.code ?? last?.kind,
      ran: ran.length,
      agents: system.agents.length,
      rebuilt,
      how,
    }).toMatchObject(outcome)
  }),
)
