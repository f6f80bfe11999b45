import { describe, expect, it } from 'vitest'
import { tool } from '../../support/chat.ts'
import { csv, llamaCpp, lmStudio, ollama, openAiServer, vllm } from '../../support/local-servers.ts'
import { DSH_SIZED, bareOpenCode } from './support.ts'

/** About so many tokens, by our estimate and by the stand-ins' count. */
const words = (tokens) => 'the '.repeat(tokens)

describe('a window that is too small for DSH', () => {
  it('fails a step on every server, and then the doctor, with the ways to make room', async () => {
    const { use, model } = await bareOpenCode()
    const { ask, doctor } = use({ providers: { it: model.url } })
    for (const [server, id, fix] of [
      [ollama({ 'a:8b': {} }), 'a:8b', /4,096 tokens.*OLLAMA_CONTEXT_LENGTH=32768.*"minimal"/],
      [ollama({ 'b:1b': { numCtx: 32_768, largest: 8192 } }), 'b:1b', /takes 8,192 tokens at most.*"minimal"/],
      [lmStudio({ c: { window: 4096 } }), 'c', /4,096 tokens.*Context Length/],
      [lmStudio({ d: { window: 4096 } }, 'v0'), 'd', /4,096 tokens.*Context Length/],
      [vllm('e', 8192), 'e', /8,192 tokens.*--max-model-len/],
      [llamaCpp('f', 4096), 'f', /4,096 tokens.*--ctx-size/],
    ] as const) {
      model.front = server.front
      if (id === 'f') model.will({ error: [400, 'request (9000 tokens) exceeds the available context size'] })
      expect((await ask(`it/${id}`, DSH_SIZED)).failure).toMatchObject({
        code: 'INVALID_CONFIG',
        message: expect.stringMatching(fix),
      })
      expect(await doctor()).toMatch(new RegExp(`✗ opencode provider it: .*${fix.source}`))
    }
    expect(model.asked.map((asked) => asked.model)).toEqual(['f'])
  })

  it('is a warning until DSH has sent a prompt, and nothing once that prompt fits', async () => {
    const { use, model } = await bareOpenCode()
    model.front = ollama({ m: { numCtx: 8192 } }).front
    const { ask, doctor } = use({ providers: { ollama: model.url } })
    expect(await doctor()).toMatch(/^Passed, with a warning[^]*8,192 tokens.*about 9,000 tokens.*"minimal"/)
    expect((await ask('ollama/m', { system: words(1100) })).failure).toBeUndefined()
    await ask('ollama/m', { ...DSH_SIZED, purpose: 'auto-review' })
    expect(await use({ providers: { ollama: model.url } }).doctor()).toMatch(/^All checks passed/)
  })

  it('is found by the doctor before any model has run, and a raised one works at once', async () => {
    const { use, model } = await bareOpenCode()
    const server = ollama({ 'a:8b': {}, 'b:8b': {}, 'tuned:latest': { numCtx: 16_384 } })
    model.front = server.front
    const { ask, doctor, windows } = use({ providers: { ollama: { options: { baseURL: `${model.url}/v1` } } } })
    expect(await doctor()).toMatch(/^Passed, with a warning[^]*2 models may not work/)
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

  it('is never to be raised to less than it is', async () => {
    const { use, model } = await bareOpenCode()
    const { chat } = use({ providers: { it: model.url } })
    model.front = ollama({ a: { numCtx: 65_536 }, b: { numCtx: 65_536, largest: 100_000 } }).front
    const advice = async (id) => (await chat({ model: id }).say(words(70_000)).step()).failure.message
    expect([await advice('it/a'), await advice('it/b')].join()).toMatch(/LENGTH=131072.*LENGTH=100000/)
  })
})

it('reads the windows of llama.cpp’s router and of LiteLLM', async () => {
  const { use, model } = await bareOpenCode()
  const routed = (id, args, more = {}) => ({ id, owned_by: 'llamacpp', status: { args: args.split(' ') }, ...more })
  model.front = openAiServer([
    routed('plain', '--ctx-size 60000', { architecture: { input_modalities: ['text', 'image'] } }),
    routed('slots', '--ctx-size 60000 --parallel 2'),
    routed('unified', '--ctx-size 60000 --kv-unified --parallel 2'),
    routed('loaded', '--ctx-size 60000', { meta: { n_ctx: 20_000 } }),
    routed('native', '--ctx-size 0'),
    { id: 'lite', max_input_tokens: 50_000, max_output_tokens: 4000 },
  ]).front
  const { windows, ask, host } = use({ providers: { it: model.url } })
  expect(Object.values(await windows())).toEqual([60_000, 30_000, 60_000, 20_000, 32_768, 50_000])
  await ask('it/lite')
  expect(model.last.body.max_completion_tokens).toBe(4000)
  const { inputModalities } = await host.adapters.get('opencode-cli').resolveModel('opencode-cli', 'it/plain')
  expect(inputModalities).toContain('image')
})

it('takes the smaller of the declared window and the server’s, and assumes a small one where neither is known', async () => {
  const { use, model } = await bareOpenCode()
  model.front = openAiServer([
    { id: 'more', context_length: 50_000 },
    { id: 'less', context_length: 50_000 },
    { id: 'bare' },
  ]).front
  const models = { more: { contextWindow: '200k' }, less: { limit: { context: '20000' } }, bare: null }
  const { windows, doctor } = use({ providers: { it: { baseURL: model.url, models } } })
  expect(await windows()).toEqual({ 'it/more': 50_000, 'it/less': 20_000, 'it/bare': 32_768 })
  expect(await doctor()).toMatch(/! opencode provider it: .*does not say what window "it\/bare" has/)
})

describe('a server that truncates', () => {
  async function onOllama(m = {}, defaultWindow = 16_384) {
    const { use, model } = await bareOpenCode()
    const server = ollama({ m }, defaultWindow)
    model.front = server.front
    const { chat, host } = use({ providers: { ollama: model.url } })
    return { server, model, host, chat: (more = {}) => chat({ model: 'ollama/m', ...more }) }
  }
  const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'

  it('is not sent a prompt that it would truncate, however few characters that has', async () => {
    const { chat, model, server } = await onOllama()
    model.otherwise = { calls: [['read', {}]] }
    const session = chat().say(`The task. ${words(600)}`)
    const last = await session.turn(() => csv(100))
    expect([last.code, server.truncations, model.asked.length]).toEqual([OVERFLOW, 0, 6])
    expect(model.last.usage.prompt_tokens).toBeGreaterThan(0.75 * 16_384)

    // As after DSH has pruned the results.
    session.messages = session.messages.map((message, at) =>
      at === 2 ? chat().result(session.ran[0], '').messages[0] : message,
    )
    model.will({ text: 'Done.' })
    expect([(await session.step()).text, server.truncations]).toEqual(['Done.', 0])
  })

  it('is sent a summary that only just fits, without its tools, and no low count fails that', async () => {
    const { chat, model } = await onOllama()
    const tools = [tool('bash', { description: words(3000) })]
    const summary = (tokens) => chat({ tools, purpose: 'compaction' }).say(words(tokens)).step()
    model.aside = { text: 'The summary.', usage: { prompt_tokens: 8194, completion_tokens: 3 } }
    expect([(await summary(5000)).text, (await summary(15_000)).text]).toEqual(['Done.', 'The summary.'])
    expect([(await summary(17_000)).code, model.askedAside.length]).toEqual([OVERFLOW, 1])
  })

  it.each([
    ['fills the window', 2000, 16_384, OVERFLOW],
    ['is half of the window, for a prompt that was near it', 12_000, 8194, OVERFLOW],
    ['is half of the window, for a prompt of that size', 8000, 8194, undefined],
    ['is low, far from the window', 9000, 4500, undefined],
    ['is of the uncached tokens, near the window', 12_000, 17, undefined],
    ['is that of a compact tokenizer, near the window', 12_500, 5000, undefined],
    ['is missing', 12_000, 0, undefined],
  ])('when its count %s', async (_, tokens, count, code) => {
    const { chat } = await onOllama({ counts: () => count })
    expect((await chat().say(words(tokens)).step()).code).toBe(code)
  })

  it('is sent a prompt that our estimate alone would refuse, once it has counted the most of it', async () => {
    const { chat } = await onOllama({ counts: (whole) => Math.round(whole * 0.4) })
    const session = chat()
    for (let turn = 0; turn < 6; turn++) {
      expect((await session.say(words(4000)).step()).failure).toBeUndefined()
      // As after a restart of DSH.
      session.messages = JSON.parse(JSON.stringify(session.messages))
    }
  })

  it('is still guarded when it counts only what it had not cached', async () => {
    const { chat } = await onOllama({ counts: (whole) => (whole < 5000 ? whole : 17) })
    const [session, codes] = [chat(), []]
    for (let turn = 0; turn < 4; turn++) codes.push((await session.say(words(4200)).step()).code)
    expect(codes).toEqual([undefined, undefined, undefined, OVERFLOW])
  })

  it('is asked for its window again before a prompt is refused', async () => {
    const { chat, server, host } = await onOllama()
    const session = chat().say('Go')
    await session.step()
    // The doctor has OpenCode list its models again, which must not turn the window of that step into a choice.
    await host.command('doctor opencode')
    server.defaultWindow = 131_072
    server.loaded.clear()
    expect([(await session.say(words(20_000)).step()).failure, server.truncations]).toEqual([undefined, 0])
  })

  it.each([4096, 131_072])('loads a model again that another client has loaded with %i', async (window) => {
    const { chat, server, host } = await onOllama()
    server.loaded.set('m', window)
    const { context } = await host.adapters.get('opencode-cli').resolveModel('opencode-cli', 'ollama/m')
    expect(context.contextWindow).toBeGreaterThanOrEqual(16_384)
    const codes = [(await chat().say(words(20_000)).step()).code, (await chat(DSH_SIZED).say('Go').step()).code]
    expect([codes, server.truncations]).toEqual([[OVERFLOW, undefined], 0])
  })
})

it('asks vLLM for no more output than fits, and leaves the limit out where it may not', async () => {
  const { use, model } = await bareOpenCode()
  model.front = vllm('m', 32_768).front
  const { chat } = use({ providers: { it: { baseURL: model.url, models: ['m'] } } })
  const limit = async (text, more = {}) => {
    expect(
      (
        await chat({ model: 'it/m', ...DSH_SIZED, ...more })
          .say(text)
          .step()
      ).failure,
    ).toBeUndefined()
    return model.last.body.max_completion_tokens
  }
  const asked = { maxTokens: 8192 }
  expect([await limit(csv(85)), await limit(csv(85), asked), await limit(csv(700), asked)]).toEqual([
    undefined,
    8192,
    undefined,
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
  expect(await use({ providers: { ollama: model.url } }).doctor()).toMatch(/! opencode provider ollama: .*4,096 tokens/)
})

it('applies one declared limit without replacing the catalog’s other', async () => {
  const { use, model } = await bareOpenCode({ catalog: true })
  const entry = { apiKey: 'none', baseURL: `${model.url}/v1` }
  const windowOf = async (more) =>
    (await use({ providers: { zai: { ...entry, ...more } } }).windows())['zai/glm-4.5-flash']
  expect([
    await windowOf({ models: { 'glm-4.5-flash': { limit: { output: 4000 } } } }),
    await windowOf({ contextWindow: 40_000 }),
  ]).toEqual([131_072, 40_000])
})
