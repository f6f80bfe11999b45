import { describe, expect, it } from 'vitest'
import { text, tool } from '../support/chat.ts'
import { OPENCODE } from '../support/paths.ts'
import { AGENTS, TARGETS } from '../support/stage.ts'
import { enter, occurrences, until } from '../support/world.ts'

it('hands a session from one backend to the other mid-turn, and stops the first agent', async () => {
  const { chat, model, host, processes } = await enter('OpenCode')
  model.will({ calls: [['bash', {}]] })
  const onKiro = chat({ provider: 'kiro', model: 'auto' }).say('Go')
  onKiro.adapter = host.adapters.get('kiro')
  const [call] = (await onKiro.step()).calls
  await Object.assign(chat({ sessionId: onKiro.options.sessionId }), { messages: onKiro.messages })
    .result(call, 'the result')
    .step()
  expect(model.last).toMatchObject({ model: 'one', text: expect.stringContaining('the result') })
  await until(() => processes().length === 1)
  expect(processes()[0].args[0]).toBe(OPENCODE)
  expect((await host.command('', onKiro.options.sessionId)).text).toMatch(/^OpenCode CLI · local\/one\.\nContext/)
})

describe.each(AGENTS)('history and launch key on %s', (name) => {
  it('streams reasoning and text, and sends a warm session only what is new', async () => {
    const { chat, model } = await enter(name)
    model.will({ reasoning: 'Hmm.', text: ['你', '好'], gapMs: 30 })
    const session = chat().say('first')
    expect((await session.step()).blocks).toEqual([{ type: 'reasoning', text: 'Hmm.' }, text('你好')])
    await session.say('second').step()
    expect(model.last).toMatchObject({ prompts: 2, system: expect.stringContaining('You help.') })
    expect(model.last.news).not.toMatch(/first|你好/)
  })

  it('follows a compaction between a call and its result, a pruned result, an edit and another provider’s turn', async () => {
    const { chat, model } = await enter(name)
    model.will({ calls: [['bash', { n: 1 }]] })
    const session = chat().say('original question')
    const [call] = (await session.step()).calls
    const rewrite = (at, content) => (session.messages[at] = Object.freeze({ ...session.messages[at], content }))

    rewrite(0, [text('checkpoint')])
    await session.result(call, 'long output').step()
    expect(model.last.text).toMatch(/checkpoint[^]*\{"n":1\}[^]*long output/)
    expect(model.last.text).not.toContain('original question')

    rewrite(2, [{ ...session.messages[2].content[0], content: [text('pruned')] }])
    await session.say('next').step()
    expect(model.last.text).toContain('pruned')
    expect(model.last.text).not.toContain('long output')

    await session
      .say('ask another')
      .add('assistant', [text('from elsewhere')], { kind: 'model' })
      .say('back again')
      .step()
    expect(model.last.text).toMatch(/ask another[^]*from elsewhere[^]*back again/)
    expect(occurrences(model.last.text, 'checkpoint')).toBe(1)
    expect(session.ran).toHaveLength(1)
  })

  it('keeps a fork apart from its parent, and takes equal copies of the history as the same', async () => {
    const { chat, model } = await enter(name)
    const parent = chat().say('shared')
    await parent.step()
    const fork = Object.assign(chat(), { messages: [...parent.messages] })
    await fork.say('in the fork').step()
    expect(model.last.text).toMatch(/shared[^]*Done\.[^]*in the fork/)

    parent.messages = structuredClone(parent.messages)
    await parent.say('in the parent').step()
    expect(model.last.text).not.toContain('in the fork')
    expect(model.last.prompts).toBe(2)
  })

  it('applies a change of system prompt, model or tools to the very next output, mid-turn', async () => {
    const { chat, model, other, host } = await enter(name)
    model.otherwise = { calls: [['bash', {}]] }
    const session = chat().say('Go')
    let step = await session.step()
    const change = async (options) => {
      Object.assign(session.options, options)
      step = await session.result(step.calls[0], `result ${session.ran.length}`).step()
      expect(model.last.news).toContain(`result ${session.ran.length - 1}`)
      return model.last
    }
    expect((await change({ system: 'Plan mode.' })).system).toContain('Plan mode.')
    expect((await change({ model: other })).model).toBe(other.split('/').at(-1))
    expect((await change({ tools: [tool('bash'), tool('extra')] })).tools.map((each) => each.description)).toEqual([
      'Runs bash',
      'Runs extra',
    ])
    expect((await change({ tools: [tool('bash', { description: 'Anew' })] })).tools).toMatchObject([
      { description: 'Anew' },
    ])
    expect((await change({ reasoningEffort: 'high' })).effort).toBe('high')
    expect((await host.command('', session.options.sessionId)).text).toContain('Last replay: the effort changed')
    expect(model.asked).toHaveLength(6)
  })

  it('changes effort and model in place, but rebuilds to go back to the default effort', async () => {
    const { chat, model, other } = await enter(name)
    const session = chat({ reasoningEffort: 'low' })
    for (const options of [{}, { reasoningEffort: 'high' }, { model: other }, { reasoningEffort: undefined }]) {
      Object.assign(session.options, options)
      await session.say('Go').step()
    }
    expect(model.asked.map(({ effort, prompts }) => [effort, prompts])).toEqual([
      ['low', 1],
      ['high', 2],
      ['high', 3],
      [undefined, 1],
    ])
    expect(model.asked[2].model).toBe(other.split('/').at(-1))
  })

  it('runs a title beside the first step, with no tools, and leaves the warm session alone', async () => {
    const { chat, model } = await enter(name, { config: { [TARGETS[name].section]: { maxSessions: 1 } } })
    const session = chat().say('main question')
    const title = chat({
      sessionId: session.options.sessionId,
      purpose: 'session-title',
      system: 'Name it.',
      maxTokens: 64,
    })
    const [titled] = await Promise.all([title.say('side question').step(), session.step()])
    expect(titled.text).toBe('A title')
    await session.say('again').step()
    expect(model.last.prompts).toBe(2)
    expect(model.last.text).not.toContain('side question')
    expect(model.askedAside).toHaveLength(1)
  })

  it('keeps the tools of a one-shot request that is neither a title nor a compaction', async () => {
    const { chat, model } = await enter(name)
    model.will({ calls: [['bash', { n: 1 }]] })
    const session = chat({ sessionId: undefined }).say('Go')
    expect((await session.turn(() => 'the result')).kind).toBe('stop')
    expect(session.ran).toHaveLength(1)
    expect(model.last.text).toContain('the result')
  })
})

