/** What `/agents` says was spent is compared with what the simulator has charged. */
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { digest } from '../../src/conversation/digest.ts'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import { ENGINES } from '../support/stage.ts'
import { enter, until } from '../support/world.ts'

const report = async (host, chat) => (await host.command('', chat.options.sessionId)).text as string
const sum = (calls) => calls.reduce((total, { credits }) => total + credits, 0).toLocaleString('en')
const shown = (host, chat) => expect.poll(() => report(host, chat), { timeout: 10_000 })
const PAID = { config: { opencode: { freeOnly: false, providers: { local: { models: { one: { cost: 'free' } } } } } } }

describe.each(ENGINES)('spending on %s', (name) => {
  it.each([{ system: 'The plan is approved.' }, { model: 'claude-opus-5.5' }])(
    'counts the whole of a turn that is rebuilt midway for %o',
    async (change) => {
      const { chat, host, model, kiro } = await enter(name)
      model.will(...Array(3).fill({ calls: [['bash', {}]] }))
      const session = chat().say('Go')
      await session.turn(() => (session.ran.length === 3 && Object.assign(session.options, change), 'ok'))
      const all = sum(kiro.journal('model call'))
      expect([kiro.journal('model call').length, kiro.runs('acp').length]).toEqual([4, 2])
      expect(await report(host, session)).toContain(`Cost: ${all} credits last turn, ${all} credits in this chat.`)
    },
  )

  it('says "at least" after a turn whose cost Kiro did not report, also after a restart', async () => {
    const { chat, host, model, boot } = await enter(name, { switches: { hangOnCancel: true } })
    model.will({ calls: [['bash', {}]] })
    const session = chat().say('Go')
    await session.turn(() => (session.options.system = 'Changed.'))
    expect(await report(host, session)).toMatch(/Cost: at least [\d.]+ credits last turn, at least/)
    await session.say('More').turn()
    await host.unload()
    expect(await report(boot().host, session)).toMatch(
      /Cost: [\d.]+ credits last turn, at least[^]*All chats: at least/,
    )
  })
})

describe('spending', () => {
  it('collects Kiro’s credits when the chat moves to OpenCode during a tool', async () => {
    const { chat, host, model, kiro } = await enter('OpenCode', PAID)
    model.will({ calls: [['bash', {}]] })
    const session = Object.assign(chat({ model: 'auto' }), { adapter: host.adapters.get('kiro') })
    await session.say('Go').turn(() => {
      Object.assign(session, { adapter: host.adapters.get('opencode-cli') }).options.model = 'local/one'
      return 'ok'
    })
    await shown(host, session).toContain(`Cost: ${sum(kiro.journal('model call'))} credits last turn`)
  })

  it.each([false, true])(
    'says "at least" after a failed turn on Kiro (with an empty list of costs: %s)',
    async (onlyShown) => {
      const { chat, host, model } = await enter('Kiro V3')
      model.will({ text: 'half', error: 'server', kiro: { onlyShown } })
      const session = chat().say('Go')
      await session.turn()
      expect(await report(host, session)).toContain('Cost: at least')
    },
  )

  it('says "at least" after a Stop on a paid model, but not after a refusal or on a free one', async () => {
    const { chat, host, model } = await enter('OpenCode', PAID)
    async function costAfter(id, reply) {
      const session = chat({ model: id })
      await session.say('one').step()
      model.will(reply)
      const step = session.say('two').step()
      if (reply.hang) await until(() => session.streamed).then(() => session.stop())
      await step
      return /, (.*) in this chat/.exec(await report(host, session))[1]
    }
    expect(await costAfter('local/paid', { text: 'half', hang: true })).toMatch(/^at least \$/)
    expect(await costAfter('local/paid', { error: 'throttled' })).toMatch(/^\$/)
    expect(await costAfter('local/one', { text: 'half', hang: true })).toBe('free')
  })

  it('adds subagents of both backends to every chat above them, and to the day once', async () => {
    const headers = { child: 'top', grandchild: 'child' }
    const sessions = {
      get: (id) => ({ id, header: { origin: headers[id] && 'subagent', parentSession: headers[id] ?? 'forked' } }),
    }
    const { chat, host, model, kiro } = await enter('OpenCode', { ...PAID, services: { sessions } })
    model.otherwise = { text: 'Done.', usage: { prompt_tokens: 10_000, completion_tokens: 500 } }
    const onKiro = (sessionId) =>
      Object.assign(chat({ sessionId, model: 'auto' }), { adapter: host.adapters.get('kiro') })
    const top = onKiro('top')
    await top.say('Go').step()
    await onKiro('child').say('Go').step()
    await chat({ sessionId: 'grandchild', model: 'local/paid' }).say('Go').step()
    const calls = kiro.journal('model call')
    const all = `${sum(calls)} credits and $0.011`
    const text = await report(host, top)
    expect(text).toContain(
      `${all} last turn, ${all} in this chat (${sum(calls.slice(1))} credits and $0.011 by its subagents).`,
    )
    expect(text).toContain(`All chats: ${all} today, ${all} this month.`)
    expect((await host.command('', 'forked')).text).toMatch(/^This chat has no figures/)
  })

  it('counts other runs of DSH, requests of no chat, and the figures that 0.2 stored this month', async () => {
    const { chat, host, kiro, boot, dataDir } = await enter('Kiro V3')
    function store(id, credits, at) {
      const file = join(dataDir, 'chats', `${digest(id)}.json`)
      const spent = {
        turn: { credits },
        chat: { credits },
        cache: { read: 0, all: 0 },
        replays: {},
        loads: 0,
        leftOut: [],
      }
      mkdirSync(join(dataDir, 'chats'), { recursive: true })
      writeFileSync(file, JSON.stringify({ version: 1, backend: 'Kiro CLI', model: 'auto', replies: 1, ...spent }))
      utimesSync(file, at, at)
    }
    await chat().say('Go').step()
    await chat({ sessionId: undefined }).say('Go').step()
    await host.unload()
    const later = boot()
    const total = (credits = 0) => sum([...kiro.journal('model call'), { credits }])
    expect((await later.host.command('')).text).toContain(
      `All chats: ${total()} credits today, ${total()} credits this month.`,
    )

    store('recent', 5, new Date())
    store('old', 100, new Date(Date.now() - 40 * 86_400_000))
    const old = later.chat({ sessionId: 'old' })
    await old.say('Go').step()
    await later.host.unload()
    const text = await report(boot().host, old)
    expect(text).toContain(
      `at least ${sum([kiro.journal('model call').at(-1), { credits: 100 }])} credits in this chat`,
    )
    expect(text).toContain(`All chats: about ${total(5)} credits today, about ${total(5)} credits this month.`)
  })
})

