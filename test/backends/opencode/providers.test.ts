import { describe, expect, it, vi } from 'vitest'
import { parse } from 'yaml'
import { isPrivate, toAddress } from '../../../src/backends/opencode/config/address.ts'
import { readProviders } from '../../../src/backends/opencode/config/providers.ts'
import { readText } from '../../../src/system/files.ts'
import { put } from '../../support/command-line.ts'
import { ollama, openAiServer } from '../../support/local-servers.ts'
import { optionsIn } from '../../support/settings.ts'
import { until } from '../../support/world.ts'
import { bareOpenCode } from './support.ts'

it.each([
  ['localhost:8080', 'http://localhost:8080', true],
  ['0.0.0.0:8000/v1/', 'http://127.0.0.1:8000/v1', true],
  ['http://[::]:1/v1/chat/completions', 'http://[::1]:1/v1', true],
  ['192.168.1.20:11434/v1/models', 'http://192.168.1.20:11434/v1', true],
  ['10.0.0.2', 'http://10.0.0.2', true],
  ['172.31.0.1:1', 'http://172.31.0.1:1', true],
  ['100.101.1.2:1', 'http://100.101.1.2:1', true],
  ['gpu-box:8000', 'http://gpu-box:8000', true],
  ['mac.local:1234', 'http://mac.local:1234', true],
  ['[fd00::1]:1', 'http://[fd00::1]:1', true],
  ['172.32.0.1', 'https://172.32.0.1', false],
  ['api.example.test/v1', 'https://api.example.test/v1', false],
  ['http://127.0.0.1.example.test', 'http://127.0.0.1.example.test', false],
  ['0123456789abcdef0123456789abcdef.AbCdEfGhIjKlMnOp', undefined, false],
  ['ftp://example.test', undefined, false],
])('reads the address %s', (typed, address, isOwn) => {
  expect([toAddress(typed), isPrivate(address)]).toEqual([address, isOwn])
})

describe('a provider’s entry', () => {
  const read = (yaml) =>
    readProviders(optionsIn('opencode', { opencode: { providers: parse(yaml) } }), {
      variable: () => undefined,
      file: (path) => ({ path, text: readText(path) }),
    })

  it.each([
    ['p: { modles: [a] }', 'opencode.providers.p.modles is not a setting. Did you mean "models"?'],
    ['p: { baseUlr: "x:1" }', 'Did you mean "baseURL"'],
    ['p: { host: gpu, port: 8080 }', 'p.host is not a setting. Did you mean "baseURL"?'],
    ['p: { url: "x:1" }', 'p.url is not a setting. Did you mean "baseURL"?'],
    ['p: { options: { url: "x:1" } }', 'p.options.url is not a setting. Did you mean "baseURL"?'],
    ['p: { key: canary }', 'p.key is not a setting. Did you mean "apiKey"?'],
    ['p: { models: { m: { context: 1 } } }', 'm.context is not a setting. Did you mean "contextWindow"?'],
    ['p: { models: { m: { limit: { context: lots } } } }', 'p.models.m.limit.context must be a number of tokens'],
    ['p: { models: { m: { limit: { contxt: 1 } } } }', 'limit.contxt is not a setting'],
    ['p: { models: { m: { cost: 3 } } }', 'p.models.m.cost must give "input" and "output"'],
    ['p: { models: { m: { tool_call: maybe } } }', 'tool_call must be true or false'],
    ['p: { apiKey: "{env:NONE}" }', 'NONE is not set'],
    ['p: { apiKey: "{file:/none}" }', 'there is no readable file /none'],
    ['p: { apiKey: "{file:/}" }', 'there is no readable file /'],
    ['p: sk-canary', 'with no key in it'],
    ['a/b: localhost', 'cannot have "/" in its name'],
    ['p: [1]', 'opencode.providers.p must be a section'],
  ])('names the mistake in %s, which holds up no other', (yaml, message) => {
    const { faults, providers } = read(`${yaml}\nollama:`)
    expect([...faults.values()].map((fault) => fault.message)).toEqual([expect.stringContaining(message)])
    expect([providers.map(({ address }) => address), JSON.stringify([...faults.values()]).includes('canary')]).toEqual([
      ['http://127.0.0.1:11434/v1'],
      false,
    ])
  })
})

