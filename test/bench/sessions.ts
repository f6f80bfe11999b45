/** What a turn, a start and a change cost, and what sessions hold in memory. */
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { text } from '../support/chat.ts'
import { ENGINES, EVERY_TARGET } from '../support/stage.ts'
import { firstToken, median, onBench, repeat, row, spread, times } from './measure.ts'

/** As reported for the real CLI. OpenCode's are its own. */
const START_MS = { 'Kiro V2': { initialize: 600, session: 600 }, 'Kiro V3': { initialize: 700, session: 2500 } }

function history(session, count) {
  for (let n = 0; n < count; n++) {
    session.add(n % 2 ? 'assistant' : 'user', [text(`${n} `.padEnd(2048, 'x'))], { kind: 'user' })
  }
  return session
}

/** From the last text of one turn until the agent has the next prompt, so that every wait between them counts. */
export async function warmTurn() {
  for (const name of ENGINES) {
    await onBench(name, {}, async ({ boot, kiro, model }) => {
      const { chat } = await boot()
      async function measure(count) {
        const session = history(chat(), count)
        model.otherwise = { text: '.', kiro: { stamp: true } }
        const samples = await repeat(40, async () => {
          const stamp = (await session.say('Go').step()).text
          await session.say('Go').step()
          model.asked.length = 0
          return [BigInt(stamp), BigInt(kiro.journal('prompt').at(-1).at)]
        })
        return samples.slice(10).map(([from, to]) => Number(to - from) / 1e6)
      }
      const [long, short] = [await measure(2000), await measure(2)]
      const result = `${times(median(long) / median(short))} the time`
      row(
        `A turn right after another, 2,000 messages of 2 KB, ${name}`,
        spread(long),
        `${spread(short)}, 2 messages`,
        result,
      )
    })
  }
}

/** After a restart of DSH, and after a Stop in mid-reply. */
export function resumes() {
  return onBench('Kiro V3', { startMs: START_MS['Kiro V3'] }, async ({ boot, model }) => {
    async function afterRestart(count, keepTranscripts) {
      let running = await boot({ keepTranscripts })
      const session = history(running.chat(), count)
      await session.say('Go').step()
      const calls = []
      const samples = await repeat(3, async () => {
        await running.host.unload()
        running = await boot({ keepTranscripts })
        Object.assign(session, { adapter: running.adapter, messages: structuredClone(session.messages) })
        model.asked.length = 0
        return firstToken(session.say('Go')).finally(() => calls.push(model.asked.length))
      })
      return { samples, calls: median(calls) }
    }
    for (const count of [20, 1000]) {
      const [loaded, replayed] = [await afterRestart(count, true), await afterRestart(count, false)]
      const result = `${times(median(loaded.samples) / median(replayed.samples))} the time; ${loaded.calls} model call against ${replayed.calls}`
      row(
        `First token after a restart, ${count} messages of 2 KB, loaded`,
        spread(loaded.samples),
        `${spread(replayed.samples)}, replayed`,
        result,
      )
    }

    async function afterStop(prewarm) {
      const session = (await boot({ prewarm })).chat()
      return repeat(3, async () => {
        model.will({ text: 'half', hang: true })
        const step = session.say('Go').step()
        while (!session.streamed.includes('half')) await sleep(5)
        session.stop()
        await step
        await sleep(5000)
        return firstToken(session.say('Go'))
      })
    }
    const [replaced, cold] = [await afterStop(true), await afterStop(false)]
    const saved = `${(median(cold) - median(replaced)).toFixed(0)} ms saved`
    row('First token, 5 s after a Stop in mid-reply', spread(replaced), `${spread(cold)}, no replacement`, saved)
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
