/** The lists of models, while settings are saved and servers are slow or busy. */
import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it, onTestFinished } from 'vitest'
import { ollama, openAiServer } from '../support/local-servers.ts'
import { enter, until } from '../support/world.ts'

/** A plugin whose settings can be saved while it runs. */
async function running(name = 'OpenCode') {
  const store = { raw: undefined, changed: () => {} }
  function register(_namespace, _schema, { base }) {
    store.raw = base
    return { get: () => store.raw, watch: (changed) => (store.changed = changed) }
  }
  const world = await enter(name, { services: { settings: { register } } })
  const { adapter, provider, chat } = world
  function save(section: string, options: object) {
    store.raw = { ...store.raw, [section]: { ...store.raw[section], ...options } }
    store.changed()
  }
  const ids = async () => (await adapter.listModels(provider)).map(({ id }) => id)
  const ask = (model) => chat({ model }).say('Go').step()
  return { ...world, save, ids, ask }
}

/** Passes each request on to `url`, once `intercept` has resolved without answering it. */
async function inFrontOf(url: string, intercept: (request, response) => unknown) {
  async function handle(asked, response) {
    await intercept(asked, response)
    if (response.writableEnded) return
    const passed = request(url + asked.url, { method: asked.method, headers: asked.headers })
    passed.on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)))
    asked.pipe(passed).on('error', () => response.destroy())
  }
  const server = createServer((asked, response) => void handle(asked, response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as any).port}/v1`
}

it('keeps a busy server’s last list when another setting is saved', async () => {
  const { model, save, ids, ask } = await running()
  model.front = openAiServer([{ id: 'm', context_length: 100_000 }]).front
  let isBusy = false
  const address = await inFrontOf(
    model.url,
    ({ method }, answer) => isBusy && method === 'GET' && answer.writeHead(429).end(),
  )
  save('opencode', { providers: { it: address } })
  expect(await ids()).toEqual(['it/m'])
  isBusy = true
  save('kiro', { maxSessions: 3 })
  expect([await ids(), (await ask('it/m')).kind]).toEqual([['it/m'], 'stop'])
})

it('sends nothing to a gateway with Anthropic’s API while its list, which would show a paid model, fails', async () => {
  const { model, save, ask } = await running()
  const methods = new Set()
  const baseURL = await inFrontOf(model.url, ({ method }, answer) => (methods.add(method), answer.writeHead(503).end()))
  save('opencode', { providers: { it: { npm: '@ai-sdk/anthropic', baseURL, apiKey: 'k', models: ['smart'] } } })
  expect([(await ask('it/smart')).code, [...methods]]).toEqual(['TRANSPORT', ['GET']])
})

it('does not ask a busy server again for each model that the picker describes, or for an allowed model', async () => {
  const { model, save, ids, ask, adapter, provider } = await running()
  let listings = 0
  const baseURL = await inFrontOf(model.url, ({ method }, answer) => {
    if (method === 'GET') answer.writeHead(503).end(String(++listings))
  })
  save('opencode', { providers: { it: { baseURL, models: ['a', 'b', 'c'] } }, modelAllowlist: ['free', 'it/a'] })
  const listed = await ids()
  const before = listings
  for (const id of listed) await adapter.resolveModel(provider, id)
  expect([listed.length, listings - before, (await ask('it/a')).kind]).toEqual([3, 0, 'stop'])
})

it('does not make a step wait for a server that is slow to list', async () => {
  const { model, save, ids, ask } = await running()
  model.front = openAiServer([{ id: 'm', context_length: 100_000 }]).front
  const gate = { wait: () => sleep(600), abandoned: 0 }
  const address = await inFrontOf(model.url, ({ method }, answer) => {
    answer.on('close', () => (gate.abandoned += answer.writableEnded ? 0 : 1))
    return method === 'GET' && gate.wait()
  })
  save('opencode', { providers: { it: address } })
  await ids()
  gate.wait = () => new Promise(() => {})
  save('kiro', { maxSessions: 3 })
  const { promise: asked, resolve } = Promise.withResolvers()
  model.otherwise = () => (resolve(gate.abandoned), { text: 'Done.' })
  await ask('it/m')
  // The step was sent before any listing had timed out.
  expect(await asked).toBe(0)
})

it('runs a step on one model while the server is loading another', async () => {
  const { model, save, ask } = await running()
  const server = ollama({ 'big:latest': {}, 'small:latest': {} }, 65_536)
  model.front = server.front
  const [began, loaded] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
  let loads = 0
  const address = await inFrontOf(
    model.url,
    ({ url }) => url === '/api/generate' && loads++ === 0 && (began.resolve(), loaded.promise),
  )
  save('opencode', { providers: { it: address } })
  const big = ask('it/big:latest')
  await began.promise
  const others = []
  void Promise.all([ask('it/small:latest'), ask('it/typo')]).then((steps) => others.push(...steps))
  await until(() => others.length > 0)
  loaded.resolve()
  expect([...others, await big].map(({ kind, code }) => code ?? kind)).toEqual(['stop', 'MODEL_UNAVAILABLE', 'stop'])
})

it('gives a picker that is waiting the models of the newest settings', async () => {
  const { model, save, ids, agents } = await running()
  const providerWith = (name) => ({ providers: { it: { baseURL: `${model.url}/v1`, models: [name] } } })
  save('opencode', providerWith('old'))
  const waiting = ids()
  await until(() => agents().length > 0)
  save('opencode', providerWith('new'))
  expect(await waiting).toContain('it/new')
})

it('learns a model’s efforts from a Kiro that started before a setting was saved', async () => {
  const { save, chat, adapter, kiro } = await running('Kiro V2')
  const session = chat().say('Go')
  await session.step()
  save('kiro', { maxSessions: 3 })
  session.options.model = 'brand-new'
  await session.say('Again').step()
  const { reasoning } = await adapter.resolveModel('kiro', 'brand-new')
  expect([JSON.stringify(reasoning), kiro.runs('acp').length]).toEqual([expect.stringContaining('high'), 1])
})
