/** Small deltas through the plugin, against reading the same agent's stdout directly. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { text, tool } from '../support/chat.ts'
import { type Bench, compare, inTurns, onBench, timed } from './measure.ts'

type Reader = (onText: (delta: string) => void) => Promise<unknown>

export async function directly(
  { kiro, project }: Bench,
  onText,
  mcpServers = [],
): Promise<[prompt: () => Promise<unknown>, close: () => Promise<unknown>]> {
  const child = spawn(kiro.program, ['acp', '--agent-engine', 'v2'], { stdio: ['pipe', 'pipe', 'ignore'] })
  let answered
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, method, result, params } = JSON.parse(line)
    if (result) answered(result)
    else if (method === 'session/request_permission') {
      const outcome = { outcome: 'selected', optionId: params.options[0].optionId }
      child.stdin.write(`${JSON.stringify({ id, result: { outcome } })}\n`)
    } else if (params.update?.content) onText(params.update.content.text)
  })
  const ask = (method, params) =>
    new Promise<any>(
      (resolve) => ((answered = resolve), child.stdin.write(`${JSON.stringify({ id: 1, method, params })}\n`)),
    )
  const { sessionId } = await ask('session/new', { cwd: project, mcpServers })
  return [
    () => ask('session/prompt', { sessionId, prompt: [text('Go')] }),
    () => once(child.stdin.end() && child, 'exit'),
  ]
}

export function streaming() {
  return onBench('Kiro V2', {}, async (bench) => {
    const { adapter } = await bench.boot()
    let sessions = 0

    /** Each reader starts its agent with one short turn, and then times the second. */
    const ours =
      (reply): Reader =>
      async (onText) => {
        const messages: object[] = [{ role: 'user', content: [text('Go')] }]
        const request = {
          provider: 'kiro',
          model: 'auto',
          sessionId: `s${sessions++}`,
          tools: [tool('bash')],
          messages,
        }
        await Array.fromAsync(adapter.stream(request))
        messages.push({ role: 'assistant', content: [text('Done.')] }, messages[0])
        bench.model.will(reply)
        await sleep(100)
        return timed(async () => {
          for await (const chunk of adapter.stream(request)) if (chunk.type === 'text-delta') onText(chunk.text)
        })
      }
    const direct =
      (reply): Reader =>
      async (onText) => {
        let listener = (_delta) => {}
        const [prompt, close] = await directly(bench, (delta) => listener(delta))
        await prompt()
        listener = onText
        bench.model.will(reply)
        return timed(prompt).finally(close)
      }

    async function flood(reader, count) {
      let characters = 0
      const ms = await reader({ text: Array(count).fill('word') })((delta) => (characters += delta.length))
      if (characters !== 4 * count) throw new Error(`${characters} characters arrived`)
      return ms
    }
    const [long, raw] = await inTurns(
      3,
      [ours, direct].map((reader) => () => flood(reader, 100_000)),
    )
    compare('A reply of 100,000 deltas on Kiro', long, raw, 'its stdout')

    // The simulator writes the monotonic clock as each delta's text.
    async function delays(reader) {
      const samples = []
      const note = (delta) =>
        samples.push(
          ...delta
            .trim()
            .split(' ')
            .map((stamp) => Number(process.hrtime.bigint() - BigInt(stamp)) / 1e6),
        )
      await reader({ text: Array(1000).fill('.'), gapMs: 2, kiro: { stamp: true } })(note)
      return samples
    }
    compare('Delay of one delta', await delays(ours), await delays(direct), 'its stdout')
  })
}