describe.each(ENGINES)('the balance on %s', (name) => {
  const LINE = 'Plan: KIRO PRO, with 992.95 of 1,000 credits left. The plan resets on 2027-02-01.'

  it('is asked of the running agent, or else of one that is started for it, and costs nothing', async () => {
    const { chat, host, kiro, boot, agents } = await enter(name)
    const session = chat().say('Go')
    await session.step()
    expect([await report(host, session), kiro.runs('acp').length]).toEqual([expect.stringContaining(LINE), 1])
    await host.unload()
    expect(await report(boot().host, session)).toContain(LINE)
    await until(() => agents().length === 0)
    expect(kiro.journal('model call')).toHaveLength(1)
  })

  it.each<Switches['usage']>([
    'never',
    'refused',
    { usageBreakdowns: [{ resourceType: 'CREDIT', used: 1, limit: null }] },
  ])('is left out with %j, and no step notices', async (usage) => {
    const { chat, host, kiro, model } = await enter(name, { switches: { usage } })
    const session = chat()
    await session.say('one').step()
    const asking = report(host, session)
    await until(() => kiro.journal('usage').length > 0)
    expect([(await session.say('two').step()).kind, model.last.prompts]).toEqual(['stop', 2])
    expect(await asking).not.toContain('Plan')
    model.will({ error: 'quota' })
    expect((await session.say('three').step()).code).toBe('QUOTA')
  })

  it('gives the quota error its date', async () => {
    const { chat, model } = await enter(name)
    model.will({ error: 'quota' })
    expect((await chat().say('Go').step()).failure).toEqual({
      code: 'QUOTA',
      message: expect.stringContaining('resets on 2027-02-01'),
    })
  })
})

it('words each kind of plan', async () => {
  const { chat, host, kiro } = await enter('Kiro V3')
  const session = chat().say('Go')
  await session.step()
  const credits = (more) => [
    { resourceType: 'OTHER', used: 1 },
    { resourceType: 'CREDIT', used: 60, limit: 50, ...more },
  ]
  const plans: [object, string][] = [
    [{ overagesEnabled: true }, '992.95 of 1,000 credits left. Use beyond that is billed as overage.'],
    [
      { overagesEnabled: true, usageBreakdowns: credits({}) },
      '0 of 50 credits left. Further use is billed as overage.',
    ],
    [{ overagesEnabled: true, usageBreakdowns: credits({ hasLimit: false }) }, '60 credits used and no limit.'],
    [
      { bonusCredits: [{ used: 10, total: 50 }, { used: 0, total: 9, daysUntilExpiry: -1 }, 'odd'] },
      '992.95 of 1,000 credits left. Bonus credits left: 40.',
    ],
  ]
  for (const [usage, words] of plans) {
    kiro.set({ usage: { ...usage, billingCycleReset: null } })
    expect((await report(host, session)).split('\n').at(-1)).toBe(`Plan: KIRO PRO, with ${words}`)
  }
})
