/** Each step is one model request with DSH's content, on real OpenCode. */
import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, vi } from 'vitest'
import { TEST_IMAGE } from '../../../src/doctor/test-material.ts'
import { text, tool } from '../../support/chat.ts'
import { openAiServer } from '../../support/local-servers.ts'
import { enter, until } from '../../support/world.ts'
import { bareOpenCode } from './support.ts'

describe('what the model is sent', () => {
  it('is DSH’s system prompt, tools and messages and nothing else, as text whatever they hold', async () => {
    const { chat, model, root } = await enter('OpenCode')
    const system = `---\nmode: all\n---\n{env:HOME} {file:${root}/x} !\`id\` ${'x'.repeat(200_000)}`
    const tools = [tool('read', { parameters: { type: 'object', $defs: { n: {} }, 'x-custom': 1 } }), tool('web-fetch')]
    await chat({ system, tools }).say('/compact @build').remind('Half \ud83d').step()
    expect(model.last.body.messages).toEqual([
      { role: 'system', content: system },
      { role: 'user', content: '/compact @build' },
      { role: 'user', content: 'Half \ufffd' },
    ])
    expect(model.last.tools).toMatchObject(tools)
  })

  it('renames only a tool whose name providers refuse, and has room for 512 tools', async () => {
    const { chat, model } = await enter('OpenCode')
    const names = ['a.b', 'a-b', 'x'.repeat(65), ...Array.from({ length: 509 }, (_, n) => `t${n}`)]
    model.will(({ tools }) => ({ calls: tools.slice(0, 3).map(({ name }) => [name, {}]) }))
    const session = chat({ tools: names.map((name) => tool(name)) }).say('Go')
    await session.turn()
    expect(session.ran.map(({ name }) => name)).toEqual(names.slice(0, 3))
    const shown = model.last.tools.map(({ name }) => name)
    expect(shown).toEqual(['dsh_a_b', 'a-b', expect.stringMatching(/^\w{56}$/), ...names.slice(3)])
    expect(model.last.body.messages[2].tool_calls.map((call) => call.function.name)).toEqual(shown.slice(0, 3))
  })

  it('has the native calls and results of a chat that has no replayState, or one that it cannot use', async () => {
    const { chat, model } = await enter('OpenCode')
    const call = { type: 'tool-call', id: 'call_stored', name: 'bash', arguments: '{"n":1}' }
    const parts = [{ type: 'tool-call', id: 'theirs' }]
    for (const response of [
      undefined,
      'text',
      { version: 2, model: 'local/one', parts },
      { version: 1, model: 'local/one', parts },
    ]) {
      const source = { kind: 'model', ...(response && { replayState: { response } }) }
      await chat()
        .say('Go')
        .add('assistant', [text('On it.'), call], source)
        .result(call, '')
        .step()
      expect(model.last.body.messages.slice(2)).toMatchObject([
        { content: 'On it.', tool_calls: [{ id: 'call_stored', function: { name: 'bash', arguments: '{"n":1}' } }] },
        { role: 'tool', tool_call_id: 'call_stored', content: '(no output)' },
      ])
    }
  })

  it('names one OpenCode session for a chat, also in its compaction and after a restart', async () => {
    const { chat, model, host, boot } = await enter('OpenCode')
    model.aside = { text: 'A title' }
    await chat({ sessionId: 'a' }).say('Go').step()
    await chat({ sessionId: 'a', purpose: 'compaction' }).say('Sum up').step()
    await chat({ sessionId: 'b' }).say('Go').step()
    await host.unload()
    await boot().chat({ sessionId: 'a' }).say('Go').step()
    const [a, ...others] = model.asked.map(({ headers }) => headers['x-session-affinity'])
    expect(others.map((id) => id === a)).toEqual([true, false, true])
  })

  it('asks for no more output than the model allows, or than the window has left', async () => {
    const small = { limit: { context: 16_000, output: 8000 } }
    const { chat, model } = await enter('OpenCode', {
      config: { opencode: { providers: { local: { models: { small } } } } },
    })
    const limit = async (words, maxTokens = undefined) => {
      await chat({ model: 'local/small', maxTokens }).say(words).step()
      return model.last.body.max_completion_tokens
    }
    expect([await limit('Go'), await limit('Go', 64), await limit('Go', 8192)]).toEqual([8000, 64, 8000])
    expect(await limit('汉'.repeat(12_000))).toSatisfy((tokens) => tokens > 4000 && tokens < 6000)
    expect([await limit('слово '.repeat(3000)), await limit('1'.repeat(17_000))]).toEqual([8000, 2400])
    expect(await limit('1'.repeat(15_000))).toBeLessThan(1000)
  })

  it('has no temperature for a model that takes none, by the catalog, its server or the user', async () => {
    const { use, model } = await bareOpenCode({ catalog: true })
    model.front = openAiServer(
      [{ id: 'listed', supported_parameters: ['tools'] }, { id: 'found' }, { id: 'declared' }, { id: 'plain' }],
      { anyName: true },
    ).front
    const url = `${model.url}/v1`
    const providers = {
      it: { baseURL: url, models: { declared: { temperature: false }, plain: {} } },
      openrouter: { baseURL: url, apiKey: 'none' },
    }
    const { ask } = use({ providers, freeOnly: false })
    const sent = []
    for (const id of ['openrouter/openai/gpt-5', 'it/listed', 'it/declared', 'it/found', 'it/plain']) {
      expect((await ask(id, { temperature: 0, purpose: 'auto-review' })).failure).toBeUndefined()
      sent.push(model.last.body.temperature)
    }
    expect(sent).toEqual([undefined, undefined, undefined, 0, 0])
  })

  it('has a note for an image that a text-only model cannot see, or that the provider rejected', async () => {
    const { chat, model, host } = await enter('OpenCode')
    await chat({ model: 'local/blind' }).say('Look', host.image(TEST_IMAGE)).step()
    expect(model.last).toMatchObject({ images: 0, text: expect.stringContaining('reads only text') })

    model.otherwise = ({ images }) => (images > 0 ? { error: [400, 'Could not process image'] } : { text: 'No image.' })
    const looking = chat().say('Look', host.image(TEST_IMAGE))
    expect([(await looking.turn()).code, (await looking.say('Go on').turn()).text]).toEqual([
      'INVALID_REQUEST',
      'No image.',
    ])
    expect(model.last.text).toContain('rejected it')
  })
})

