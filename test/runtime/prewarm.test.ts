import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { describe, expect, it, onTestFinished } from 'vitest'
import { enter, until } from '../support/world.ts'

const open = (host, id, provider = 'kiro', model = 'claude-sonnet-5') =>
  host.emit('agent/created', { agent: { session: { id }, options: { provider, model } } })

/** A DSH that has been restarted since it last saw the launch key. */
async function restarted(config = {}) {
  const world = await enter('Kiro V3')
  await world.chat().say('Teach').step()
  await world.host.unload()
  return { ...world, ...world.boot(config), started: () => world.kiro.journal('session').length - 1 }
}

describe('pre-warming', () => {
  it('starts the agent that the first step then uses, and sends it nothing before', async () => {
    const { host, chat, kiro, started } = await restarted()
    open(host, 'new')
    await until(() => started() === 1)
    expect(kiro.journal('prompt')).toHaveLength(1)
    expect((await chat({ sessionId: 'new' }).say('Go').step()).kind).toBe('stop')
    expect(started()).toBe(1)
  })

  it('replaces a wrong guess, even one that is still starting', async () => {
    const { host, chat, kiro, model, agents } = await restarted()
    kiro.set({ neverAnswers: 'session/new' })
    open(host, 'new')
    await until(() => kiro.journal('initialize').length === 2)
    kiro.set({ neverAnswers: undefined })
    await chat({ sessionId: 'new', system: 'Another prompt.' }).say('Go').step()
    expect(model.last.system).toContain('Another prompt.')
    await until(() => agents().length === 1)
  })

  it('holds one spare at most, and lets it expire', async () => {
    const { host, agents, started } = await restarted({ idleTimeoutMs: 3000 })
    open(host, 'first')
    await until(() => started() === 1)
    const [first] = agents()
    open(host, 'second')
    await until(() => started() === 2)
    expect(agents().map(({ pid }) => pid === first.pid)).toEqual([false])
    await until(() => agents().length === 0)
  })

  it('starts nothing for another provider, or when it is turned off', async () => {
    const { host, boot, started } = await restarted()
    const off = boot({ prewarm: false }).host
    open(host, 'theirs', 'deepseek')
    open(off, 'off')
    // One that does start an agent comes last, so the others have had their chance by then.
    open(boot().host, 'on')
    await until(() => started() > 0)
    for (const [where, id] of [
      [host, 'theirs'],
      [off, 'off'],
    ] as const) {
      expect((await where.command('trace', id)).text).toContain('Nothing is recorded')
    }
  })

  it('starts OpenCode’s shared process', async () => {
    const { host, agents, chat, model } = await enter('OpenCode')
    open(host, 'new', 'opencode-cli', 'local/one')
    await until(() => agents().length === 1)
    const before = agents()
    await chat({ sessionId: 'new' }).say('Go').step()
    expect([agents(), model.asked.length, model.askedAside.length]).toEqual([before, 1, 0])
  })

  it('starts OpenCode without waiting for a model server that is slow to list its models', async () => {
    const { boot, agents } = await enter('OpenCode')
    const silent = createServer(() => {}).listen(0, '127.0.0.1')
    onTestFinished(() => silent.close().closeAllConnections())
    await once(silent, 'listening')
    const config = { opencode: { providers: { slow: `127.0.0.1:${(silent.address() as AddressInfo).port}` } } }
    // OpenCode's own list is then on disk, and is no reason to start it.
    const first = boot(config)
    await first.chat().say('Teach').step()
    await first.host.unload()
    let isGivenUp = false
    silent.on('connection', (socket) => socket.resume().on('close', () => (isGivenUp = true)))
    open(boot(config).host, 'new', 'opencode-cli', 'slow/one')
    await until(() => agents().length === 1)
    expect(isGivenUp).toBe(false)
  })
})
