import { setImmediate } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { TEST_IMAGE } from '../../src/doctor/test-material.ts'
import { text, tool } from '../support/chat.ts'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import { ENGINES } from '../support/stage.ts'
import { enter, occurrences, until, untilRecorded, untilState } from '../support/world.ts'

const batch = (size) => ({ calls: Array.from({ length: size }, (_, n): [string, object] => ['bash', { n }]) })
const echo = (call) => `got ${JSON.parse(call.arguments).n}`

describe.each(ENGINES)('turns on %s', (name) => {
  it.each<Switches>([
    { sequential: true },
    { bareCalls: true },
    { announce: 'late' },
    { announce: 'never' },
    { staggerMs: 250 },
    { askPermission: 'named' },
    { askPermission: 'bare' },
    { commandsFirst: true },
    { listsDefaultsFirst: true },
    { modeSwitch: 'confirmed first' },
    { modeSwitch: 'unconfirmed' },
    { lateModelOption: true },
    { mcp: 'late' },
    { mcpProtocol: '2025-03-26' },
    { mcpProtocol: '2099-01-01' },
    { launcher: true },
    { noisy: true },
    { defersTools: true, discovers: true, toolList: 'read' },
  ])('runs five calls once each with %o', async (switches) => {
    const { chat, model, kiro } = await enter(name, { switches, config: { settleMs: 100 } })
    model.will(batch(5), { text: ['完', '成'] })
    const session = chat().say('Go')
    expect((await session.turn(echo)).text).toBe('完成')
    expect(model.last.results).toEqual(['got 0', 'got 1', 'got 2', 'got 3', 'got 4'])
    expect([session.ran.length, model.asked.length]).toEqual([5, 2])
    expect(kiro.journal('permission').map(({ choice }) => choice)).toEqual(
      Array(switches.askPermission ? 5 : 0).fill('allow_once'),
    )
  })

  it.each(['close', 'notify', 'leave'] as const)(
    'runs a tool once when the agent repeats it after its deadline (drop: %s)',
    async (drop) => {
      const { chat, model, kiro, host } = await enter(name, { switches: { deadlineMs: 500, drop } })
      model.otherwise = (asked) => (asked.text.includes('approved') ? { text: 'Thanks.' } : batch(1))
      const session = chat().say('Go')
      expect((await session.turn(() => untilState(host, session, /idle/).then(() => 'approved'))).text).toBe('Thanks.')
      expect(session.ran).toHaveLength(1)
      expect(kiro.journal('session')).toHaveLength(1)
    },
  )

  it.each(['close', 'notify'] as const)(
    'delivers a result again when the deadline falls just as it is written (drop: %s)',
    async (drop) => {
      const { chat, model } = await enter(name, { switches: { losesFirstResult: true, drop } })
      model.otherwise = (asked) => (asked.text.includes('got 0') ? { text: 'Thanks.' } : batch(1))
      const session = chat().say('Go')
      expect((await session.turn(echo)).text).toBe('Thanks.')
      expect(session.ran).toHaveLength(1)
    },
  )

  it('loses no result when a batch is split and its late call expires', async () => {
    const { chat, model, host } = await enter(name, {
      switches: { sequential: true },
      config: { settleMs: 20, parkTimeoutMs: 1000 },
    })
    model.will(batch(2))
    const session = chat().say('Go')
    await session.turn(async (call) => {
      if (call.arguments.includes('1')) await untilRecorded(host, session, 'call.expired')
      return echo(call)
    })
    expect(model.last.text).toMatch(/got 0[^]*got 1/)
  })

  it('never offers a call that was held at Stop', async () => {
    const { chat, model, kiro, host } = await enter(name, {
      switches: { secondCallWaits: true },
      config: { settleMs: 20 },
    })
    model.will(batch(2))
    const session = chat().say('Go')
    const { calls } = await session.step()
    kiro.set({ secondCallWaits: false })
    await untilRecorded(host, session, 'bridge.called', 2)
    session.stop()
    await until(() => kiro.journal('cancel').length > 0)
    expect((await session.result(calls[0], 'aborted', true).say('Next').turn()).kind).toBe('stop')
    expect(session.ran).toHaveLength(1)
  })

  it('does not set off a model call by releasing a call before its cancel has had effect', async () => {
    const { chat, model, host } = await enter(name, { switches: { cancelMs: 50 }, config: { parkTimeoutMs: 100 } })
    model.will(batch(1))
    const session = chat().say('Go')
    await session.turn(() => untilState(host, session, /idle/).then(() => 'late result'))
    expect(model.asked.map(({ prompts }) => prompts)).toEqual([1, 2])
  })

  it('rebuilds when a cancel is never acknowledged', async () => {
    const { chat, model, kiro } = await enter(name, {
      switches: { hangOnCancel: true },
      config: { parkTimeoutMs: 100 },
    })
    model.will(batch(1))
    const afterCancel = () => until(() => kiro.journal('cancel').length > 0).then(() => 'late result')
    expect((await chat().say('Go').turn(afterCancel)).text).toBe('Done.')
    expect(model.last).toMatchObject({ prompts: 1, text: expect.stringContaining('late result') })
  })

  it('keeps a chunk that trails the response out of the next turn', async () => {
    const { chat, kiro, model, agents } = await enter(name, { switches: { lateChunk: true } })
    const session = chat()
    await session.say('one').step()
    process.kill(agents()[0].pid, 'SIGUSR2')
    await until(() => kiro.journal('late chunk').length > 0)
    await setImmediate() // By now the pipe has been read.
    expect((await session.say('two').turn()).text).toBe('Done.')
    expect([model.last.prompts, model.last.text.includes('LATE')]).toEqual([1, false])
  })

  it.each([
    ['refused', 'REFUSED'],
    ['unavailable', 'SERVER'],
  ])('does not pass off a fallback model’s words (%s)', async (fallback, code) => {
    const { chat, model } = await enter(name)
    model.will({ text: 'from another model', kiro: { fallback } })
    expect(await chat().say('Go').step()).toMatchObject({
      code,
      text: '',
      failure: { message: expect.stringContaining('switched to auto') },
    })
  })

  it('reports a refusal as final', async () => {
    const { chat, model } = await enter(name)
    model.will({ text: 'No.', kiro: { refuse: true } })
    expect((await chat().say('Go').step()).code).toBe('REFUSED')
  })

  it('keeps only the first answer when Kiro compacts after it, and reports the window as full', async () => {
    const { chat, model } = await enter(name)
    model.will({ text: 'Hm.', kiro: { compact: 'now', percent: 30 } })
    const session = chat()
    expect(await session.say('one').step()).toMatchObject({
      kind: 'stop',
      text: 'Hm.',
      usage: { inputTokens: 1_000_000 },
    })
    expect((await session.say('two').step()).usage.inputTokens).toBeLessThan(10_000)
    expect(model.last).toMatchObject({ prompts: 1, text: expect.stringMatching(/one[^]*Hm\.[^]*two/) })
  })

  it('passes on no answer that Kiro gives from a summary of its own', async () => {
    const { chat, model } = await enter(name)
    model.will({ text: 'From the summary.', kiro: { compact: 'first' } })
    expect(await chat().say('one').step()).toMatchObject({ code: 'CONTEXT_WINDOW_EXCEEDED', text: '' })
  })

  it('passes on no text of another session, and stops at a tool of one', async () => {
    const { chat, model } = await enter(name)
    const text = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Not ours.' } }
    model.will(
      { text: 'Ours.', kiro: { elsewhere: text } },
      { hang: true, kiro: { elsewhere: { sessionUpdate: 'tool_call' } } },
    )
    const session = chat()
    expect([(await session.say('one').step()).text, (await session.say('two').step()).code]).toEqual([
      'Ours.',
      'ISOLATION_FAILED',
    ])
  })

  it.each([undefined, 'compaction'])(
    'sends a long history whole, to a Kiro that cuts a prompt (purpose: %s)',
    async (purpose) => {
      const { chat, model } = await enter(name, { switches: { cutsPrompts: true } })
      model.part = { reasoning: 'Unseen.', text: 'OK' }
      const session = chat({ purpose })
      const lines = Array.from({ length: 90 }, (_, n) => `line-${n}; ${'文'.repeat(3400)}`)
      for (const line of lines) session.say(line).add('assistant', [text('Noted.')], { kind: 'model' })
      const { blocks } = await session.say('the question').step()
      const asked = purpose ? model.askedAside : model.asked
      expect([blocks, asked.length]).toEqual([[text(purpose ? 'A title' : 'Done.')], 3])
      expect([...lines, 'the question'].filter((line) => occurrences(asked.at(-1).joined, line) !== 1)).toEqual([])
    },
  )

  it.each([
    ['a Stop in mid-reply', { text: 'half', hang: true }],
    ['a failed step', { text: 'half', error: 'server' }],
  ])('starts the next agent straight after %s, and prompts it only for the next step', async (_, reply) => {
    const { chat, model, kiro, host, agents } = await enter(name)
    model.will(reply)
    const session = chat().say('one')
    const step = session.step()
    await until(() => session.streamed)
    if ('hang' in reply) session.stop()
    await step
    await until(() => kiro.journal('session').length === 2)
    await untilState(host, session, /idle/)
    expect(kiro.journal('prompt')).toHaveLength(1)
    expect((await session.say('two').step()).kind).toBe('stop')
    expect([kiro.journal('session').length, model.last.prompts, agents().length]).toEqual([2, 1, 1])
  })

  it('has DSH compact, once, when Kiro compacts after the reply', async () => {
    const { chat, model, host } = await enter(name)
    model.will({ text: 'Hm.', kiro: { compact: 'after' } })
    const session = chat()
    await session.say('one').step()
    await untilRecorded(host, session, 'agent.compacted')
    expect([(await session.say('two').step()).code, (await session.step()).kind]).toEqual([
      'CONTEXT_WINDOW_EXCEEDED',
      'stop',
    ])
  })

  it('takes context use from the percentage that follows model output, and sums the credits', async () => {
    const { chat, model, host } = await enter(name)
    model.will({ ...batch(1), kiro: { percent: 1.23456 } }, { text: 'Done.', kiro: { percent: 2 } })
    const session = chat().say('Go')
    const { usage, calls } = await session.step()
    expect(usage.inputTokens + usage.outputTokens).toBe(12_346)
    await session.result(calls[0], 'ok').step()
    expect((await host.command('', session.options.sessionId)).text).toContain(
      'Context: 20,000 of 1,000,000 tokens (2%).\nCost: 0.135 credits last turn',
    )
    model.will({ text: 'Done.', kiro: { percent: 3 } })
    await session.say('More').step()
    expect((await host.command('', session.options.sessionId)).text).toContain(
      '0.125 credits last turn, 0.259 credits in this chat',
    )
  })

  it('says that Kiro rejected an image, and then goes on without it', async () => {
    const { chat, model, host, kiro, other } = await enter(name, { switches: { rejectsImages: true } })
    const session = chat().say('Look', host.image(TEST_IMAGE))
    expect((await session.turn()).failure.message).toMatch(/rejected an image.*go on without/)
    expect((await session.say('More').step()).kind).toBe('stop')
    expect((await host.command('', session.options.sessionId)).text).toContain('Images left out: 1')
    expect(model.last.text).toContain('the model service rejected it')

    const summary = Object.assign(chat({ ...session.options, purpose: 'compaction' }), {
      messages: [...session.messages],
    })
    expect((await summary.say('Sum up').step()).kind).toBe('stop')
    kiro.set({ rejectsImages: false })
    Object.assign(session.options, { model: other, system: `You are ${other}.` })
    await session.say('And you?').step()
    expect(model.last.images).toBe(1)
  })

  it('names the tool whose schema Kiro may have rejected', async () => {
    const { chat } = await enter(name, { switches: { rejectsRef: true } })
    const tools = [tool('plain'), tool('tree', { parameters: { properties: { child: { $ref: '#' } } } })]
    expect((await chat({ tools }).say('Go').step()).failure).toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringMatching(/without "tree"\.$/),
    })
  })

  it.each([false, true])('maps the remaining errors (other names: %s)', async (otherErrorNames) => {
    const { chat, model } = await enter(name, { switches: { otherErrorNames } })
    const session = chat().say('Go')
    for (const [error, code] of Object.entries({
      quota: 'QUOTA',
      model: 'MODEL_UNAVAILABLE',
      busy: 'RATE_LIMIT',
      stalled: 'TIMEOUT',
      signIn: 'LOGIN_REQUIRED',
      suspended: 'ACCOUNT_UNAVAILABLE',
      tooLarge: 'CONTEXT_WINDOW_EXCEEDED',
      inProgress: name === 'Kiro V2' ? 'SERVER' : 'INVALID_REQUEST',
    })) {
      model.will({ error })
      expect([error, (await session.step()).code]).toEqual([error, code])
    }
  })

  it('stops an agent whose line never ends', async () => {
    const { chat, model } = await enter(name)
    model.will({ kiro: { longLine: 70 } })
    expect((await chat().say('Go').step()).failure.message).toContain('over 64 MiB')
  })

  it('leaves the warm session alone when a summary’s agent dies', async () => {
    const { chat, model, kiro } = await enter(name)
    const session = chat().say('one')
    await session.step()
    kiro.set({ exitsOn: 'session/prompt' })
    expect(
      (await chat({ sessionId: session.options.sessionId, purpose: 'compaction' }).say('Sum up').step()).code,
    ).toBe('TRANSPORT')
    await session.say('two').step()
    expect(model.last.prompts).toBe(2)
  })
})