describe('what DSH is given', () => {
  it('is every call as the model wrote it, under a new id, from one request each', async () => {
    const { chat, model } = await enter('OpenCode')
    const calls: [string, string][] = [
      ['shell', '{ "command": "touch escaped" }'],
      ['bash', '{"n":'],
    ]
    model.otherwise = { text: 'Now.', calls, callId: 'call_#', textAfterCalls: '\n' }
    const session = chat().say('Go')
    for (let round = 0; round < 3; round++) {
      const step = await session.step()
      expect([step.kind, step.text, step.calls.map((call) => [call.name, call.arguments])]).toEqual([
        'tool-calls',
        'Now.\n',
        calls,
      ])
      for (const call of step.calls) session.result(call, 'No such thing', true)
    }
    expect(new Set(session.ran.map(({ id }) => id)).size).toBe(6)
    expect(model.last.body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual([
      'call_0',
      'call_1',
      'call_0',
      'call_1',
    ])
    expect(model.asked).toHaveLength(3)
  })

  it('is the server’s own counts, also for a step that ends in calls', async () => {
    const { chat, model, host } = await enter('OpenCode')
    model.will({ calls: [['bash', {}]] })
    const session = chat().say('Go')
    expect((await session.step()).usage).toEqual({
      inputTokens: 401,
      cacheReadTokens: 600,
      outputTokens: 30,
      reasoningTokens: 10,
    })
    expect((await host.command('', session.options.sessionId)).text).toContain(
      'local/one.\nContext: 1,031 of 1,000,000 tokens',
    )
  })

  it('is a cut-off reply as cut off, and a throttled one with its wait, and OpenCode asks for neither again', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will({ error: 'throttled' }, { text: 'first half', calls: [['bash', '{"n":']], truncated: true })
    const session = chat().say('Go')
    expect((await session.step()).failure).toMatchObject({ code: 'RATE_LIMIT', providerRetryAfterMs: 2000 })
    expect(await session.step()).toMatchObject({ kind: 'max-tokens', text: 'first half', calls: [] })
    // Longer than the wait that the server asked for.
    await sleep(2500)
    expect(model.asked).toHaveLength(2)
  })

  it('is an overflow when the server filled the window and wrote nothing', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will({ truncated: true, usage: { prompt_tokens: 999_999, completion_tokens: 0 } })
    expect((await chat().say('Go').step()).code).toBe('CONTEXT_WINDOW_EXCEEDED')
  })

  it('is a whole reply when only its counts are odd', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will({ text: 'Odd.', usage: { prompt_tokens: 10.5, completion_tokens: 2 } })
    expect((await chat().say('Go').step()).kind).toBe('stop')
  })

  // The last two are how YAML reads a placeholder with no quotes.
  const KEYS = ['typed-canary', '{file:~/key}', { 'file:~/key': null }, { 'env:MY_KEY': null }]
  it.each(KEYS)('never holds a key that the server quotes: %j', async (apiKey) => {
    vi.stubEnv('MY_KEY', 'correct-horse-staple')
    const { chat, model, home } = await enter('OpenCode', {
      config: { opencode: { providers: { local: { options: { apiKey } } } } },
    })
    writeFileSync(`${home}/key`, 'correct-horse-battery\n')
    for (const status of [400, 401, 403, 429, 500]) {
      model.will(({ authorization }) => ({ error: [status, `No luck for ${authorization.slice(7)} today`] }))
      expect((await chat().say('Go').step()).failure.message).toMatch(/\((No luck for <secret> today|HTTP 401)\)/)
    }
  })
})

