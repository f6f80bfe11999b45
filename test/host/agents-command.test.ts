import { describe, expect, it } from 'vitest'
import { Chat, tool } from '../support/chat.ts'
import { enter, until, untilState } from '../support/world.ts'

const report = async (host, chat) => (await host.command('', chat.options.sessionId)).text as string
const sum = (calls) => calls.reduce((total, { credits }) => total + credits, 0).toLocaleString('en')

describe('/agents', () => {
  it('counts every prompt of a turn, and keeps its figures over a restart', async () => {
    const { chat, host, model, kiro, boot } = await enter('Kiro V2', { config: { parkTimeoutMs: 100 } })
    const session = chat()
    await session.say('one').step()
    model.will({ calls: [['bash', {}]] })
    const { calls } = await session.say('two').step()
    await untilState(host, session, /idle/)
    await session.result(calls[0], 'approved at last').step()
    const spent = kiro.journal('model call')
    const before = await report(host, session)
    expect(before).toContain(`Cost: ${sum(spent.slice(1))} credits last turn, ${sum(spent)} credits in this chat.`)

    await host.unload()
    const restarted = boot()
    expect(await report(restarted.host, session)).toBe(before.replace('is running', 'starts with your next message'))
    session.adapter = restarted.adapter
    await session.say('three').step()
    expect(await report(restarted.host, session)).toMatch(
      new RegExp(
        `${sum(kiro.journal('model call'))} credits in this chat[^]*history: 1 \\(1 because no agent was running\\)`,
      ),
    )
  })

  it('gives each backend’s turn its own cost, with cache hits', async () => {
    const providers = { local: { models: { one: { cost: 'free' } } } }
    const { host, chat, model } = await enter('OpenCode', { config: { opencode: { freeOnly: false, providers } } })
    const session = chat()
    async function turnOn(provider, id) {
      Object.assign(session, { adapter: host.adapters.get(provider) }).options.model = id
      await session.say('Go').turn()
      return report(host, session)
    }
    await turnOn('kiro', 'auto')
    const usage = { prompt_tokens: 10_000, completion_tokens: 500, prompt_tokens_details: { cached_tokens: 5000 } }
    model.otherwise = { text: 'Done.', usage }
    expect(await turnOn('opencode-cli', 'local/one')).toMatch(
      /Cost: free last turn, [\d.]+ credits in this chat\.\nCache hits: 5,000 of 10,000 input tokens \(50%\)/,
    )
    model.will({ calls: [['bash', {}]], usage })
    expect(await turnOn('opencode-cli', 'local/paid')).toMatch(
      /Cost: \$0\.022 last turn, [\d.]+ credits and \$0\.022 in this chat/,
    )
    expect(await turnOn('kiro', 'auto')).toContain('1 because the chat came from another backend')
  })

  it('counts no replay for a first message, and one after a compaction, whose context it does not claim to know', async () => {
    const { host, chat, model, other, adapter } = await enter('Kiro V3')
    await chat().say('So that a guess is stored').step()
    const session = chat({ model: other })
    host.emit('agent/created', {
      agent: {
        session: { id: session.options.sessionId },
        model: { current: () => ({ provider: 'kiro', model: 'claude-sonnet-5' }) },
      },
    })
    await until(async () => (await host.command('trace', session.options.sessionId)).text.startsWith('Saved'))
    model.will({ error: 'server' })
    await session.say('one').turn()
    expect(await report(host, session)).toMatch(/Replays of the history: none\.$/m)

    await new Chat(adapter, { ...session.options, purpose: 'compaction' }).say('Sum up').step()
    expect(await report(host, session)).toContain('Context: compacted')
    session.messages.length = 0
    await session.remind('A summary').say('two').step()
    expect(await report(host, session)).toMatch(
      /Context: [\d,]+ of[^]*: 1 \(1 because the history was compacted or edited\)/,
    )
  })

  it('names a mistyped word', async () => {
    const { host } = await enter('Kiro V3')
    expect((await host.command('docter')).text).toMatch(/^\/agents has no "docter"\. Did you mean "doctor"\?/)
    expect((await host.command('doctor kyro')).text).toMatch(/^\/agents doctor does not take "kyro"/)
  })
})

describe('a chat on a later host', () => {
  it('tells the model its folder after a move, and frees its agent when it is archived', async () => {
    let folder = '/first'
    const services = {
      sessions: { get: (id) => ({ id, header: { cwd: '/first' } }) },
      workingDirectory: { get: () => folder },
    }
    const { chat, model, host, agents, adapter } = await enter('Kiro V3', { services })
    const session = chat()
    await session.say('one').step()
    folder = '/second'
    await session.say('two').step()
    expect([model.last.system.includes('"/second"'), model.last.system.includes('/first')]).toEqual([true, false])
    host.emit('workspace/session-archived', session.options)
    await until(() => agents().length === 0)
    expect(Object.hasOwn(adapter, 'providerCredential')).toBe(true)
  })

  it('keeps its agent through other plugins’ requests under its id', async () => {
    const agent = { status: 'running' }
    const { chat, model } = await enter('Kiro V3', { services: { agents: { get: () => agent } } })
    const session = chat()
    await session.say('one').step()
    const aside = (more) =>
      chat({ ...session.options, temperature: 0, ...more })
        .say('Suggest something')
        .step()
    expect((await aside({ system: 'You judge.', tools: [] })).kind).toBe('stop')
    agent.status = 'idle'
    expect((await aside({ tools: [tool('other')] })).kind).toBe('stop')
    agent.status = 'running'
    await session.say('two').step()
    expect(model.last.prompts).toBe(2)
  })
})
