/** Plays moves against the composed system, with the disk, the sockets and the processes left out. */
import { vi } from 'vitest'
import { LATEST, keyDigest } from '../../src/conversation/checkpoint.ts'
import { Fault } from '../../src/conversation/failure.ts'
import { pathOf } from '../../src/inspector/entry.ts'
import { GATEWAY_MOVES, recoverGateway } from './gateway-moves.ts'
import { ADDRESS, GatewaySystem, type Outside } from './gateway-system.ts'
import { MOVES, recover } from './moves.ts'
import { parseMove } from './notation.ts'
import { System } from './system.ts'

let outside: Outside
const down = () => new Fault('TRANSPORT', 'It is down.')
const disk = vi.hoisted(() => new Map())

vi.mock('../../src/system/files.ts', async (real) => ({
  ...(await real<object>()),
  readJson: (file) => disk.get(file),
  writeJson: (file, value) => disk.set(file, value),
  keepNewest() {},
}))
vi.mock('../../src/actors/agent/transcripts.ts', () => ({
  transcriptsOf: (_settings, _provider, chat) => async (_scope, key, checkpoint) => {
    const last = disk.get(chat)
    return {
      saved: last?.key === keyDigest(key) && [LATEST, last.checkpoint].includes(checkpoint) ? last : undefined,
      save: (current, saved) => disk.set(chat, { ...saved, key: keyDigest(current) }),
      discardCheckpoint: () => disk.delete(chat),
    }
  },
}))
vi.mock('../../src/inspector/trace.ts', async (real) => ({ ...(await real<object>()), saveFailure() {} }))
vi.mock('../../src/system/log.ts', () => ({
  Log: class {
    write() {}
    attempt = (work) => work()
    bug = (error) => console.warn(error)
  },
}))
vi.mock('../../src/actors/bridge/server.ts', () => ({
  Bridge: class {
    async serve(_scope, _tools, emit) {
      const route = { emit, onAnswer: (_id, _text) => {} }
      return { route, answer: (id, { content }) => route.onAnswer(id, content[0].text) }
    }
  },
}))

vi.mock('../../src/backends/opencode/server/process.ts', () => ({
  createProcess: (parts) => outside.createProcess(parts),
}))
vi.mock('../../src/backends/opencode/server/http.ts', async (real) => ({
  ...(await real<object>()),
  getJson: (_process, _path, signal) => outside.list(signal, [], down()),
  call: (process, _path, options) => outside.post(process, options),
}))
vi.mock('../../src/backends/opencode/models/listing/ask.ts', async (real) => ({
  ...(await real<object>()),
  probe: async () => undefined,
  askServer: (_target, signal) =>
    outside.list(signal, { kind: 'other', address: ADDRESS, models: [{ id: 'm', callsTools: true }] }, down()),
}))

// The adapter imports a module at its first step, which takes more than the one tick that a move is given.
const [firstSeat] = new System().seats
await firstSeat.step()

const realNow = Date.now

export const KINDS = {
  agent: {
    moves: MOVES,
    recover,
    async create() {
      const system = new System()
      await system.provider
      const { clock } = system
      vi.stubGlobal('setTimeout', clock.setTimeout)
      vi.stubGlobal('clearTimeout', clock.clearTimeout)
      Date.now = () => 1e12 + clock.now
      return system
    },
  },
  gateway: {
    moves: GATEWAY_MOVES,
    recover: recoverGateway,
    async create() {
      const system = new GatewaySystem()
      outside = system.outside
      await system.provider
      vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] })
      return system
    },
  },
}

export type Kind = keyof typeof KINDS

export class Game {
  readonly kind: Kind
  readonly system
  /** The moves that have been made. */
  readonly made: string[] = []

  constructor(kind: Kind, system) {
    this.kind = kind
    this.system = system
  }

  /** As `sequences.test.ts` takes it. */
  get line() {
    return [...(this.kind === 'gateway' ? ['gateway'] : []), ...this.made].join(' ')
  }

  get trace() {
    return this.system.runtime.traceOf('a')
  }

  /** Makes the move if it can happen now, and returns whether it could. The promises are checked after it. */
  async attempt(written: string) {
    const { move, chat, variant } = parseMove(KINDS[this.kind].moves, written)
    const scene = { ...this.system.sceneIn(chat), variant }
    if (this.system.unloaded || !move.when(scene)) return false
    this.made.push(written)
    await move.act(scene)
    await this.system.check()
    return true
  }

  async make(written: string) {
    try {
      if (await this.attempt(written)) return
    } catch (error) {
      const isTypo = this.made.at(-1) !== written
      throw isTypo ? new Error(`${error.message} ${this.#situation('a')}`) : error
    }
    throw new Error(`"${written}" cannot happen here. ${this.#situation(written.split('@')[1] ?? 'a')}`)
  }

  #situation(chat: string) {
    const entries = this.system.runtime.traceOf(chat)?.entries ?? []
    const latest = new Map<string, any>(entries.flatMap(({ actor, chart }) => (chart ? [[actor, chart]] : [])))
    const states = [...latest.values()]
      .filter(({ active }) => active)
      .map(({ machine, state }) => [machine, ...pathOf(state)].join('.'))
    const scene = this.system.sceneIn(chat)
    const possible = Object.entries<any>(KINDS[this.kind].moves).filter(
      ([, { when }]) => !this.system.unloaded && when(scene),
    )
    return [
      `After "${this.made.join(' ')}", ${states.length > 0 ? `the machines are in ${states.join(', ')}` : 'no machine is running'}.`,
      `The moves that can happen in chat ${chat}: ${possible.map(([name]) => name).join(', ') || 'none'}.`,
    ].join(' ')
  }
}

/** After `use`, whatever it did, a chat must get to the end of a turn, and an unload must leave nothing. */
export async function withGame<Value>(kind: Kind, use: (game: Game) => Promise<Value>) {
  disk.clear()
  const system: any = await KINDS[kind].create()
  try {
    const value = await use(new Game(kind, system))
    if (!system.unloaded) {
      await KINDS[kind].recover(system)
      await system.unload()
    }
    return value
  } finally {
    vi.unstubAllGlobals()
    vi.useRealTimers()
    Date.now = realNow
  }
}

/** Plays a line of moves, and returns how things then stand. */
export function playLine(line: string) {
  const moves = line.split(/\s+/).filter(Boolean)
  const kind = moves[0] === 'gateway' ? 'gateway' : 'agent'
  return withGame(kind, async (game) => {
    for (const move of moves.slice(kind === 'gateway' ? 1 : 0)) await game.make(move)
    return game.system.outcome()
  })
}
