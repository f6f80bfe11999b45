/** A chat's next OpenCode session is opened ahead of its request. */
import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { TEST_IMAGE } from '../../../src/doctor/test-material.ts'
import { tool } from '../../support/chat.ts'
import { enter, until } from '../../support/world.ts'
import { listeningPorts } from './support.ts'

/** Real OpenCode, and its own API. */
async function withApi() {
  const world = await enter('OpenCode')
  let askedAt
  world.model.otherwise = () => ((askedAt = Date.now()), { text: 'Done.' })
  async function api(path, method = 'GET') {
    const [{ pid }] = world.agents()
    const [, password] = /OPENCODE_SERVER_PASSWORD=([\w-]+)/.exec(readFileSync(`/proc/${pid}/environ`, 'utf8'))
    const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}` }
    const answers = await Promise.all(
      listeningPorts(pid).map((port) => fetch(`http://127.0.0.1:${port}/api/${path}`, { method, headers })),
    )
    return (await answers.find(({ ok }) => ok).text()) || '{}'
  }
  const sessions = async () => JSON.parse(await api('session?limit=100')).data
  /** Resolves to the one session, once it is one that was made after the last model request and is running. */
  async function spare() {
    await until(async () => {
      const [session] = await sessions()
      return session?.time.created > askedAt && (await api('session/active')).includes(session.id)
    })
    return (await sessions())[0]
  }
  return { ...world, api, sessions, spare }
}

describe('a spare session', () => {
  it('asks the model nothing, and carries the chat’s next request', async () => {
    const { chat, model, sessions, spare } = await withApi()
    const session = chat()
    await session.say('One').step()
    const { id, time } = await spare()
    expect([model.asked.length, model.askedAside.length]).toEqual([1, 0])

    const release = model.willHold({ text: 'Two.' })
    const step = session.say('Two').step()
    await until(() => model.asked.length === 2)
    expect(await sessions()).toMatchObject([{ id, time: { created: time.created } }])
    release()
    expect([(await step).text, model.last.news]).toEqual(['Two.', 'Two'])
  })

  it('gives way when the model, the effort, the number of tools or the kind of content changes', async () => {
    const { chat, model, spare, host } = await withApi()
    const session = chat()
    async function next(options, ...blocks) {
      Object.assign(session.options, options)
      expect((await session.say('Go', ...blocks).step()).kind).toBe('stop')
      await spare()
      return model.last
    }
    await next({})
    expect((await next({ model: 'local/blind' })).model).toBe('blind')
    expect((await next({ reasoningEffort: 'high' })).effort).toBe('high')
    await next({ model: 'local/one', reasoningEffort: undefined })
    expect((await next({ tools: Array.from({ length: 40 }, (_, n) => tool(`t${n}`)) })).tools).toHaveLength(40)
    expect((await next({}, host.image(TEST_IMAGE))).images).toBe(1)
    expect([model.asked.length, model.askedAside.length]).toEqual([6, 0])
  })

  it('is replaced if OpenCode has ended it', async () => {
    const { chat, model, api, spare } = await withApi()
    const session = chat()
    await session.say('One').step()
    const { id } = await spare()
    await api(`session/${id}/interrupt`, 'POST')
    await until(async () => !(await api('session/active')).includes(id))
    expect([(await session.say('Two').step()).kind, model.asked.length]).toEqual(['stop', 2])
  })

  it('is kept for the last 16 chats, and for no title', async () => {
    const { chat, model, sessions } = await withApi()
    const chats = Array.from({ length: 20 }, () => chat())
    for (const each of chats) await each.say('Go').step()
    model.aside = { text: 'A title' }
    await chat({ tools: [], sessionId: undefined }).say('Name it').step()
    const last = model.asked.slice(4).map(({ headers }) => headers['x-session-affinity'])
    await expect.poll(async () => (await sessions()).map(({ id }) => id).sort()).toEqual(last.sort())
    expect((await chats[0].say('Again').step()).kind).toBe('stop')
    expect([model.asked.length, model.askedAside.length]).toEqual([21, 1])
  })
})
