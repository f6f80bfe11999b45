import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { ENGINES, EVERY_TARGET, kill } from '../support/stage.ts'
import { enter, occurrences, until } from '../support/world.ts'

describe.each(EVERY_TARGET)('failures on %s', (name) => {
  it('ends a step at Stop, during start-up, streaming and a tool, and the next turn works', async () => {
    const { chat, model, agents } = await enter(name, { switches: { startMs: { initialize: 200, session: 0 } } })
    const session = chat()
    const stopWhen = async (ready) => {
      const step = session.step()
      await until(ready)
      session.stop()
      // At once: before any timer or I/O can run.
      expect(await Promise.race([step, sleep(0, 'still open')])).toMatchObject({ kind: 'aborted', calls: [] })
    }

    session.say('one')
    await stopWhen(() => agents().length > 0)
    model.will({ text: 'half a reply', hang: true }, { calls: [['bash', {}]] })
    session.say('two')
    await stopWhen(() => session.streamed)
    const [call] = (await session.say('three').step()).calls
    session.stop()
    expect((await session.result(call, 'aborted by the user', true).say('four').step()).kind).toBe('stop')
    expect(model.last.text).toMatch(/one[^]*two[^]*half a reply[^]*three[^]*aborted by the user[^]*four/)
    expect(occurrences(model.last.text, 'half a reply')).toBe(1)
  })

  it('neither runs the tool again nor doubles text when DSH retries after a result', async () => {
    const { chat, model } = await enter(name)
    model.will({ calls: [['bash', {}]] }, { text: 'false start', error: 'server' }, { text: 'true start' })
    const session = chat().say('Go')
    expect((await session.turn(() => 'the result')).text).toBe('true start')
    expect(session.ran).toHaveLength(1)
    expect(occurrences(model.last.text, 'the result')).toBe(1)
    expect(model.last.text).not.toContain('false start')
  })

  it('reports each way that a reply can end in DSH’s terms, asking the model once', async () => {
    const { chat, model } = await enter(name)
    const codes = {
      throttled: 'RATE_LIMIT',
      quota: 'QUOTA',
      overflow: 'CONTEXT_WINDOW_EXCEEDED',
      login: 'LOGIN_REQUIRED',
      server: 'SERVER',
    }
    const session = chat().say('Go')
    for (const [error, code] of [...Object.entries(codes), [undefined, 'EMPTY_RESPONSE']]) {
      model.will({ error })
      expect([error, (await session.step()).code]).toEqual([error, code])
    }
    expect(model.asked).toHaveLength(6)
    model.otherwise = { text: 'cut', truncated: true }
    expect(await session.step()).toMatchObject({ kind: 'max-tokens', text: 'cut' })
  })

  it('fails clearly when the agent dies mid-reply, and rebuilds in silence when it dies parked or idle', async () => {
    const { chat, model, agents, scratch } = await enter(name, { config: { prewarm: false } })
    const killAgents = async () => {
      for (const { pid } of agents()) kill(pid)
      // The plugin removes the folder once it has heard of the death.
      await until(() => scratch().length === 0)
    }
    model.will({ text: 'half', hang: true }, { calls: [['bash', {}]] })
    const session = chat().say('Go')
    const cut = session.step()
    await until(() => session.streamed)
    await killAgents()
    expect(await cut).toMatchObject({ code: 'TRANSPORT', failure: { message: expect.stringContaining('SIGKILL') } })

    const [call] = (await session.step()).calls
    await killAgents()
    expect((await session.result(call, 'the result').step()).kind).toBe('stop')
    await killAgents()
    expect((await session.say('again').step()).kind).toBe('stop')
    expect(model.last.text).toMatch(/Go[^]*the result[^]*Done\.[^]*again/)
  })

  it('reports half a summary as an error', async () => {
    const { chat, model, agents } = await enter(name)
    model.aside = model.otherwise = { text: 'half a summ', hang: true }
    const summary = chat({ purpose: 'compaction' }).say('Summarise')
    const step = summary.step()
    await until(() => summary.streamed)
    for (const { pid } of agents()) kill(pid)
    expect((await step).code).toBe('TRANSPORT')
  })

  it('times out a model that stalls, but not one that is slow and steady', async () => {
    const { chat, model } = await enter(name, {
      config: { kiro: { requestTimeoutMs: 2000 }, opencode: { requestTimeoutMs: 2000 } },
    })
    model.will({ text: Array(25).fill('.'), gapMs: 100 }, { hang: true })
    const session = chat()
    expect((await session.say('Go').turn()).kind).toBe('stop')
    expect((await session.say('More').step()).code).toBe('TIMEOUT')
  })

  it('times out an agent that has frozen, and goes on with a new one', async () => {
    const { chat, processes } = await enter(name, {
      config: { kiro: { requestTimeoutMs: 2000 }, opencode: { requestTimeoutMs: 2000 } },
    })
    const session = chat()
    await session.say('one').turn()
    const frozen = processes().map(({ pid }) => pid)
    for (const pid of frozen) process.kill(pid, 'SIGSTOP')
    expect([(await session.say('two').step()).code, (await session.turn()).kind]).toEqual(['TIMEOUT', 'stop'])
    await until(() => !processes().some(({ pid }) => frozen.includes(pid)))
  })

  it('leaves nothing after an unload while starting', async () => {
    const { chat, host, agents, processes, scratch } = await enter(name, {
      switches: { startMs: { initialize: 5000, session: 0 } },
    })
    const step = chat().say('Go').step()
    await until(() => agents().length > 0)
    await host.unload()
    expect([processes(), scratch(), (await step).kind]).toEqual([[], [], 'error'])
  })

  it('stops an idle agent, and picks the conversation up again', async () => {
    const { chat, model, processes, scratch } = await enter(name, { config: { idleTimeoutMs: 300 } })
    const session = chat().say('first')
    await session.step()
    await until(() => processes().length + scratch().length === 0)
    await session.say('second').step()
    expect(model.last.text).toMatch(/first[^]*Done\.[^]*second/)
  })
})

describe.each(ENGINES)('load on %s', (name) => {
  it('finishes twelve subagents at once, unmixed, and then shrinks the pool to eight', async () => {
    const { chat, model, agents, scratch } = await enter(name)
    const allParked = Promise.withResolvers<void>()
    model.otherwise = ({ text, results }) =>
      results.length > 0 ? { text: results[0] } : { calls: [['bash', { who: /child \d+/.exec(text)[0] }]] }
    let parked = 0
    const run = async (call) => {
      if (++parked === 12) allParked.resolve()
      await allParked.promise
      return JSON.parse(call.arguments).who
    }
    const names = Array.from({ length: 12 }, (_, n) => `child ${n}`)
    const replies = await Promise.all(names.map((who) => chat().say(who).turn(run)))
    expect(replies.map((reply) => reply.text)).toEqual(names)

    await until(() => scratch().length === 8)
    expect(agents()).toHaveLength(8)
  })
})
