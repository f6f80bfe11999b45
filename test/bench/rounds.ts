/** A tool round: from one request to the model until the next, with three parallel calls that DSH answers at once. */
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { text, tool } from '../support/chat.ts'
import { ENGINES } from '../support/stage.ts'
import { type Bench, compare, inTurns, onBench } from './measure.ts'
import { directly } from './streaming.ts'

const WARM_UP = 5

async function roundsOf({ model }: Bench, count: number, drive: () => Promise<unknown>) {
  const asked = []
  model.otherwise = () =>
    asked.push(performance.now()) > count + WARM_UP
      ? { text: 'Done.' }
      : { calls: [1, 2, 3].map((n) => ['bash', { n, round: asked.length }]) }
  await drive()
  model.asked.length = 0
  return asked
    .slice(1)
    .map((at, n) => at - asked[n])
    .slice(WARM_UP)
}

/** An MCP server that answers each call at once. */
async function bareServer() {
  const server = createServer((request, response) => void answer(request, response))
  async function answer(request, response) {
    if (request.method !== 'POST') return response.writeHead(405).end()
    const { id }: any = await json(request)
    const result = {
      content: [text('ok')],
      tools: [{ ...tool('bash'), inputSchema: {} }],
      protocolVersion: '2025-06-18',
      capabilities: {},
    }
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }))
  }
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`
  return { url, close: () => server.close().closeAllConnections() }
}

export async function kiroRounds() {
  const server = await bareServer()
  for (const name of ENGINES) {
    await onBench(name, {}, async (bench) => {
      const { chat } = await bench.boot()
      const ours = () =>
        roundsOf(bench, 50, () =>
          chat()
            .say('Go')
            .turn(() => 'ok'),
        )
      async function bare() {
        const [prompt, close] = await directly(bench, () => {}, [
          { type: 'http', name: 'dsh', url: server.url, headers: [] },
        ])
        return roundsOf(bench, 50, prompt).finally(close)
      }
      const [through, floor] = await inTurns(3, [ours, bare])
      compare(`Tool round, ${name}`, through.flat(), floor.flat(), 'three bare MCP round trips')
    })
  }
  server.close()
}