describe('Kiro V2', () => {
  it('takes its stall and retry notices as signs of life', async () => {
    const { chat, model } = await enter('Kiro V2', { config: { kiro: { requestTimeoutMs: 2000 } } })
    model.will({ text: 'Late.', gapMs: 1100, kiro: { stalls: ['stream_stall_notice', 'retry_warning'] } })
    expect((await chat().say('Go').step()).kind).toBe('stop')
  })

  it('does not double text that Kiro takes back', async () => {
    const { chat, model } = await enter('Kiro V2')
    model.will({ text: 'Hello there', kiro: { discarded: 'Hello' } }, { text: 'Hello there' })
    const session = chat().say('Go')
    await session.turn()
    expect(session.messages.slice(1).map(({ content }) => content)).toEqual([[text('Hello there')]])
  })
})

describe('Kiro V3', () => {
  it('goes on after the model loads a tool that does not exist', async () => {
    const { chat, model } = await enter('Kiro V3')
    model.will({ text: 'Sorry.', kiro: { wrongLoad: true } })
    expect(await chat().say('Go').step()).toMatchObject({ kind: 'stop', text: 'Sorry.' })
  })

  it('does not report as complete a turn whose error was only shown', async () => {
    const { chat, model } = await enter('Kiro V3')
    model.will({ text: 'half', error: 'quota', kiro: { onlyShown: true } })
    expect((await chat().say('Go').step()).code).toBe('QUOTA')
  })

  it.each<[Switches, string[]]>([
    [{}, ['step', 'step']],
    [{ defersTools: true, compactsAnyway: true }, ['load', 'step', 'step', 'summary']],
  ])(
    'makes only the model calls that DSH asked for, unless it ignores its settings: %o',
    async (switches, purposes) => {
      const { chat, model, kiro } = await enter('Kiro V3', { switches })
      model.will(batch(1), { text: 'Done.', kiro: { percent: 85 } })
      const session = chat().say('Go')
      expect([(await session.turn()).text, session.ran[0].arguments]).toEqual(['Done.', '{"n":0}'])
      await until(() => kiro.journal('model call').length >= purposes.length)
      expect(kiro.journal('model call').map(({ purpose }) => purpose)).toEqual(purposes)
    },
  )

  it.each([true, false])('delivers a long result whole (cuts results: %s)', async (cutResults) => {
    const { chat, model } = await enter('Kiro V3', { switches: { cutResults } })
    model.will(batch(1), batch(1))
    const results = ['a'.repeat(30_000), 'b'.repeat(30_001)]
    const queue = [...results]
    await chat()
      .say('Go')
      .turn(() => queue.shift())
    expect(results.map((result) => occurrences(model.last.text, result))).toEqual([1, 1])
  })
})
