/** All that DSH, the user, an agent and time can do. `docs/testing.md` lists these moves, and a test holds it to that. */
import assert from 'node:assert/strict'
import { Fault } from '../../src/conversation/failure.ts'
import { text, tool } from '../support/chat.ts'
import { type Agent, tokensIn } from './agent.ts'
import { settle } from './clock.ts'
import { type Moves, durationOf } from './notation.ts'
import { LONGEST_STEP_MS, Seat, type System } from './system.ts'

export interface Scene {
  system: System
  seat: Seat
  agent: Agent | undefined
  variant?: string
}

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

function reply(scene: Scene) {
  scene.agent.speak(output(scene, 't'))
  scene.agent.end('complete')
}

/** The service refuses the prompts under way, and all that follow. */
function refuse({ system }: Scene, fault: Fault) {
  system.refusal = fault
  for (const agent of system.agents) if (agent.alive) agent.end(fault)
}

function finishStarts(system: System) {
  for (const start of system.slowStarts ?? []) start()
  system.slowStarts = undefined
}

export const MOVES: Moves<Scene> = {
  send: { weight: 10, when: atRest, act: ({ system, seat }) => system.step(seat.say(system.token('u'))) },
  results: {
    weight: 14,
    variants: [...Array(7).fill('plain'), ...Array(4).fill('steered'), 'long'],
    when: ({ seat }) => seat.running.length > 0,
    act(scene) {
      const { system, seat, variant } = scene
      giveResults(scene, variant === 'long' ? 'x'.repeat(1000) : '')
      if (variant === 'steered') seat.say(system.token('u')).remind(system.token('u'))
      system.step(seat)
    },
  },
  retry: {
    weight: 6,
    when: (scene) => atRest(scene) && scene.seat.last?.kind === 'error',
    act: ({ system, seat }) => system.step(seat),
  },
  stop: {
    weight: 2,
    when: (scene) => !atRest(scene),
    async act(scene) {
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
  },
  rewrite: {
    weight: 1,
    variants: ['first', 'last', 'compact'],
    when: (scene) => betweenSteps(scene) && scene.seat.messages.length > 0,
    act({ system, seat, variant }) {
      const { messages } = seat
      if (variant === 'compact') {
        const kept = messages.slice(
          Math.max(
            0,
            messages.findLastIndex(({ role }) => role === 'assistant'),
          ),
        )
        seat.messages = [...new Seat(undefined, {}).say(system.token('u')).messages, ...kept]
        return
      }
      const at = variant === 'first' ? 0 : messages.findLastIndex(({ role }) => role === 'user')
      const [block] = messages[at].content
      const edited =
        block.type === 'tool-result' ? { ...block, content: [text(system.token('r'))] } : text(system.token('u'))
      messages[at] = Object.freeze({ ...messages[at], content: [edited] })
    },
  },
  change: {
    weight: 2,
    variants: ['model', 'effort', 'defaultEffort', 'system', 'tools'],
    when: betweenSteps,
    act({ system, seat: { options }, variant }) {
      const name = system.token('x').slice(1)
      const changes = {
        model: { model: options.model === 'm' ? 'other' : 'm' },
        effort: { reasoningEffort: name },
        defaultEffort: { reasoningEffort: undefined },
        system: { system: name },
        tools: { tools: [...options.tools, tool(name)] },
      }
      Object.assign(options, changes[variant])
    },
  },
  title: {
    weight: 1,
    when: ({ system }) => system.titles.length === 0,
    act({ system, seat }) {
      system.titles.push(new Seat(seat.adapter, { ...seat.options, purpose: 'session-title' }).say(system.token('u')))
      system.step(system.titles[0])
    },
  },
  finishTitle: {
    weight: 2,
    when: ({ system }) => system.titles[0] && system.agentOf(system.titles[0])?.prompt,
    act: ({ system }) => reply({ system, seat: system.titles[0], agent: system.agentOf(system.titles[0]) }),
  },
  prewarm: {
    weight: 1,
    when: always,
    act: async ({ system, seat }) =>
      (await system.provider).prewarm(seat.options.sessionId, seat.options.model, undefined),
  },
  dispose: {
    weight: 0.25,
    when: always,
    act({ system, seat, agent }) {
      if (agent) agent.isLeft = true
      system.runtime.releaseSession(seat.options.sessionId)
    },
  },
  unload: { weight: 1 / 12, when: always, act: ({ system }) => system.unload() },

  speak: { weight: 5, when: prompted, act: (scene) => scene.agent.speak(output(scene, 't')) },
  call: {
    weight: 8,
    variants: ['announced', 'announced', 'announced', 'unannounced'],
    when: prompted,
    act: (scene) => scene.agent.call(output(scene, 'c'), scene.variant === 'announced'),
  },
  callAndSettle: {
    weight: 10,
    when: prompted,
    act(scene) {
      scene.agent.call(output(scene, 'c'), true)
      return scene.system.clock.advance(400)
    },
  },
  reply: { weight: 6, when: canEnd, act: reply },
  end: {
    weight: 0.75,
    variants: ['complete', 'truncated', 'cancelled'],
    when: prompted,
    act: ({ agent, variant }) => agent.end(variant),
  },
  fail: {
    weight: 0.5,
    variants: ['server', 'server', 'throttled', 'overflow', 'refused'],
    when: prompted,
    act: ({ agent, variant }) => agent.end(new Fault(FAILURES[variant], 'It failed.')),
  },
  spendQuota: { weight: 1 / 6, when: always, act: (scene) => refuse(scene, new Fault('QUOTA', 'It is used up.')) },
  loseLogin: { weight: 1 / 6, when: always, act: (scene) => refuse(scene, new Fault('LOGIN_REQUIRED', 'Log in.')) },
  restoreAccount: {
    weight: 6,
    when: ({ system }) => system.refusal,
    act: ({ system }) => (system.refusal = undefined),
  },
  giveUp: {
    weight: 2,
    when: ({ agent }) => agent?.batch.some(({ answer }) => answer === undefined),
    act: ({ agent }) => agent.giveUp(),
  },
  loseNextAnswer: { weight: 1, when: prompted, act: ({ agent }) => (agent.losesNextAnswer = true) },
  ignoreCancel: { weight: 1, when: prompted, act: ({ agent }) => (agent.ignoresCancel = true) },
  trail: {
    weight: 1,
    when: ({ agent }) => agent?.hasStarted && agent.own.size && !agent.prompt,
    act({ system, agent }) {
      const token = system.token('t')
      system.forbidden.add(token)
      agent.speak(token)
    },
  },
  compact: {
    weight: 1,
    when: ({ agent }) => agent?.given.length,
    act({ agent, seat }) {
      agent.launch.report({ type: 'agent.compacted' })
      agent.compactedIn ??= seat.open ? seat.chunks : []
    },
  },
  die: {
    weight: 1,
    when: ({ agent }) => agent,
    act: ({ agent }) =>
      agent.launch.report({ type: 'agent.failed', failure: { code: 'TRANSPORT', message: 'It died.' } }),
  },
  damageTranscripts: { weight: 0.5, when: always, act: ({ system }) => (system.loadsFail = !system.loadsFail) },
  engineV3: { weight: 1, when: ({ system }) => system.agents.length === 0, act: ({ system }) => (system.isV3 = true) },
  slowStarts: { weight: 0.5, when: always, act: ({ system }) => (system.slowStarts ??= []) },
  finishStarts: { weight: 8, when: ({ system }) => system.slowStarts, act: ({ system }) => finishStarts(system) },

  settle: { weight: 3, when: always, act: ({ system }) => system.clock.advance(400) },
  wait: {
    weight: 9,
    takes: 'duration',
    variants: [...Array(4).fill('2ms'), ...Array(3).fill('50ms'), '5s', '2min', '2min', '2min', '15min'],
    when: always,
    async act({ system, variant }) {
      const ms = durationOf(variant)
      await system.clock.advance(ms)
      assert(ms < 5000 || !system.agents.some(({ alive, isLeft }) => alive && isLeft), 'a closed session’s agent ends')
      assert(ms < LONGEST_STEP_MS || !system.seats.some(({ open }) => open), 'every step ends')
    },
  },
}

export const FAILURES = {
  server: 'SERVER',
  throttled: 'RATE_LIMIT',
  overflow: 'CONTEXT_WINDOW_EXCEEDED',
  refused: 'REFUSED',
} as const

/** Whatever has happened, a session whose agent now behaves gets to the end of a turn. */
export async function recover(system: System) {
  const [seat] = system.seats
  finishStarts(system)
  system.refusal = undefined
  for (let moves = 0, replied = false; moves < 60; moves++) {
    await system.check()
    const scene = { system, seat, agent: system.agentOf(seat) }
    if (replied && atRest(scene) && seat.last.kind === 'stop') return
    replied = seat.open && scene.agent?.thinking
    if (replied) reply(scene)
    else if (scene.agent?.preloading && scene.agent.prompt) scene.agent.end('complete')
    else if (seat.open) await system.clock.advance(5000)
    else await MOVES[seat.running.length > 0 ? 'results' : 'send'].act(scene)
  }
  assert.fail('the session recovers')
}
