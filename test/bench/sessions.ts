/** What a turn and a start cost. */
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { text } from '../support/chat.ts'
import { ENGINES } from '../support/stage.ts'
import { compare, firstToken, inTurns, median, onBench, repeat, row, spread } from './measure.ts'

/** As reported for the real CLI. OpenCode's are its own. */
const START_MS = { 'Kiro V3': { initialize: 700, session: 2500 } }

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
      compare(`A turn right after another, 2,000 messages, ${name}`, long, short, '2 messages')
    })
  }
}

/** After a restart of DSH. */
export function resumes() {
  return onBench('Kiro V3', { startMs: START_MS['Kiro V3'] }, async ({ boot, model }) => {
    async function afterRestart(count, keepTranscripts) {
      let running = await boot({ keepTranscripts })
      const session = history(running.chat(), count)
      await session.say('Go').step()
      const calls = []
      const samples = await repeat(2, async () => {
        await running.host.unload()
        running = await boot({ keepTranscripts })
        Object.assign(session, { adapter: running.adapter, messages: structuredClone(session.messages) })
        model.asked.length = 0
        return firstToken(session.say('Go')).finally(() => calls.push(model.asked.length))
      })
      return { samples, calls: median(calls) }
    }
    const [loaded, replayed] = [await afterRestart(1000, true), await afterRestart(1000, false)]
    const describe = ({ samples, calls }) => `${spread(samples)}, model calls: ${calls}`
    row(
      'First token after a restart, 1,000 messages, Kiro V3 (simulated start)',
      describe(loaded),
      `${describe(replayed)}, with no transcript`,
    )
  })
}

/** In a DSH that has just started: with the chat opened as long before as typing takes, and without. */
export async function starts() {
  for (const name of ['Kiro V3', 'OpenCode'] as const) {
    await onBench(name, { startMs: START_MS[name] }, async ({ boot, provider, modelId }) => {
      async function newChat(isOpened) {
        const { host, chat } = await boot()
        const id = randomUUID()
        if (isOpened) {
          host.emit('agent/created', { agent: { session: { id }, options: { provider, model: modelId } } })
          await sleep(4000)
        }
        const title = chat({ sessionId: id, purpose: 'session-title', tools: [] }).say('Name it').step()
        const ms = await firstToken(chat({ sessionId: id }).say('Go'))
        await title
        await host.unload()
        return ms
      }
      await newChat(false)
      const [cold, warmed] = await inTurns(2, [() => newChat(false), () => newChat(true)], 0)
      const note = name === 'OpenCode' ? '' : ' (simulated start)'
      row(
        `First token of a chat that was opened 4 s before, ${name}`,
        spread(warmed),
        `${spread(cold)}, not pre-warmed${note}`,
      )
    })
  }
}
