import { once } from 'node:events'
import { request } from 'node:http'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { Bridge } from '../../src/actors/bridge/server.ts'
import { aliasTools, namesBeside } from '../../src/conversation/tools.ts'
import { Scope } from '../../src/system/scope.ts'
import { text, tool } from '../support/chat.ts'
import { until } from '../support/world.ts'

async function serve() {
  const scope = new Scope(console.warn)
  onTestFinished(() => scope.close())
  const bridge = new Bridge(scope)
  const facts = []
  const tools = aliasTools([tool('bash')], { accepts: namesBeside([]), maxDescriptionBytes: 99 })
  const [ours, theirs] = await Promise.all([0, 1].map(() => bridge.serve(scope, tools, (fact) => facts.push(fact))))
  const headers = {
    authorization: ours.authorization,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  const post = (body) => fetch(ours.url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...body }) })
  return { ours, theirs, facts, headers, post }
}

/** Sends the headers and never the body, so an answer shows that the body was not waited for. */
async function statusWithoutBody(url, headers, method = 'POST') {
  const outgoing = request(url, { method, headers: { 'content-length': 100, ...headers } }).on('error', () => {})
  outgoing.flushHeaders()
  const [response] = await once(outgoing, 'response')
  outgoing.destroy()
  return response.statusCode
}

const call = (input, _meta = {}) => ({ id: 0, method: 'tools/call', params: { name: 'bash', arguments: input, _meta } })

describe('the bridge', () => {
  it('refuses, before the body, a request without its own token or from a web page', async () => {
    const { ours, theirs, headers } = await serve()
    expect(new URL(ours.url).hostname).toBe('127.0.0.1')
    const wrong = [
      {},
      { ...headers, authorization: theirs.authorization },
      { ...headers, origin: 'https://page.test' },
      { ...headers, origin: 'null' },
      { ...headers, host: 'page.test' },
    ]
    expect(await Promise.all(wrong.map((each) => statusWithoutBody(ours.url, each)))).toEqual([403, 403, 403, 403, 403])
    expect(await statusWithoutBody(ours.url, { ...headers, 'content-length': 32 * 2 ** 20 + 1 })).toBe(413)
    expect(await statusWithoutBody(ours.url, headers, 'GET')).toBe(405)
    expect(await statusWithoutBody(new URL('/.well-known/oauth-protected-resource', ours.url), {}, 'GET')).toBe(404)
  })

  it('takes 256 levels and no more, whatever the strings hold', async () => {
    const { post, facts } = await serve()
    const nested = (levels) => JSON.parse(`${'{"a":'.repeat(levels)}"\\"${'['.repeat(300)}"${'}'.repeat(levels)}`)
    expect([(await post(call(nested(255)))).status, (await post(call(nested(254)))).status]).toEqual([400, 200])
    await until(() => facts.length === 1)
  })

  it('holds a call as an event stream with progress notices, until it is answered', async () => {
    const { post, facts, ours } = await serve()
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    onTestFinished(() => void vi.useRealTimers())
    const response = await post(call({ n: 1, __tool_use_purpose: 'why' }, { progressToken: 7 }))
    await vi.advanceTimersByTimeAsync(10_000)
    expect(facts).toMatchObject([{ call: { name: 'bash', arguments: '{"n":1}' } }])
    ours.answer(facts[0].call.id, { content: [text('the result') as never], isError: false })
    expect(await response.text()).toMatch(/"progressToken":7[^]*the result/)
  })

  it('answers an unknown method with -32601', async () => {
    expect(await (await (await serve()).post({ id: 1, method: 'server/discover' })).text()).toContain('-32601')
  })
})
