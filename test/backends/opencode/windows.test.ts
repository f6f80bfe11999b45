import { describe, expect, it } from 'vitest'
import { tool } from '../../support/chat.ts'
import { llamaCpp, lmStudio, ollama, openAiServer, vllm } from '../../support/local-servers.ts'
import { DSH_SIZED, bareOpenCode } from './support.ts'

describe('a window that is too small for DSH', () => {
  it('is refused on every server, by a step and by the doctor, with the way to raise it', async () => {
    const { use, model } = await bareOpenCode()
    const { ask, doctor } = use({ providers: { it: model.url } })
    for (const [server, id, fix] of [
      [ollama({ 'a:8b': {} }), 'a:8b', /4,096 tokens.*OLLAMA_CONTEXT_LENGTH/],
      [ollama({ 'b:1b': { numCtx: 32_768, largest: 8192 } }), 'b:1b', /takes 8,192 tokens at most/],
      [lmStudio({ c: { window: 4096 } }), 'c', /4,096 tokens.*Context Length/],
      [lmStudio({ d: { window: 4096 } }, 'v0'), 'd', /4,096 tokens.*Context Length/],
      [vllm('e', 8192), 'e', /8,192 tokens.*--max-model-len/],
      [llamaCpp('f', 4096), 'f', /4,096 tokens.*--ctx-size/],
    ] as const) {
      model.front = server.front
      expect((await ask(`it/${id}`, DSH_SIZED)).failure).toMatchObject({
        code: 'INVALID_CONFIG',
        message: expect.stringMatching(fix),
      })
      expect(await doctor()).toMatch(new RegExp(`✗ opencode provider it: .*${fix.source}`))
    }
    expect(model.asked).toEqual([])
  })

  it('is found by the doctor before any model has run, and a raised one works at once', async () => {
    const { use, model } = await bareOpenCode()
    const server = ollama({ 'a:8b': {}, 'b:8b': {}, 'tuned:latest': { numCtx: 16_384 } })
    model.front = server.front
    const { ask, doctor, windows } = use({ providers: { ollama: { options: { baseURL: `${model.url}/v1` } } } })
    expect(await doctor()).toMatch(/^Passed, with a warning[^]*2 models cannot be used/)
    expect([server.loaded.size, await windows()]).toEqual([
      1,
      { 'ollama/a:8b': 4096, 'ollama/b:8b': 4096, 'ollama/tuned:latest': 16_384 },
    ])
    server.defaultWindow = 32_768
    server.loaded.clear()
    expect([(await ask('ollama/a:8b', DSH_SIZED)).failure, (await ask('ollama/tuned', DSH_SIZED)).failure]).toEqual([
      undefined,
      undefined,
    ])
  })
})

it('takes the smaller of the declared window and the server’s, and assumes a small one where neither is known', async () => {
  const { use, model } = await bareOpenCode()
  model.front = openAiServer([
    { id: 'more', context_length: 50_000 },
    { id: 'less', context_length: 50_000 },
    { id: 'bare' },
  ]).front
  const models = { more: { contextWindow: '200k' }, less: { limits: { context: '20000' } }, bare: null }
  const { windows, doctor } = use({ providers: { it: { url: model.url, models } } })
  expect(await windows()).toEqual({ 'it/more': 50_000, 'it/less': 20_000, 'it/bare': 32_768 })
  expect(await doctor()).toMatch(/! opencode provider it: .*does not say what window "it\/bare" has/)
})

it('fails a step whose prompt the server cut, or would cut', async () => {
  const { use, model } = await bareOpenCode()
  model.front = ollama({ m: { numCtx: 16_384 } }).front
  const { chat } = use({ providers: { ollama: model.url } })
  const failure = (words) => ({ code: 'CONTEXT_WINDOW_EXCEEDED', message: expect.stringContaining(words) })
  const longWords = (count) => 'internationalisation '.repeat(count)

  expect((await chat({ model: 'ollama/m' }).say('a '.repeat(17_000)).step()).failure).toMatchObject(
    failure('would cut it'),
  )
  expect(model.asked).toEqual([])
  expect((await chat({ model: 'ollama/m' }).say(longWords(4000)).step()).failure).toMatchObject(
    failure('cut the prompt to 16,384'),
  )

  // The server drops the first message, and its count is then far below the window.
  const session = chat({ model: 'ollama/m' })
  for (const count of [2000, 500]) expect((await session.say(longWords(count)).step()).failure).toBeUndefined()
  expect((await session.say(longWords(1000)).step()).failure).toMatchObject(failure('did not see all of it'))
  // As after a compaction.
  session.messages.splice(0, 2)
  expect((await session.step()).failure).toBeUndefined()
})

it('believes a server that counts only what it had not cached, unless the count is that of a window', async () => {
  const { use, model } = await bareOpenCode()
  model.front = openAiServer([{ id: 'm' }]).front
  const { ask } = use({ providers: { it: model.url } })
  model.will(...[12, 4096].map((prompt_tokens) => ({ text: 'Hi.', usage: { prompt_tokens, completion_tokens: 1 } })))
  expect([(await ask('it/m', DSH_SIZED)).code, (await ask('it/m', DSH_SIZED)).code]).toEqual([
    undefined,
    'CONTEXT_WINDOW_EXCEEDED',
  ])
})

it('warns, on DSH 0.1.7 and later, of a window in which that never compacts', async () => {
  const { use, model } = await bareOpenCode({ services: { settings: {} } })
  model.front = openAiServer([
    { id: 'small', context_length: 65_536 },
    { id: 'large', context_length: 131_072 },
  ]).front
  const report = await use({ providers: { it: model.url } }).doctor()
  expect(report).toMatch(
    /! opencode compaction: [^]*modelPolicies:\n.*provider: opencode-cli, model: "it\/small", headroomTokens: 4096/,
  )
  expect(report).not.toContain('it/large')
})

it('does not take a template that leaves the tools out after a result for a cut', async () => {
  const { use, model } = await bareOpenCode()
  model.front = ollama({ m: { numCtx: 65_536, toolsOnlyAfterUser: true } }).front
  model.will({ calls: [['bash', {}]] }, { calls: [['bash', {}]] })
  const tools = [tool('bash', { description: 'Runs a command. '.repeat(1000) })]
  const session = use({ providers: { ollama: model.url } }).chat({ model: 'ollama/m', tools })
  expect([(await session.say('Go').turn()).text, (await session.say('More').turn()).text]).toEqual(['Done.', 'Done.'])
})

it('finds Ollama’s default though another client has loaded a model with more', async () => {
  const { use, model } = await bareOpenCode()
  const server = ollama({ a: {}, b: {} })
  server.loaded.set('a', 32_768)
  model.front = server.front
  expect(await use({ providers: { ollama: model.url } }).doctor()).toMatch(/✗ opencode provider ollama: .*4,096 tokens/)
})

it('applies one declared limit without replacing the catalog’s other', async () => {
  const { use, model } = await bareOpenCode({ catalog: true })
  const entry = { apiKey: 'none', url: `${model.url}/v1` }
  const windowOf = async (more) =>
    (await use({ providers: { zai: { ...entry, ...more } } }).windows())['zai/glm-4.5-flash']
  expect([
    await windowOf({ models: { 'glm-4.5-flash': { maxTokens: 4000 } } }),
    await windowOf({ contextWindow: 40_000 }),
  ]).toEqual([131_072, 40_000])
})
