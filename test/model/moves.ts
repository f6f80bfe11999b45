/** All that DSH, the user, the agent and time can do. Each move has a weight, a precondition and an effect. */
import assert from 'node:assert/strict'
import { Fault } from '../../src/conversation/failure.ts'
import { text, tool } from '../support/chat.ts'
import { type Agent, tokensIn } from './agent.ts'
import { settle } from './clock.ts'
import { LONGEST_STEP_MS, Seat, type System } from './system.ts'

export interface Scene {
  system: System
  seat: Seat
  agent: Agent | undefined
  /** From 0 to 11, for a move that comes in kinds. */
  n: number
}

type Move = [weight: number, when: (scene: Scene) => unknown, act: (scene: Scene) => unknown]

const always = () => true
const atRest = ({ seat }: Scene) => !seat.open && seat.running.length === 0
const betweenSteps = ({ seat }: Scene) => !seat.open
const prompted = ({ agent }: Scene) => agent?.prompt
const canEnd = ({ agent }: Scene) => agent?.prompt && agent.batch.length === 0

/** Checks what the model has been given, and notes an output that it makes in error. */
function output({ system, seat, agent }: Scene, kind: string) {
  const token = system.token(kind)
  system.checkContext(seat)
  if (agent.misled || agent.cancelled || agent.preloading) system.forbidden.add(token)
  return token
}

function giveResults({ system, seat }: Scene, padding = '', isError = false) {
  for (const call of seat.running.splice(0)) seat.result(call, `${system.token('r')} ${padding}`, isError)
}

