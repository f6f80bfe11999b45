/** A tool round: from one request to the model until the next, with three parallel calls that DSH answers at once. */
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { build } from 'esbuild'
import { nodeBundle } from '../../scripts/bundles.mjs'
import { text } from '../support/chat.ts'
import { McpClient } from '../support/kiro-simulator/mcp-client.ts'
import { ENGINES } from '../support/stage.ts'
import { type Bench, median, onBench, repeat, row, spread, timed, times } from './measure.ts'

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

async function throughPlugin(bench: Bench, count: number, folder = 'dist') {
  const { chat, host } = await bench.boot({}, folder)
  const session = chat().say('Go')
  const samples = await roundsOf(bench, count, () => session.turn(() => 'ok'))
  await host.unload()
  const steps = session.messages.filter(({ role }) => role === 'assistant').length - 1
  return { samples, splits: steps - count - WARM_UP, batches: count + WARM_UP }
}

/** An MCP server that answers each call at once. */
async function bareServer() {
  const server = createServer((request, response) => void answer(request, response))
  async function answer(request, response) {
    const { id }: any = await json(request)
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, result: { content: [text('ok')] } }))
  }
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`
  return { url, close: () => server.close().closeAllConnections() }
}

export async function kiroRounds() {
  for (const name of ENGINES) {
    const { samples, splits, batches } = await onBench(name, {}, (bench) => throughPlugin(bench, 100))
    // With no announcements to count, the plugin waits out its settle window, as similar bridges always do.
    const fixed = (await onBench(name, { announce: 'never' }, (bench) => throughPlugin(bench, 15))).samples
    const ratio = median(fixed) / median(samples)
    const result = `${times(ratio)} faster; ${splits} of ${batches} split`
    row(`Tool round, ${name}`, spread(samples), `${spread(fixed)}, fixed window`, result, [
      '20×, 1 in 20',
      ratio >= 20 && splits * 20 <= batches,
    ])
  }
  const server = await bareServer()
  const client = new McpClient({ url: server.url, headers: [] })
  const floor = await repeat(200, () =>
    timed(() => Promise.all([1, 2, 3].map(() => client.send('tools/call', {}).result))),
  )
  server.close()
  row('The floor: three bare MCP round trips', '', spread(floor), '')
}

export async function recorderCost() {
  const contents = 'export class Recorder { watch() { return () => {} } listen() {} }'
  const absent = {
    name: 'no recorder',
    setup: (bundler) => bundler.onLoad({ filter: /inspector[\\/]recorder\.ts$/ }, () => ({ contents })),
  }
  await build({ ...nodeBundle, outdir: '.cache/no-recorder', plugins: [absent] })
  await onBench('Kiro V3', {}, async (bench) => {
    const pairs = await repeat(6, async () => [
      await throughPlugin(bench, 60),
      await throughPlugin(bench, 60, '.cache/no-recorder'),
    ])
    const [on, off] = [0, 1].map((side) => pairs.slice(1).flatMap((pair) => pair[side].samples))
    const ratio = median(on) / median(off)
    row('Tool round, recorder on', spread(on), `${spread(off)}, built without it`, `${times(ratio)} the time`, [
      '10%',
      ratio <= 1.1,
    ])
  })
}
