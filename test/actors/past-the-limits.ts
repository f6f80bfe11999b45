/** Run by limits.test.ts under a memory cap. Each stream offers a gigabyte. */
import { request } from 'node:http'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { Bridge } from '../../src/actors/bridge/server.ts'
import { aliasTools, namesBeside } from '../../src/conversation/tools.ts'
import { lineReader } from '../../src/system/lines.ts'
import { Scope } from '../../src/system/scope.ts'

function* gigabyte() {
  for (let n = 0; n < 1024; n++) yield Buffer.alloc(2 ** 20, ' ')
}

function refusalOf(work) {
  try {
    work()
  } catch (error) {
    return error.message
  }
}

const scope = new Scope(console.error)
const { url, authorization } = await new Bridge(scope).serve(scope, [], () => {})
const options = { method: 'POST', headers: { authorization } }
const read = lineReader()
const table = Array.from({ length: 100_000 }, (_, n) => ({ name: `t${n}`, description: '', parameters: {} }))

const outcome = {
  line: refusalOf(() => gigabyte().forEach((chunk) => read(chunk))),
  tools: refusalOf(() => aliasTools(table, { accepts: namesBeside([]), maxDescriptionBytes: 9 })),
  body: await pipeline(
    Readable.from(gigabyte()),
    request(url, options).on('error', () => {}),
  ).then(
    () => 'read whole',
    () => 'cut off',
  ),
  depth: await (await fetch(url, { ...options, body: Buffer.alloc(30 * 2 ** 20, '[') })).text(),
}
await scope.close()
console.log(JSON.stringify({ ...outcome, peakMegabytes: process.resourceUsage().maxRSS / 1024 }))