export const MOVES: Record<string, Move> = {
  send: [10, atRest, ({ system, seat }) => system.step(seat.say(system.token('u')))],
  results: [
    14,
    ({ seat }) => seat.running.length > 0,
    (scene) => {
      const { system, seat, n } = scene
      giveResults(scene, n === 0 ? 'x'.repeat(1000) : '')
      if (n % 3 === 1) seat.say(system.token('u')).remind(system.token('u'))
      system.step(seat)
    },
  ],
  retry: [6, (scene) => atRest(scene) && scene.seat.last?.kind === 'error', ({ system, seat }) => system.step(seat)],
  stop: [
    2,
    (scene) => !atRest(scene),
    async (scene) => {
      const { system, seat, agent } = scene
      const offered = tokensIn(JSON.stringify(seat.ran))
      for (const token of agent?.own ?? []) {
        if (token.startsWith('#c') && !offered.includes(token)) system.forbidden.add(token)
      }
      seat.stop()
      await settle()
      assert(!seat.open, 'Stop ends the step at once')
      giveResults(scene, '', true)
    },
  ],
  rewrite: [
    1,
    (scene) => betweenSteps(scene) && scene.seat.messages.length > 0,
    ({ system, seat, n }) => {
      const at = n % seat.messages.length
      const { content, role } = seat.messages[at]
      const edited =
        content[0]?.type === 'tool-result'
          ? { ...content[0], content: [text(system.token('r'))] }
          : text(system.token('u'))
      if (role === 'user') seat.messages[at] = Object.freeze({ ...seat.messages[at], content: [edited] })
      else seat.messages = new Seat(undefined, {}).say(system.token('u')).messages.concat(seat.messages.slice(at))
    },
  ],
  changeKey: [
    2,
    betweenSteps,
    ({ system, seat, n }) => {
      const changes = [
        { model: `m${n}` },
        { reasoningEffort: n > 5 ? `e${n}` : undefined },
        { system: `s${n}` },
        { tools: [...seat.options.tools, tool(system.token('x').slice(1))] },
      ]
      Object.assign(seat.options, changes[n % 4])
    },
  ],
  title: [
    1,
    ({ system }) => system.titles.length === 0,
    ({ system, seat }) => {
      system.titles.push(new Seat(seat.adapter, { ...seat.options, purpose: 'session-title' }).say(system.token('u')))
      system.step(system.titles[0])
    },
  ],
  finishTitle: [
    2,
    ({ system }) => system.titles[0] && system.agentOf(system.titles[0])?.prompt,
    ({ system, n }) => reply({ system, seat: system.titles[0], agent: system.agentOf(system.titles[0]), n }),
  ],
  prewarm: [
    1,
    always,
    async ({ system, seat }) => (await system.provider).prewarm(seat.options.sessionId, seat.options.model, undefined),
  ],
  dispose: [
    1,
    ({ n }) => n < 3,
    ({ system, seat, agent }) => {
      if (agent) agent.isLeft = true
      system.runtime.releaseSession(seat.options.sessionId)
    },
  ],
  unload: [1, ({ n }) => n === 0, ({ system }) => system.unload()],

  speak: [5, prompted, (scene) => scene.agent.speak(output(scene, 't'))],
  call: [8, prompted, (scene) => scene.agent.call(output(scene, 'c'), scene.n > 2)],
  callAndSettle: [
    10,
    prompted,
    (scene) => {
      scene.agent.call(output(scene, 'c'), true)
      return scene.system.clock.advance(400)
    },
  ],
  reply: [6, canEnd, reply],
  endOddly: [
    1,
    prompted,
    ({ agent, n }) => agent.end(['complete', 'truncated', 'cancelled', new Fault('SERVER', 'It failed.')][n % 4]),
  ],
  giveUp: [2, ({ agent }) => agent?.batch.some(({ answer }) => answer === undefined), ({ agent }) => agent.giveUp()],
  loseNextAnswer: [1, prompted, ({ agent }) => (agent.losesNextAnswer = true)],
  ignoreCancel: [1, prompted, ({ agent }) => (agent.ignoresCancel = true)],
  trail: [
    1,
    ({ agent }) => agent?.hasStarted && agent.own.size && !agent.prompt,
    ({ system, agent }) => {
      const token = system.token('t')
      system.forbidden.add(token)
      agent.speak(token)
    },
  ],
  compact: [
    1,
    ({ agent }) => agent?.given.length,
    ({ agent, seat }) => {
      agent.launch.report({ type: 'agent.compacted' })
      agent.compactedIn ??= seat.open ? seat.chunks : []
    },
  ],
  die: [
    1,
    ({ agent }) => agent,
    ({ agent }) => agent.launch.report({ type: 'agent.failed', failure: { code: 'TRANSPORT', message: 'It died.' } }),
  ],
  damageTranscripts: [1, ({ n }) => n < 6, ({ system }) => (system.loadsFail = !system.loadsFail)],
  slowStarts: [1, ({ n }) => n < 6, ({ system }) => (system.slowStarts ??= [])],
  finishStarts: [8, ({ system }) => system.slowStarts, ({ system }) => finishStarts(system)],

  pause: [8, always, ({ system, n }) => system.clock.advance([2, 50, 400][n % 3])],
  settle: [1, always, ({ system }) => system.clock.advance(400)],
  outlastPark: [1, always, ({ system }) => system.clock.advance(120_000)],
  wait: [
    3,
    always,
    async ({ system, n }) => {
      const ms = [5000, 120_000, 120_000, LONGEST_STEP_MS][n % 4]
      await system.clock.advance(ms)
      assert(!system.agents.some(({ alive, isLeft }) => alive && isLeft), 'a closed session’s agent ends')
      assert(ms < LONGEST_STEP_MS || !system.seats.some(({ open }) => open), 'every step ends')
    },
  ],
}

function reply(scene: Scene) {
  scene.agent.speak(output(scene, 't'))
  scene.agent.end('complete')
}

function finishStarts(system: System) {
  for (const start of system.slowStarts ?? []) start()
  system.slowStarts = undefined
}

/** Whatever has happened, a session whose agent now behaves gets to the end of a turn. */
export async function recover(system: System, seat: Seat) {
  finishStarts(system)
  for (let moves = 0, replied = false; moves < 60; moves++) {
    await system.check()
    const scene = { system, seat, agent: system.agentOf(seat), n: 2 }
    if (replied && atRest(scene) && seat.last.kind === 'stop') return
    replied = seat.open && scene.agent?.thinking
    if (replied) reply(scene)
    else if (scene.agent?.preloading && scene.agent.prompt) scene.agent.end('complete')
    else if (seat.open) await system.clock.advance(5000)
    else await MOVES[seat.running.length > 0 ? 'results' : 'send'][2](scene)
  }
  assert.fail('the session recovers')
}
