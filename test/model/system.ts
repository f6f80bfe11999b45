/** The adapter, the machines, the planner and the framing, between a model of DSH and a model of an agent. */
import assert from 'node:assert/strict'
import { kiro } from '../../src/backends/kiro/definition.ts'
import { Fault } from '../../src/conversation/failure.ts'
import { namesBeside } from '../../src/conversation/tools.ts'
import { createAdapter } from '../../src/host/adapter.ts'
import { IN_TERMINAL } from '../../src/messages/reader.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { Chat } from '../support/chat.ts'
import { checked } from '../support/settings.ts'
import { Agent, isOwn, tokensIn } from './agent.ts'
import { Clock, settle } from './clock.ts'

const MAX_SESSIONS = 1
const SETTINGS = checked({ dataDir: '/unused', kiro: { maxSessions: MAX_SESSIONS } })

/** A step may wait for a cancel, a stop, a retune, a start and then silence, and do so again after one silent rebuild. */
export const LONGEST_STEP_MS = 900_000

/** One DSH session, with what DSH itself would know about it. */
export class Seat extends Chat {
  open = false
  /** The calls that DSH is running. */
  running = []
  last

  get tokens() {
    return tokensIn(JSON.stringify(this.messages.map(({ content }) => content)))
  }
}

export class System {
  clock = new Clock()
  agents: Agent[] = []
  seats: Seat[]
  titles: Seat[] = []
  runtime
  provider
  unloaded = false
  loadsFail = false
  isV3 = false
  /** While the quota is spent or the login lost, every prompt fails with this. Without a login, so does every start. */
  refusal: Fault | undefined
  /** Starts that are being held up, if they are. */
  slowStarts: (() => void)[] | undefined
  /** Calls and text that DSH must never be given. */
  forbidden = new Set<string>()
  #counter = 0
  #errors = []

  constructor() {
    const driver = {
      toolRules: { accepts: namesBeside([]), maxDescriptionBytes: 100 },
      toolAdvice: '',
      imageLimits: {},
      maxPromptBytes: 2500,
      start: (launch) => this.#start(launch),
    }
    const model = async (id) => ({ id, contextWindow: 1000, seesImages: false, listed: true })
    const backend = { kind: 'agent', driver, setup: '', model, commands: () => ({}), versions: () => ({}) }
    const configured = { backend, checked: SETTINGS, options: kiro.options(SETTINGS) }
    const definition = { ...kiro, create: async () => async () => configured }
    const parts = {
      checked: () => SETTINGS,
      pickerChanged() {},
      env: {},
      host: { version: () => 'none', labelOf() {}, reader: () => IN_TERMINAL },
      chatFacts: (id) => ({ cwd: `/${id}`, isSubagent: false }),
    }
    this.runtime = new Runtime(parts as never)
    this.provider = this.runtime.provider(definition as never)
    const adapter = createAdapter(definition as never, async () => this.runtime)
    this.seats = ['a', 'b'].map((sessionId) => new Seat(adapter, { provider: 'kiro', model: 'm', sessionId }))
  }

