/** Plays moves against the composed system, with the disk and the bridge's socket left out. */
import fc from 'fast-check'
import { afterEach, vi } from 'vitest'
import { LATEST, keyDigest } from '../../src/conversation/checkpoint.ts'
import { MOVES, recover } from './moves.ts'
import { System } from './system.ts'

const disk = vi.hoisted(() => new Map())

vi.mock('../../src/system/files.ts', () => ({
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
vi.mock('../../src/inspector/trace.ts', () => ({ saveFailure() {} }))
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

// The adapter imports a module at its first step, which takes more than the one tick that a move is given.
const [firstSeat] = new System().seats
await firstSeat.step()

afterEach(() => vi.unstubAllGlobals())

export type Command = fc.AsyncCommand<System, System>

/** How often each move has been made. */
export const made = new Map<string, number>()

/** Written as `name`, `name:session` or `name:session:variant`, which is also how it prints. */
export function command(spec: string): Command {
  const [name, seat = 'a', n = '5'] = spec.split(':')
  const [, when, act] = MOVES[name]
  const sceneIn = (system: System) => {
    const chosen = system.seats.find(({ options }) => options.sessionId === seat)
    return { system, seat: chosen, agent: system.agentOf(chosen), n: Number(n) }
  }
  return {
    check: (system: System) => !system.unloaded && Boolean(when(sceneIn(system))),
    async run(system) {
      made.set(name, (made.get(name) ?? 0) + 1)
      await act(sceneIn(system))
      await system.check()
    },
    toString: () => spec,
  }
}

/** After `use`, whatever it did, the first session must get to the end of a turn, and an unload must leave nothing. */
export async function withSystem(use: (system: System) => Promise<unknown>) {
  const system = new System()
  await system.provider
  disk.clear()
  vi.stubGlobal('setTimeout', system.clock.setTimeout)
  vi.stubGlobal('clearTimeout', system.clock.clearTimeout)
  await use(system)
  if (system.unloaded) return
  await recover(system, system.seats[0])
  await system.unload()
}