it('applies every change to the very next request on OpenCode, with the whole history as native messages', async () => {
  const { chat, model, other } = await enter('OpenCode')
  model.otherwise = { calls: [['bash', {}]] }
  const session = chat({ reasoningEffort: 'low' }).say('Go')
  const changes = [
    {},
    { system: 'Plan mode.' },
    { model: other },
    { tools: [tool('extra')] },
    { reasoningEffort: undefined },
  ]
  for (const options of changes) {
    Object.assign(session.options, options)
    session.result((await session.step()).calls[0], 'ok')
  }
  expect(
    model.asked.map(({ system, model: id, tools, effort, results }) => [
      system,
      id,
      tools.length,
      effort,
      results.length,
    ]),
  ).toEqual([
    ['You help.', 'one', 2, 'low', 0],
    ['Plan mode.', 'one', 2, 'low', 1],
    ['Plan mode.', 'two', 2, 'low', 2],
    ['Plan mode.', 'two', 1, 'low', 3],
    ['Plan mode.', 'two', 1, undefined, 4],
  ])
})

it('gives an agent no tools for a compaction, and refuses it the options that it cannot honour', async () => {
  const { chat, model } = await enter('Kiro V3')
  expect((await chat({ purpose: 'compaction', maxTokens: 64, temperature: 0 }).say('Sum up').step()).kind).toBe('stop')
  for (const option of [{ temperature: 0 }, { stop: ['x'] }]) {
    expect((await chat(option).say('Go').step()).code).toBe('UNSUPPORTED')
  }
  expect([model.asked.length, model.askedAside.length]).toEqual([0, 1])
})

it.each([{ sessionId: undefined }, { purpose: 'auto-review' }])(
  'answers DSH’s review of a tool call: %o',
  async (options) => {
    const { chat } = await enter('Kiro V3')
    expect(
      (
        await chat({ ...options, temperature: 0, tools: [] })
          .say('Is it safe?')
          .step()
      ).kind,
    ).toBe('stop')
  },
)
