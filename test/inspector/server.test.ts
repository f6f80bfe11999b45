import { once } from 'node:events'
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { serveInspector } from '../../src/inspector/server.ts'
import { Scope } from '../../src/system/scope.ts'
import { enter, until } from '../support/world.ts'
import { listen, parkedSession } from './support.ts'

const statusOf = async (url, headers = {}) =>
  (await once(get(url, { headers, agent: false }), 'response'))[0].destroy().statusCode

describe('the inspector', () => {
  it('turns on in a running DSH, and gives a late viewer each machine’s definition and state', async () => {
    const { inspect, dataDir, host } = await parkedSession()
    const file = join(dataDir, 'inspector-url')
    expect(existsSync(file)).toBe(false)
    const url = await inspect()
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[\w-]{32}\/$/)
    expect([readFileSync(file, 'utf8').trim(), statSync(file).mode & 0o777, await inspect()]).toEqual([url, 0o600, url])

    const stream = await listen(url)
    const actors = () => stream.messages().filter(({ type }) => type === '@xstate.actor')
    await until(() => actors().length === 5)
    expect(
      Object.fromEntries(actors().map(({ definition, snapshot }) => [JSON.parse(definition).id, snapshot.value])),
    ).toEqual({
      catalog: { open: 'ready' },
      pool: 'open',
      session: { live: 'prompting' },
      turn: 'parked',
      'tool-call': { open: 'parked' },
    })
    await host.command('inspect off')
    expect(existsSync(file)).toBe(false)
    await expect(fetch(url)).rejects.toThrow('fetch failed')
  })

  it('lets no prompt, argument, result or token into the stream, a trace or the log', async () => {
    const { inspect, session, waiting, dataDir, host, kiro } = await parkedSession()
    const stream = await listen(await inspect())
    await session.result(waiting, 'canary').say('canary').step()
    await until(() => stream.text.includes('"outcome":"completed"'))
    await host.command('trace', 'watched')

    const traces = readdirSync(join(dataDir, 'traces')).map((name) =>
      readFileSync(join(dataDir, 'traces', name), 'utf8'),
    )
    expect(traces).toEqual(Array(2).fill(expect.stringContaining('REFUSED')))
    const everything = [stream.text, ...traces, readFileSync(join(dataDir, 'plugin.log'), 'utf8')].join()
    const tokens = kiro.journal('session').map(({ server }) => server.headers[0].value.slice(7))
    for (const secret of ['canary', ...tokens]) expect(everything).not.toContain(secret)
    // A digest would let a short text be guessed. The only long hexadecimal strings are random ids.
    expect(everything.replaceAll(/call_[\da-f]{32}|[\da-f-]{36}/g, '')).not.toMatch(/(?=\d*[a-f])[\da-f]{16}/)
  })

  it('tells Stately of the end of every actor that it has told of', async () => {
    const { inspect, host } = await parkedSession()
    const stream = await listen(await inspect())
    await until(() => stream.text.includes('@xstate.actor'))
    host.emit('session/disposed', { id: 'watched' })
    await until(() =>
      stream.messages().some(({ sessionId, snapshot }) => /\/host#/.test(sessionId) && snapshot?.status === 'stopped'),
    )
    const statuses = new Map(
      stream.messages().flatMap(({ sessionId, snapshot }) => (snapshot ? [[sessionId, snapshot.status]] : [])),
    )
    const active = [...statuses].filter(([, status]) => status === 'active').map(([id]) => id)
    expect(active.sort()).toEqual([/^catalog-kiro/, /^pool-kiro/].map((id) => expect.stringMatching(id)))
  })

  it('saves a trace of a step that fails before any machine runs', async () => {
    const { chat, dataDir } = await enter('Kiro V3', { config: { prewam: false } })
    await chat().say('Go').step()
    const [name] = readdirSync(join(dataDir, 'traces'))
    expect(readFileSync(join(dataDir, 'traces', name), 'utf8')).toContain('INVALID_CONFIG')
  })

  it('keeps a trace that the user saved, and one for each chat that fails however often', async () => {
    const { chat, dataDir, host } = await enter('Kiro V3', { config: { prewam: false } })
    await chat({ sessionId: 'mine' }).say('Go').step()
    await host.command('trace', 'mine')
    for (const sessionId of [...Array(25).fill('other'), 'mine']) await chat({ sessionId }).say('Go').step()
    const names = readdirSync(join(dataDir, 'traces')).map((name) => name.replace(/.*Z-/, ''))
    expect(names.sort()).toEqual(['mine.failed.json', 'mine.json', 'other.failed.json'])
  })

  it('removes the address that a killed DSH left, and not that of a living one', async () => {
    const { inspect, boot, dataDir } = await parkedSession()
    const file = join(dataDir, 'inspector-url')
    await inspect()
    await boot().host.unload()
    expect(existsSync(file)).toBe(true)
    writeFileSync(file, `http://127.0.0.1:9/${'gone'.repeat(8)}/\n`)
    await boot().host.unload()
    expect(existsSync(file)).toBe(false)
  })

  it('refuses a wrong token, a foreign Host or Origin, and any other file', async () => {
    const url = await (await parkedSession()).inspect()
    const refused = [
      statusOf(new URL('/events', url)),
      statusOf(`${url}events`, { host: 'page.test' }),
      statusOf(`${url}events`, { origin: 'https://page.test' }),
    ]
    expect(await Promise.all([statusOf(url), ...refused, statusOf(`${url}..%2Findex.js`)])).toEqual([
      200, 403, 403, 403, 404,
    ])
  })

  it('starts from the config, on another port if its own is taken', async () => {
    const { boot, model, dataDir } = await enter('Kiro V3')
    const { chat } = boot({ inspector: { enabled: true, port: Number(new URL(model.url).port) } })
    expect((await chat().say('Go').step()).kind).toBe('stop')
    expect(await statusOf(`${readFileSync(join(dataDir, 'inspector-url'), 'utf8').trim()}events`)).toBe(200)
  })

  it('cuts off a viewer that stops reading', async () => {
    const scope = new Scope(console.warn)
    onTestFinished(() => scope.close())
    const listeners = new Set<any>()
    const source = {
      traces: () => [],
      listen: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    }
    const { port, host, pathname } = new URL(
      await serveInspector(scope, { source, port: 0, token: 't', labels: () => ({}) }),
    )
    connect(Number(port), '127.0.0.1')
      .on('error', () => {})
      .pause()
      .write(`GET ${pathname}events HTTP/1.1\r\nHost: ${host}\r\n\r\n`)
    await until(() => listeners.size === 1)
    const entry = { at: 0, root: 1, actor: 'agent', event: 'x'.repeat(10_000), detail: {} }
    for (let n = 0; n < 2000; n++) for (const listener of listeners) listener({ session: 's', provider: 'p' }, entry)
    await until(() => listeners.size === 0)
  })
})
