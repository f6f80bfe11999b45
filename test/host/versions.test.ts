/** The hosts that real DSH rc.8 cannot stand for. */
import { describe, expect, it } from 'vitest'
import { Config, apply } from '../../src/index.ts'
import { text, tool } from '../support/chat.ts'
import { standInHost } from '../support/host.ts'
import { enter, until } from '../support/world.ts'

const validate = (raw) => (Config['~standard'].validate(raw) as { value: any }).value

describe('a newer host', () => {
  it('prepares a call, and sends the system prompt and results as messages', async () => {
    const { adapter, model } = await enter('Kiro V3')
    model.will({ calls: [['bash', {}]] })
    const messages: object[] = [
      { role: 'system', content: [text('You help.')] },
      { role: 'user', content: [text('Go')] },
    ]
    const step = async () => {
      const prepared = await adapter.prepareCall('kiro', 'claude-haiku-4.5')
      expect(prepared.model).toMatchObject({
        provider: 'kiro',
        id: 'claude-haiku-4.5',
        context: { contextWindow: 200_000 },
      })
      const chunks: any[] = await Array.fromAsync(
        prepared.stream({
          provider: 'kiro',
          model: 'claude-haiku-4.5',
          sessionId: 's',
          tools: [tool('bash')],
          messages,
        }),
      )
      return chunks.flatMap(({ block }) => block ?? [])
    }
    const content = await step()
    messages.push(
      { role: 'assistant', content },
      { role: 'tool', toolCallId: content[0].id, content: [text('the result')] },
    )
    expect(await step()).toEqual([text('Done.')])
    expect(model.last).toMatchObject({ results: ['the result'], system: expect.stringContaining('You help.') })
    expect(adapter.imageRequestPricing()).toBeUndefined()
    expect(adapter.imageRequestTarget('kiro', 'auto', { width: 1, height: 2, bytes: 3 })).toEqual({
      width: 1,
      height: 2,
      maxBytes: 3,
    })
  })

  it('finds a volatile form in Config, and its edits apply to the next step', async () => {
    const form = Config.toJSON() as any
    expect(Object.values<number>(form.refs[form.uid].dict).map((uid) => form.refs[uid].meta.volatile)).toEqual(
      Array(11).fill(true),
    )

    // It keeps the config object, changes what each reference returns, and says so.
    const live = {}
    const plugin = {
      Config,
      apply: (ctx, config) =>
        apply(
          ctx,
          Object.fromEntries(Object.keys(config).map((key) => [key, { get: () => live[key] ?? config[key].get() }])),
        ),
    }
    const { host, chat, kiro, agents } = await enter('Kiro V3', {
      plugin,
      services: { settings: { describe() {}, update() {} } },
    })
    expect(host.rows.map(({ provider, settingsNs }) => [provider, settingsNs])).toEqual([
      ['kiro', 'llm-local-agents'],
      ['opencode-cli', 'llm-local-agents'],
    ])
    const session = chat()
    await session.say('one').step()
    Object.assign(live, { kiro: { cliPath: kiro.program, engine: 'v2' }, opencode: { enabled: false } })
    host.emit('loader/volatile-update')
    expect((await session.say('two').step()).kind).toBe('stop')
    expect(kiro.runs('acp').map(({ args }) => args.join(' ').includes('v2'))).toEqual([false, true])
    await until(() => !host.adapters.has('opencode-cli'))

    Object.assign(live, { kiro: { enabled: false } })
    host.emit('loader/volatile-update')
    await until(() => host.adapters.size + agents().length === 0)
  })
})

describe('any host', () => {
  it('is refused a step, retryably, at four times maxSessions', async () => {
    const { chat, model } = await enter('Kiro V3', { config: { kiro: { maxSessions: 1 } } })
    model.otherwise = { calls: [['bash', {}]] }
    const steps = await Promise.all([1, 2, 3, 4, 5].map(() => chat().say('Go').step()))
    expect(steps.map(({ kind, code }) => code ?? kind)).toEqual([...Array(4).fill('tool-calls'), 'RATE_LIMIT'])
  })

  it('is told why, when our provider id is taken', async () => {
    const { boot } = await enter('Kiro V3')
    const { host } = boot({}, ({ adapters }) => adapters.set('kiro', 'theirs'))
    expect([host.adapters.get('kiro'), host.adapters.has('opencode-cli')]).toEqual(['theirs', true])
    expect((await host.command('')).text).toContain('DSH refused the provider "kiro"')
  })

  it('boots with no service but llm, and with services that throw', async () => {
    const { dataDir } = await enter('Kiro V3')
    const throwing = { register: () => expect.fail('a different API') }
    for (const service of [undefined, throwing]) {
      const host = standInHost({ settings: service, commands: service, webServer: service, attachments: undefined })
      apply(host.ctx as never, validate({ dataDir }))
      expect([...host.adapters.keys()]).toEqual(['kiro', 'opencode-cli'])
      await host.unload()
    }
  })

  it.each([undefined, null, 'text', [], { kiro: true }, { settleMs: 'soon' }])(
    'boots with the config %j',
    async (raw) => {
      await enter('Kiro V3')
      const host = standInHost()
      apply(host.ctx as never, validate(raw))
      expect(host.adapters.size).toBe(2)
      await host.unload()
    },
  )
})