describe('real OpenCode', () => {
  it('takes every form that people type', async () => {
    const { use, model, home } = await bareOpenCode()
    model.front = openAiServer([{ id: 'm' }], { key: 'typed-key' }).front
    const { host, port } = new URL(model.url)
    put(`${home}/.key`, 'typed-key\n')
    vi.stubEnv('MY_KEY', 'typed-key')
    vi.stubEnv('MY_URL', `${model.url}/v1`)
    const providers = parse(`
      newer: { package: '@opencode/ai/providers/openai-compatible', settings: { baseURL: '${model.url}/v1', apiKey: typed-key }, models: { m: { limit: { context: 40000 } } } }
      older: { npm: '@ai-sdk/openai-compatible', options: { baseUrl: '${host}', apiKey: '{file:~/.key}' }, models: { m: { limit: { context: '40000' }, reasoning: yes } } }
      flat: { base_url: '0.0.0.0:${port}', api_key: {env:MY_KEY}, models: [{ id: m, contextWindow: 40k }] }
      bare: { baseURL: '{env:MY_URL}', headers: { Authorization: Bearer typed-key }, contextWindow: 40000, models: m }
      found: { BaseUrl: '${model.url}/v1/chat/completions', API-KEY: typed-key, context_window: 40000 }
    `)
    const { ask, windows, doctor } = use({ providers })
    const ids = Object.keys(providers).map((name) => `${name}/m`)
    expect(await windows()).toEqual(Object.fromEntries(ids.map((id) => [id, 40_000])))
    // At once, so that OpenCode is told of one model while it serves another.
    model.otherwise = { text: ['a', 'b', 'c'], gapMs: 50 }
    expect((await Promise.all(ids.map((id) => ask(id)))).map(({ failure, text }) => failure ?? text)).toEqual(
      ids.map(() => 'abc'),
    )
    expect(await doctor()).toMatch(/^All checks passed/)
  })

  it('sends the key that a file holds now', async () => {
    const { use, model, home } = await bareOpenCode()
    const { ask } = use({ providers: { p: { baseURL: model.url, apiKey: '{file:~/.key}', contextWindow: 40_000 } } })
    for (const key of ['old-key', 'new-key']) {
      put(`${home}/.key`, key)
      model.front = openAiServer([{ id: 'm' }], { key }).front
      expect([(await ask('p/m')).failure, model.last.authorization]).toEqual([undefined, `Bearer ${key}`])
    }
  })

  it('runs a model as soon as it is pulled, in the same process, and stops offering one that is removed', async () => {
    const { use, model, agents } = await bareOpenCode()
    const server = ollama({ 'old:1b': {} }, 32_768)
    model.front = server.front
    const { ask, windows } = use({ providers: { ollama: model.url }, modelAllowlist: 'ollama/*' })
    expect((await ask('ollama/new:1b')).failure.message).toContain('does not have that model')
    const before = agents()
    server.models['new:1b'] = {}
    delete server.models['old:1b']
    expect([(await ask('ollama/new:1b')).failure, await windows(), agents()]).toEqual([
      undefined,
      { 'ollama/new:1b': 32_768 },
      before,
    ])
    server.models['newest:1b'] = {}
    await until(async () => 'ollama/newest:1b' in (await windows()))
    expect(before[0].pid).toBeDefined()
  })

  it('does not take a gateway’s hosted models for the user’s own', async () => {
    const { use, model } = await bareOpenCode()
    model.front = openAiServer([
      { id: 'mine' },
      { id: 'alias', owned_by: 'openai' },
      { id: 'claude-opus-5' },
      { id: 'dear', pricing: { prompt: '0.000002' } },
    ]).front
    const { ask, windows } = use({ providers: { it: model.url } })
    expect(Object.keys(await windows())).toEqual(['it/mine'])
    expect((await ask('it/alias')).failure.message).toMatch(/may cost money.*\[free, "it\/alias"\]\.$/)
    expect(
      Object.keys(await use({ providers: { it: model.url }, modelAllowlist: ['free', 'it/alias'] }).windows()),
    ).toEqual(['it/mine', 'it/alias'])
    const priced = { baseURL: model.url, models: { alias: { cost: { input: 1, output: 1 } } } }
    expect([await use({ providers: { it: priced } }).windows(), model.asked]).toEqual([{}, []])
  })

  it('runs a declared model of a gateway only at a declared cost of 0 or by a tick', async () => {
    const { use, model } = await bareOpenCode()
    const listed = [{ id: 'mine', owned_by: 'vllm' }, ...['smart', 'zero'].map((id) => ({ id, owned_by: 'anthropic' }))]
    model.front = openAiServer(listed).front
    const models = { mine: {}, smart: {}, unlisted: {}, zero: { cost: { input: 0, output: 0 } } }
    const url = `${model.url}/v1`
    const providers = {
      it: { baseURL: url, models },
      claude: { npm: '@ai-sdk/anthropic', baseURL: url, models },
      unlisted: { baseURL: `${model.url}/v2`, models: ['claude-opus-5', 'qwen3'] },
    }
    const { ask, windows } = use({ providers })
    expect(Object.keys(await windows()).sort()).toEqual(
      'claude/mine claude/zero it/mine it/zero unlisted/qwen3'.split(' '),
    )
    expect([(await ask('it/smart')).failure.message, model.asked]).toEqual([expect.stringContaining('may cost'), []])

    const { chat, host } = use({ providers, modelAllowlist: ['free', 'it/smart'] })
    const costs = []
    for (const id of ['smart', 'mine', 'zero']) {
      await chat({ model: `it/${id}`, sessionId: id })
        .say('Go')
        .step()
      costs.push(/Cost: (.*) last turn/.exec((await host.command('', id)).text)[1].replace(/^\d+ /, ''))
    }
    expect(costs).toEqual(['tokens at an unknown price', 'tokens at an unknown price', 'free'])
  })

  it('waits for a gateway’s list before it runs a declared model', async () => {
    const { use, model } = await bareOpenCode()
    const { front } = openAiServer([{ id: 'smart', owned_by: 'anthropic' }])
    const failing = (status) => (path, body, headers) => (body?.messages ? front(path, body, headers) : [status, ''])
    const providers = { it: { baseURL: `${model.url}/v1`, models: ['smart'] } }
    const { ask } = use({ providers })
    for (const status of [429, 503]) {
      model.front = failing(status) as never
      expect((await ask('it/smart')).code).toBe('TRANSPORT')
    }
    expect((await use({ providers, modelAllowlist: 'it/smart' }).ask('it/smart')).code).toBeUndefined()
    model.front = front
    expect([(await ask('it/smart')).code, model.asked.length]).toEqual(['MODEL_UNAVAILABLE', 1])
    // A server that has no list at all.
    for (const status of [404, 501]) {
      model.front = failing(status) as never
      expect((await use({ providers }).ask('it/smart')).code).toBeUndefined()
    }
  })

  it('has the doctor name each provider that does not work, and pass the one that does', async () => {
    const { use, model } = await bareOpenCode()
    const listed = [{ id: 'm', owned_by: 'vllm', max_model_len: 32_768 }]
    model.front = openAiServer(listed, { key: 'right-key', listsPublicly: true }).front
    const keyed = { baseURL: model.url, apiKey: 'right-key' }
    const { doctor, ask } = use({
      providers: {
        down: { baseURL: '127.0.0.1:9', models: ['m'] },
        other: { npm: '@ai-sdk/anthropic', baseURL: '127.0.0.1:9', models: ['m'] },
        refused: { ...keyed, apiKey: 'wrong-key' },
        lost: { ...keyed, baseURL: `${model.url}/v2` },
        absent: { ...keyed, models: ['gone'], whitelist: 'gone' },
        keyless: { baseURL: model.url, models: ['m'] },
        astray: { ...keyed, baseURL: `${model.url}/api/v1`, models: { m: { contextWindow: 32_768 } } },
        nowhere: {},
        extra: { ...keyed, colour: 'red' },
        fine: keyed,
      },
    })
    const report = await doctor()
    for (const line of [
      /✗ .* down: http:\/\/127\.0\.0\.1:9 cannot be reached/,
      /✗ .* other: .* cannot be reached/,
      /✗ .* refused: .* refused the key/,
      /✗ .* lost: .* lists no models \(HTTP 404\)/,
      /✗ .* absent: The server does not have "gone"/,
      /✗ .* keyless: .* refused the key/,
      /✗ .* astray: .*HTTP 404/,
      /✗ .* nowhere: .*Give it an address/,
      /✗ .* extra: opencode\.providers\.extra\.colour is not a setting/,
      /✓ .* fine: vLLM at http:.*; 1 of 1 models offered; smallest window 32,768/,
    ]) {
      expect(report).toMatch(line)
    }
    expect([model.asked, (await ask('down/new')).code]).toEqual([[], 'TRANSPORT'])
  })

  it('follows a key in DSH’s credential store when it changes', async () => {
    let value = 'first-key'
    const resolve = async (name) => (name === 'MY_KEY' ? { value } : undefined)
    const { use, model } = await bareOpenCode({ services: { credentials: { resolve } } })
    const { ask } = use({ providers: { it: { baseURL: `${model.url}/v1`, apiKey: '{env:MY_KEY}', models: ['m'] } } })
    await ask('it/m')
    value = 'second-key'
    await ask('it/m')
    expect(model.asked.map(({ authorization }) => authorization)).toEqual(['Bearer first-key', 'Bearer second-key'])
  })
})
