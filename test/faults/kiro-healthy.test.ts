/** What a healthy Kiro may do that must not stop a chat. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { tool } from '../support/chat.ts'
import { put } from '../support/command-line.ts'
import type { Reply } from '../support/model-server.ts'
import { ENGINES } from '../support/stage.ts'
import { enter } from '../support/world.ts'

const calling = (size = 1, name = 'bash'): Reply => ({ calls: Array.from({ length: size }, (_, n) => [name, { n }]) })
const MARKER = '<｜DSML｜function_calls'

describe.each(ENGINES)('a healthy %s', (name) => {
  it('can use a tool with oneOf at the root of its schema', async () => {
    const { chat, model, kiro } = await enter(name)
    const branch = (key) => ({ properties: { [key]: { type: 'string' } }, required: [key] })
    model.will({ calls: [['fetch', { url: 'u' }]] })
    const session = chat({ tools: [tool('fetch', { parameters: { oneOf: [branch('url'), branch('path')] } })] })
    expect((await session.say('Go').turn()).text).toBe('Done.')
    expect([session.ran[0].arguments, kiro.runs('acp').length]).toEqual(['{"url":"u"}', 1])
    expect(Object.keys(model.last.tools[0].parameters.properties)).toEqual(['url', 'path'])
  })

  it('keeps a model’s call marker out of the reply, but not the same words elsewhere', async () => {
    const { chat, model } = await enter(name)
    model.will(
      { ...calling(), text: ['Look.\n<', '｜DSML｜func', 'tion_calls'], gapMs: 5 },
      { text: ['a <', `b ${MARKER}`] },
    )
    const session = chat().say('Go')
    const { text, calls } = await session.step()
    expect([text, (await session.result(calls[0], 'ok').step()).text]).toEqual(['Look.\n', `a <b ${MARKER}`])
    await session.say('More').step()
    expect(model.last.prompts).toBe(2)
  })

  describe('with a prompt in parts', () => {
    const options = { config: { kiro: { maxPromptBytes: 10_000 } } }

    it.each([undefined, 'never'] as const)(
      'tells a model that calls tools why they did not run, and goes on (announced: %s)',
      async (announce) => {
        const { chat, model } = await enter(name, { ...options, switches: { announce } })
        model.part = calling(6)
        model.otherwise = ({ news }) => ({ text: news.includes('Answer the whole') ? 'Done.' : 'OK' })
        const session = chat().say('x'.repeat(35_000))
        expect([(await session.step()).text, session.ran]).toEqual(['Done.', []])
        expect(model.last.results).toEqual(Array(18).fill(expect.stringMatching(/did not run.*last part/)))
      },
    )

    it.each([
      [1, undefined],
      [3, undefined],
      [1, 'never'],
    ] as const)('stops a model that will not wait (%i calls, announced: %s)', async (size, announce) => {
      const { chat, model } = await enter(name, { ...options, switches: { announce } })
      model.part = model.otherwise = calling(size)
      const { failure } = await chat().say('x'.repeat(35_000)).turn()
      expect([failure.message, model.asked.length]).toEqual([
        expect.stringContaining('keeps calling tools'),
        announce ? { 'Kiro V2': 9, 'Kiro V3': 8 }[name] : 3,
      ])
    })
  })

  it('goes on when Kiro could not switch to another model', async () => {
    const { chat, model } = await enter(name)
    model.will(
      { text: 'Ours.', kiro: { cannotSwitch: 'unavailable' } },
      { text: 'No.', kiro: { cannotSwitch: 'refused' } },
    )
    const session = chat()
    expect((await session.say('one').step()).text).toBe('Ours.')
    expect((await session.say('two').step()).failure).toEqual({
      code: 'REFUSED',
      message: expect.not.stringContaining('switched'),
    })
  })

  it('cures a rejected thinking signature with a new session', async () => {
    const { chat, model } = await enter(name)
    const session = chat()
    await session.say('one').turn()
    model.will({ error: 'signature' })
    expect([(await session.say('two').turn()).text, model.last.prompts]).toEqual(['Done.', 1])
  })
})

describe('a healthy Kiro V3', () => {
  it('is told to go on each time that a tool has failed seven times', async () => {
    const { chat, model, kiro } = await enter('Kiro V3')
    model.will(...Array(30).fill(calling()))
    const session = chat().say('Go')
    let step = await session.step()
    while (step.calls.length > 0) step = await session.result(step.calls[0], 'No such file', true).step()
    expect([step.text, session.ran.length, kiro.runs('acp').length]).toEqual(['Done.', 30, 1])
  })

  it('is not told so for ever when DSH sees none of the calls', async () => {
    const { chat, model } = await enter('Kiro V3')
    model.otherwise = calling(1, 'imagined')
    const { failure } = await chat().say('Go').turn()
    expect([failure.message, model.asked.length]).toEqual([expect.stringContaining('before DSH sees them'), 21])
  })

  it('shows life by its retry notices', async () => {
    const { chat, model } = await enter('Kiro V3', { config: { kiro: { requestTimeoutMs: 2000 } } })
    const stalls = ['_kiro/error/rate_limit', '_kiro/system/notify', '_kiro/error/rate_limit']
    model.will({ text: 'Late.', gapMs: 1100, kiro: { stalls } })
    expect((await chat().say('Go').step()).kind).toBe('stop')
  })

  it.each(['mcp_connection_error', 'SomethingNewError'])(
    'is not signed out by another server’s 403 in a %s',
    async (errorType) => {
      const { chat, model } = await enter('Kiro V3')
      model.will({ text: 'Fine.', kiro: { shows: { message: 'github: HTTP 403 Forbidden', data: { errorType } } } })
      expect(await chat().say('Go').step()).toMatchObject({ kind: 'stop', text: 'Fine.' })
    },
  )

  it.each(['unfetched', 'unfetched state'] as const)(
    'is tried again when it could not fetch the policy (%s)',
    async (mcp) => {
      const { chat, kiro } = await enter('Kiro V3', { switches: { mcp } })
      const session = chat().say('Go')
      expect((await session.step()).failure).toEqual({
        code: 'SERVER',
        message: expect.stringMatching(/could not fetch.*network/),
      })
      kiro.set({ mcp: undefined })
      expect((await session.turn()).kind).toBe('stop')
    },
  )

  it.each([
    [
      'claude-sonnet-5',
      { code: 'SERVER', text: '', failure: { message: expect.stringContaining('switched to claude-haiku-4.5') } },
    ],
    ['auto', { kind: 'stop' }],
  ])('may change the model option only under auto: %s', async (chosen, outcome) => {
    const { chat, model } = await enter('Kiro V3')
    model.will({ text: 'From Haiku.', kiro: { switchesTo: 'claude-haiku-4.5' } })
    expect(await chat({ model: chosen }).say('Go').step()).toMatchObject(outcome)
  })

  it('runs without transcripts when their folder cannot be written', async () => {
    const { chat, dataDir, model, boot, host } = await enter('Kiro V3')
    mkdirSync(dataDir, { recursive: true })
    // Unlike a read-only folder, a file in its place also stops root.
    writeFileSync(join(dataDir, 'transcripts'), 'mine')
    const session = chat()
    expect((await session.say('one').step()).kind).toBe('stop')
    await host.unload()
    session.adapter = boot().adapter
    expect([(await session.say('two').step()).kind, model.last.text]).toEqual([
      'stop',
      expect.stringMatching(/one[^]*two/),
    ])
  })

  it.each(['echo "kiro-proxy 1.4.0"', 'echo "usage: kiro-proxy start" >&2; exit 2', 'exec sleep 60'])(
    'wins over an unrelated kiro-proxy that does this: %s',
    async (script) => {
      const { chat, kiro, home, root, host } = await enter('Kiro V3', { config: { kiro: { cliPath: 'kiro-cli' } } })
      put(join(home, '.local/bin/kiro-cli'), readFileSync(kiro.program))
      put(join(home, '.local/bin/kiro-proxy'), `#!/bin/sh\necho "$@" >> '${root}/asked'\n${script}\n`)
      expect([(await chat().say('Go').step()).kind, (await chat().say('Go').step()).kind]).toEqual(['stop', 'stop'])
      expect((await host.command('doctor kiro')).text).toContain('kiro-proxy did not answer as Kiro CLI')
      expect(readFileSync(join(root, 'asked'), 'utf8')).toBe('--version\n')
    },
  )
})
