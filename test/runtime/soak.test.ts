import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { kill } from '../support/stage.ts'
import { enter, occurrences } from '../support/world.ts'

const [SESSIONS, TURNS, AT_ONCE] = [50, 40, 5]

const handles = () =>
  process
    .getActiveResourcesInfo()
    .filter((kind) => /TCP|Process|Timeout/.test(kind))
    .sort()

async function heap() {
  await sleep(100)
  gc()
  return process.memoryUsage().heapUsed
}

it(
  'ends 2,000 turns over 50 sessions, with random faults, with nothing left and a flat heap',
  { timeout: 900_000 },
  async () => {
    let seed = 1
    const chance = (odds) => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647 < odds
    const { chat, model, host, agents, processes, scratch } = await enter('Kiro V3', {
      config: { parkTimeoutMs: 500, idleTimeoutMs: 3000 },
    })
    const before = handles()
    const wrong = []

    model.otherwise = ({ text }) => {
      model.asked.length = 0
      const turn = text.match(/ask-\d+-\d+;/g).at(-1)
      if (chance(0.005)) return { text: 'false start', error: 'server' }
      if (chance(0.003)) for (const { pid } of agents().slice(0, 1)) kill(pid)
      if (!text.includes(`done-${turn}`)) return { calls: [['bash', { turn }]] }
      if (occurrences(text, 'done-ask') !== Number(turn.split('-')[2].slice(0, -1)) + 1) wrong.push(turn)
      return { text: 'ok' }
    }

    async function converse(id) {
      const session = chat()
      for (let turn = 0; turn < TURNS; turn++) {
        const run = async (call) => {
          if (chance(0.02)) await sleep(600)
          if (chance(0.02)) session.stop()
          return `done-${JSON.parse(call.arguments).turn}`
        }
        expect((await session.say(`ask-${id}-${turn};`).turn(run)).kind).toBe('stop')
      }
      expect(session.ran).toHaveLength(TURNS)
    }

    const heaps = []
    for (let first = 0; first < SESSIONS; first += AT_ONCE) {
      await Promise.all(Array.from({ length: AT_ONCE }, (_, n) => converse(first + n)))
      heaps.push(await heap())
    }
    await host.unload()
    await heap()

    expect({ wrong, processes: processes(), scratch: scratch() }).toEqual({ wrong: [], processes: [], scratch: [] })
    for (const kind of new Set(handles())) {
      expect([kind, occurrences(handles().join(), kind) <= occurrences(before.join(), kind)]).toEqual([kind, true])
    }
    // Over the last 600 turns, by when the flight recorder's rings are all in use.
    const growth = (heaps.at(-1) - heaps[6]) / 2 ** 20
    console.log(`The heap grew by ${growth.toFixed(1)} MB.`)
    expect(growth).toBeLessThan(1.5)
  },
)