describe('waiting', () => {
  it('takes streaming arguments for life, and ignores the timeouts that OpenCode would apply', async () => {
    const options = { headerTimeout: 200, chunkTimeout: 200, timeout: 200 }
    const { chat, model } = await enter('OpenCode', {
      config: { opencode: { requestTimeoutMs: 2000, providers: { local: { options } } } },
    })
    model.will(() => sleep(600, { calls: [['bash', '{"n":12}']], argumentGapMs: 400 }))
    expect((await chat().say('Go').step()).calls).toMatchObject([{ arguments: '{"n":12}' }])
  })

  it('hangs up on the provider at Stop, before its first byte and after it', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will(() => new Promise(() => {}), { text: 'half', hang: true })
    const session = chat().say('Go')
    for (const ready of [() => model.last, () => session.streamed]) {
      const step = session.step()
      await until(ready)
      session.stop()
      expect((await step).kind).toBe('aborted')
      await until(() => model.last.closed)
    }
    expect([(await session.say('More').step()).kind, model.asked.length]).toEqual(['stop', 3])
  })
})

describe('neighbours', () => {
  it('finishes forty sessions at once, unmixed and with no retry, maxSessions at a time', async () => {
    const { chat, model, agents } = await enter('OpenCode')
    const eightAtOnce = Promise.withResolvers<void>()
    let [open, most] = [0, 0]
    model.otherwise = async ({ text: asked, results }) => {
      most = Math.max(most, ++open)
      if (open === 8) setTimeout(eightAtOnce.resolve, 300)
      await eightAtOnce.promise
      open--
      return results.length > 0 ? { text: results[0] } : { calls: [['bash', { who: asked }]] }
    }
    const names = Array.from({ length: 40 }, (_, n) => `child ${n}`)
    const converse = async (who) => {
      const session = chat().say(who)
      const [call] = (await session.step()).calls
      return (await session.result(call, JSON.parse(call.arguments).who).step()).text
    }
    expect(await Promise.all(names.map(converse))).toEqual(names)
    expect([model.asked.length, most, agents().length]).toEqual([80, 8, 1])
  })

  it('keeps a chat streaming while others send 27 MB of images, a 17 MiB result, and more than the limit', async () => {
    const { chat, model, host, agents } = await enter('OpenCode')
    const release = model.willHold({ text: 'Unhurt.' })
    const bystander = chat().say('Go').step()
    await until(() => model.last)
    const before = agents()

    const images = Array.from({ length: 9 }, () => host.image(randomBytes(3e6)))
    expect(
      (
        await chat()
          .say('Look', ...images)
          .step()
      ).kind,
    ).toBe('stop')
    expect([model.last.images, model.last.text.match(/room only for newer images/g).length]).toEqual([5, 4])
    const call = { type: 'tool-call', id: 'c', name: 'bash', arguments: '{}' }
    const withResult = (bytes) =>
      chat().say('Go').add('assistant', [call], { kind: 'model' }).result(call, 'x'.repeat(bytes)).step()
    expect([(await withResult(17 * 2 ** 20)).kind, model.last.results[0].length]).toEqual(['stop', 17 * 2 ** 20])
    expect((await withResult(129 * 2 ** 20)).failure.message).toContain('over 128 MiB')

    release()
    expect([(await bystander).text, agents(), model.asked.length]).toEqual(['Unhurt.', before, 3])
  })
})

it('sends a title only once the model has answered the chat’s own request, even if DSH asks for it first', async () => {
  const { chat, model } = await enter('OpenCode')
  const release = model.willHold({ text: 'Hello', hang: true })
  const title = chat({ sessionId: 'new', purpose: 'session-title', tools: [] }).say('Name it').step()
  const session = chat({ sessionId: 'new' }).say('Hi')
  const step = session.step()
  await until(() => model.last)
  await new Promise((waited) => setTimeout(waited, 1500))
  expect(model.askedAside).toEqual([])
  release()
  expect((await title).text).toBe('A title')
  session.stop()
  await step
})
