import { once } from 'node:events'
import { createServer } from 'node:http'
import { Readable, pipeline } from 'node:stream'
import { expect, it, onTestFinished } from 'vitest'
import { askServer } from '../../../src/backends/opencode/models/listing/ask.ts'

const MIB = 2 ** 20

async function askAt(body: () => Iterable<string>) {
  const server = createServer((_, response) => pipeline(Readable.from(body()), response, () => {}))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const address = `http://127.0.0.1:${(server.address() as any).port}/v1`
  return askServer({ address, shown: address, headers: {} }, new AbortController().signal)
}

it('stops reading a listing that never ends', async () => {
  let sentMib = 0
  function* endless() {
    for (; ; sentMib++) yield ' '.repeat(MIB)
  }
  await expect(askAt(endless)).rejects.toThrow('answers with more than 16 MiB')
  expect(sentMib).toBeLessThan(64)
})

it('reads the listing of a large router', async () => {
  const data = Array.from({ length: 3000 }, (_, n) => ({ id: `m${n}`, description: 'x'.repeat(3000) }))
  expect((await askAt(() => [JSON.stringify({ data })])).models).toHaveLength(3000)
})
