/** What a turn, a start and a change cost, and what sessions hold in memory. */
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { text } from '../support/chat.ts'
import { ENGINES, EVERY_TARGET } from '../support/stage.ts'
import { firstToken, median, onBench, repeat, row, spread, timed, times } from './measure.ts'

/** As reported for the real CLI. OpenCode's are its own. */
const START_MS = { 'Kiro V2': { initialize: 600, session: 600 }, 'Kiro V3': { initialize: 700, session: 2500 } }

/** A person takes longer than this between two messages. */
const pause = () => sleep(120)

export function warmTurn() {
  return onBench('Kiro V3', {}, async ({ boot, kiro, model }) => {
    const { chat } = await boot()
    async function measure(count) {
      const session = chat()
      for (let n = 0; n < count; n++) {
        session.add(n % 2 ? 'assistant' : 'user', [text(`${n} `.padEnd(2048, 'x'))], { kind: 'user' })
      }
      const samples = await repeat(40, async () => {
        await pause()
        const start = process.hrtime.bigint()
        await session.say('Go').step()
        model.asked.length = 0
        return Number(BigInt(kiro.journal('prompt').at(-1).at) - start) / 1e6
      })
      const copy = [...session.messages]
      return [
        samples.slice(10),
        await repeat(30, () => timed(() => JSON.stringify(session.messages) === JSON.stringify(copy))),
      ]
    }
    const [[long, serialising], [short]] = [await measure(2000), await measure(200)]
    const [ratio, growth] = [median(serialising) / median(long), median(long) / median(short)]
    row(
      'Warm turn, 2,000 messages of 2 KB, until the agent has the prompt',
      spread(long),
      `${spread(serialising)}, serialising alone`,
      `${times(ratio)} faster`,
      ['5×', ratio >= 5],
    )
    row('The same, against 200 messages', spread(long), spread(short), `${times(growth)} the time`, [
      '12×',
      growth <= 12,
    ])
  })
}

export async function starts() {
  for (const name of EVERY_TARGET) {
    await onBench(name, { startMs: START_MS[name] }, async ({ boot, provider, modelId }) => {
      /** In a DSH that has just started. `guess` opens the chat first, and waits as long as typing takes. */
      async function newChat({ guess = false, title = false, system = 'You help.' }) {
        const { host, chat } = await boot()
        if (guess) {
          host.emit('agent/created', { agent: { session: { id: 'new' }, options: { provider, model: modelId } } })
          await sleep(5000)
        }
        const titled = title && chat({ sessionId: 'new', purpose: 'session-title' }).say('Name it').step()
        const ms = await firstToken(chat({ sessionId: 'new', system }).say('Go'))
        await titled
        await host.unload()
        return ms
      }
      const cold = await repeat(5, () => newChat({}))
      const titled = await repeat(3, () => newChat({ title: true }))
      const warmed = await repeat(5, () => newChat({ guess: true }))
      const ratio = median(cold) / median(warmed)
      row(`First token, pre-warmed, ${name}`, spread(warmed), `${spread(cold)}, cold`, `${times(ratio)} faster`, [
        '10×',
        ratio >= 10,
      ])
      row('Cold, with a title beside it', spread(titled), 'cold', `${times(median(titled) / median(cold))} the time`)
      // OpenCode starts with no system prompt, so it has nothing to guess.
      if (name === 'OpenCode') return
      const wrong = await repeat(3, (n) => newChat({ guess: true, system: `Prompt ${n}` }))
      row('Pre-warmed from a wrong guess', spread(wrong), 'cold', `${times(median(wrong) / median(cold))} the time`, [
        'no slower, within 3%',
        median(wrong) <= 1.03 * median(cold),
      ])
    })
  }
}

export async function effort() {
  for (const name of ENGINES) {
    await onBench(name, { startMs: START_MS[name] }, async ({ boot, model }) => {
      const session = (await boot()).chat({ reasoningEffort: 'low' })
      await session.say('First words').step()
      const change = async (options) => {
        await sleep(500)
        Object.assign(session.options, options)
        return firstToken(session.say('Go'))
      }
      const retuned = await repeat(20, (n) => change({ reasoningEffort: n % 2 ? 'low' : 'high' }))
      const replays = model.asked.slice(1).filter(({ news }) => news.includes('First words')).length
      const respawned = await repeat(5, (n) => change({ system: `Prompt ${n}` }))
      const ratio = median(respawned) / median(retuned)
      const result = `${times(ratio)} faster; ${replays} replays`
      row(`Change of effort, to the first token, ${name}`, spread(retuned), `${spread(respawned)}, rebuild`, result, [
        '10×',
        ratio >= 10 && replays === 0,
      ])
    })
  }
}

export function memory() {
  return onBench('OpenCode', {}, async ({ boot, processes, hosts }) => {
    /** Proportional set size, which counts the pages that processes share only once. */
    const megabytes = () =>
      processes().reduce(
        (sum, { pid }) => sum + Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]),
        0,
      ) / 1024
    async function eight(next) {
      await repeat(8, async () => (await next()).chat().say('Go').step())
      await sleep(3000)
      const used = megabytes()
      await Promise.all(hosts.map((host) => host.unload()))
      return used
    }
    const one = await boot()
    const [shared, apart] = [await eight(() => one), await eight(boot)]
    row(
      'Eight OpenCode sessions',
      `${shared.toFixed(0)} MB`,
      `${apart.toFixed(0)} MB, eight processes`,
      `${times(shared / apart)} the memory`,
      ['0.25×', shared * 4 <= apart],
    )
  })
}