  #start(launch) {
    const loads = Boolean(launch.transcript?.saved)
    let agent: Agent
    return {
      check: async () => {
        if (this.refusal?.code === 'LOGIN_REQUIRED') throw this.refusal
        return { hasFallback: false }
      },
      launch: async () => {
        const marksTurnEnd = this.isV3 || launch.instructions.includes('"/b"')
        this.agents.push((agent = new Agent(launch, () => this.refusal, marksTurnEnd)))
        return { loads }
      },
      open: async () => {
        if (loads && this.loadsFail) throw new Fault('SERVER', 'It is damaged.')
        if (this.slowStarts) await new Promise<void>((start) => this.slowStarts.push(start))
      },
      async verify() {},
      async connect() {},
      async tune() {
        agent.hasStarted = true
        return agent.session
      },
    }
  }

  sceneIn(chat: string) {
    const seat = this.seats.find(({ options }) => options.sessionId === chat)
    return { system: this, seat, agent: this.agentOf(seat) }
  }

  /** How things stand for chat `a`. */
  outcome() {
    const [{ last, ran, open }] = this.seats
    const { reason: rebuilt, kind: how } = this.runtime.chats.of('a').figures.last ?? {}
    return {
      ended: last?.code ?? last?.kind,
      ran: ran.length,
      agents: this.agents.length,
      rebuilt,
      how,
      isOpen: Boolean(open),
    }
  }

  token(kind: string) {
    return `#${kind}${++this.#counter}`
  }

  agentsOf({ options: { sessionId, purpose } }: Seat) {
    return this.agents.filter(
      ({ alive, isLeft, launch }) =>
        alive && !isLeft && launch.instructions.includes(`"/${sessionId}"`) && !launch.bridge === Boolean(purpose),
    )
  }

  agentOf = (seat: Seat): Agent | undefined => this.agentsOf(seat)[0]

  step(seat: Seat) {
    seat.open = true
    seat.step().then(
      (step) => Object.assign(seat, { open: false, running: step.calls, last: step }),
      (error) => this.#errors.push(error),
    )
  }

  /** Promises 1 and 3, at the moment when the model produces output. */
  checkContext(seat: Seat) {
    const agent = this.agentOf(seat)
    if (!agent.thinking) return
    assert(seat.open, 'the model runs only for an open step')
    assert.equal(agent.compactedIn ?? seat.chunks, seat.chunks, 'an agent that has compacted takes no further step')
    const { tokens } = seat
    const expected = [...tokens, ...tokensIn(seat.streamed)].filter(isOwn)
    if (agent.toldOfDiscard) agent.own = new Set(expected.filter((token) => agent.own.has(token)))
    agent.toldOfDiscard = false
    // A result that is sent again may have got through the first time, with whatever rode behind it.
    assert.deepEqual(
      [...new Set(agent.given)],
      tokens.filter((token) => !isOwn(token)),
      'the model has every input, in order',
    )
    assert.deepEqual([...agent.own].sort(), expected.sort(), 'the model remembers saying what DSH shows')
    const { model, reasoningEffort, system, tools, purpose } = seat.options
    assert.deepEqual(
      [agent.tuning.model, agent.tuning.effort],
      [model, reasoningEffort],
      'model and effort are the chosen ones',
    )
    assert(agent.launch.instructions.endsWith(system), 'the system prompt is the current one')
    assert.equal(agent.launch.bridge?.aliases.size ?? 0, purpose ? 0 : tools.length, 'the tools are the current ones')
  }

  /** Promises 2, 5 and 6, after every command. `Chat` checks the chunk grammar. */
  async check() {
    await settle()
    assert.deepEqual(this.#errors, [])
    assert(!this.agents.some(({ disturbed }) => disturbed), 'a busy agent is never prompted')
    for (const seat of [...this.seats, ...this.titles]) {
      assert.notEqual(seat.last?.code, 'INTERNAL', seat.last?.failure?.message)
      assert.equal(new Set(seat.ran.map((call) => call.arguments)).size, seat.ran.length, 'each call is offered once')
      const given = tokensIn(seat.ran.map((call) => call.arguments).join() + seat.streamed)
      assert.deepEqual(
        given.filter((token) => this.forbidden.has(token)),
        [],
        'nothing void reaches DSH',
      )
    }
    for (const seat of this.seats) assert(this.agentsOf(seat).length <= 1, 'a session has one agent')
    for (const title of this.titles) assert(title.open || !this.agentOf(title), 'a one-shot agent ends with its step')
    const used = this.seats.filter((seat) => this.agentOf(seat)?.used)
    const resting = used.filter((seat) => !seat.open && !this.agentOf(seat).prompt)
    assert(used.length <= MAX_SESSIONS || resting.length === 0, 'the pool keeps no idle agent beyond its size')
  }

  async unload() {
    this.unloaded = true
    await this.provider
    const closing = this.runtime.close()
    await settle()
    await this.clock.advance(1000)
    await closing
    await this.check()
    assert(![...this.seats, ...this.titles].some(({ open }) => open), 'an unload ends every step')
    assert.deepEqual(
      [this.agents.filter(({ alive }) => alive).length, this.clock.timers.size],
      [0, 0],
      'no agent or timer is left',
    )
  }
}
