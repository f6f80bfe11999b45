import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, it, vi } from 'vitest'
import { VERSION } from '../../../src/backends/opencode/server/release.ts'
import { put } from '../../support/command-line.ts'
import { OPENCODE } from '../../support/paths.ts'
import { enter, until, untilRecorded } from '../../support/world.ts'
import { listeningPorts } from './support.ts'

const ids = async (adapter) => (await adapter.listModels('opencode-cli')).map(({ id }) => id).sort()

describe('real OpenCode', () => {
  it('sees nothing of the user’s own set-up or environment', async () => {
    const { chat, model, home, root, agents, host } = await enter('OpenCode')
    for (const file of [
      `${home}/.config/opencode/AGENTS.md`,
      `${home}/.claude/CLAUDE.md`,
      `${root}/AGENTS.md`,
      `${root}/data/AGENTS.md`,
    ]) {
      put(file, 'user-canary')
    }
    for (const file of [`${home}/.config/opencode/opencode.json`, `${root}/opencode.json`]) {
      put(file, '{"username":"user-canary"}')
    }
    execFileSync('git', ['init', '-q'], { cwd: root })
    vi.stubEnv('OPENAI_API_KEY', 'user-canary')
    vi.stubEnv('HTTPS_PROXY', model.url)
    await chat().say('Go').step()

    const { last } = model
    const environment = readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8')
    expect(JSON.stringify(last.body) + environment).not.toContain('user-canary')
    expect(environment).toMatch(/HTTPS_PROXY=[^]*NO_PROXY=127\.0\.0\.1/)
    await host.unload()
    expect([model.asked.length, model.askedAside.length]).toEqual([1, 0])
  })

  it('refuses a request to our plugin without the token, or from a web page', async () => {
    const { chat, agents, model } = await enter('OpenCode')
    await chat().say('Go').step()
    const [{ pid }] = agents()
    const token = /LOCAL_AGENTS_GATEWAY_TOKEN=([\w-]+)/.exec(readFileSync(`/proc/${pid}/environ`, 'utf8'))[1]
    const ask = async (port, headers) => (await fetch(`http://127.0.0.1:${port}/idle`, { headers })).status
    const authorization = `Bearer ${token}`
    const answers = await Promise.all(
      listeningPorts(pid).map(async (port) => [
        await ask(port, {}),
        await ask(port, { authorization, origin: 'https://page.test' }),
        await ask(port, { authorization }),
      ]),
    )
    expect(answers).toContainEqual([403, 403, 200])
    expect([answers.length, model.asked.length]).toEqual([2, 1])
  })

  it('lets a request finish on the old process when the settings change, and then ends that process', async () => {
    const { chat, model, agents, opencode } = await enter('OpenCode')
    const release = model.willHold({ text: 'From the old one.' })
    const slow = chat().say('Go').step()
    await until(() => model.last)
    const [old] = agents()
    vi.stubEnv(opencode.passEnv[0], 'true')
    expect([(await chat().say('Go').step()).kind, agents().length]).toEqual(['stop', 2])
    release()
    expect((await slow).text).toBe('From the old one.')
    await until(() => agents().length === 1)
    expect(agents()).not.toContainEqual(old)
  })

  it('keeps its memory flat over 500 requests, and no reply on disk', { timeout: 300_000 }, async () => {
    const { chat, model, agents, dataDir } = await enter('OpenCode')
    model.otherwise = () => ((model.asked.length = 0), { text: 'reply-canary '.repeat(2000), calls: [['bash', {}]] })
    const megabytes = () =>
      Number(/^Pss_Anon: +(\d+)/m.exec(readFileSync(`/proc/${agents()[0].pid}/smaps_rollup`, 'utf8'))[1]) / 1024
    const samples = []
    for (let batch = 0; batch < 125; batch++) {
      const steps = await Promise.all([1, 2, 3, 4].map(() => chat().say('prompt-canary '.repeat(4000)).step()))
      expect(steps.map(({ kind }) => kind)).toEqual(Array(4).fill('tool-calls'))
      samples.push(megabytes())
    }
    // The heap is a sawtooth, so its medians are compared.
    const [early, late] = [samples.slice(25, 75), samples.slice(75)].map((part) => part.sort((a, b) => a - b)[25])
    console.log(`OpenCode's heap: ${early.toFixed(0)} MB in requests 100 to 300, ${late.toFixed(0)} MB in 300 to 500.`)
    expect(late - early).toBeLessThan(40)
    expect(spawnSync('grep', ['-rlE', '(prompt|reply)-canary', dataDir], { encoding: 'utf8' })).toMatchObject({
      status: 1,
      stdout: '',
    })
  })

  it('lists free models from its catalog, keeps that on disk without the key, and refuses a paid one', async () => {
    const { adapter, boot, chat, model, dataDir, processes } = await enter('OpenCode')
    expect(await ids(adapter)).toEqual(['local/blind', 'local/one', 'local/two'])
    expect(await adapter.resolveModel('opencode-cli', 'local/blind')).toMatchObject({
      inputModalities: ['text'],
      context: { contextWindow: 1_000_000 },
      reasoning: { efforts: [{ id: 'low' }, { id: 'high' }] },
    })
    expect((await chat({ model: 'local/paid' }).say('Go').step()).failure).toMatchObject({
      code: 'MODEL_UNAVAILABLE',
      message: expect.stringContaining('may cost money'),
    })
    expect((await chat({ model: 'opencode/big-pickle' }).say('Go').step()).failure.message).toMatch(
      /only in OpenCode itself.*local model/,
    )
    expect(readFileSync(join(dataDir, 'cache/opencode-models.json'), 'utf8')).not.toContain('provider-key-canary')

    expect(await ids(boot({ opencode: { modelAllowlist: ['local/paid'] } }).adapter)).toEqual(['local/paid'])
    expect(await ids(boot({ opencode: { freeOnly: false } }).adapter)).toHaveLength(4)
    expect([model.asked, processes().length]).toEqual([[], 1])
  })

  it('forgets that a model is free when the variable with its address changes', async () => {
    const { boot, model } = await enter('OpenCode')
    const mine = { npm: '@ai-sdk/openai-compatible', options: { baseURL: '{env:MY_URL}' }, models: { bare: null } }
    const { chat } = boot({ opencode: { providers: { mine } } })
    const ask = () => chat({ model: 'mine/bare' }).say('Go').step()
    vi.stubEnv('MY_URL', `${model.url}/v1`)
    expect((await ask()).kind).toBe('stop')
    // The stand-in is the proxy, so the name is never looked up.
    vi.stubEnv('http_proxy', model.url)
    vi.stubEnv('MY_URL', 'http://hosted.example.test/v1')
    expect((await ask()).failure.message).toContain('may cost money')
  })

  it('probes for no server that is not declared', async () => {
    const { chat, agents } = await enter('OpenCode')
    await chat().say('Go').step()
    const turnedOff = readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8').match(
      /(?<=-opencode\.provider\.)[\w-]+/g,
    )
    expect(turnedOff).toEqual(['claude-agent', 'ollama', 'lmstudio', 'vllm'])
  })

  it('starts and downloads nothing when nothing is configured', async () => {
    const { host, dataDir } = await enter('Kiro V3')
    expect([await ids(host.adapters.get('opencode-cli')), existsSync(dataDir)]).toEqual([[], false])
  })

  it('keeps to the one on PATH after a start that failed once, and has both starts in the traces', async () => {
    const { boot, root, agents, modelId, provider } = await enter('OpenCode')
    put(
      `${root}/bin/opencode`,
      `#!/bin/sh\n[ "$1" = serve ] && mkdir '${root}/once' && exit 1\nexec '${OPENCODE}' "$@"\n`,
    )
    vi.stubEnv('PATH', `${root}/bin:/usr/bin:/bin`)
    const { adapter, chat, host } = boot({ opencode: { opencodePath: '' } })
    // As DSH does before a step.
    await adapter.resolveModel(provider, modelId)
    const session = chat().say('Go')
    expect([(await session.step()).kind, agents()[0].args[0]]).toEqual(['stop', OPENCODE])
    await untilRecorded(host, session, 'process.found', 2)
    await untilRecorded(host, chat({ sessionId: `catalog-${provider}` }), 'source.answered')
  })

  it('leaves alone another process’s request for the same chat, in the database of a login', async () => {
    const { boot, model, dataDir } = await enter('OpenCode')
    put(`${dataDir}/opencode/last-login`, '')
    const release = model.willHold({ text: 'First.' })
    model.will({ text: 'Second.' })
    const ask = () =>
      boot({ opencode: { requestTimeoutMs: 20_000 } })
        .chat({ sessionId: 'shared' })
        .say('Go')
        .step()
    const first = ask()
    await until(() => model.last)
    expect((await ask()).text).toBe('Second.')
    release()
    expect((await first).text).toBe('First.')
  })

  it('passes over a 1.x on PATH, and refuses one that is named', async () => {
    const { boot, root } = await enter('OpenCode')
    put(`${root}/old/opencode`, '#!/bin/sh\necho 1.19.5\n')
    put(`${root}/new/.keep`, '')
    symlinkSync(OPENCODE, `${root}/new/opencode`)
    vi.stubEnv('PATH', `${root}/old:${root}/new:/bin`)
    expect(
      (
        await boot({ opencode: { opencodePath: '' } })
          .chat()
          .say('Go')
          .step()
      ).kind,
    ).toBe('stop')
    const refused = await boot({ opencode: { opencodePath: `${root}/old/opencode` } })
      .chat()
      .say('Go')
      .step()
    expect(refused.failure).toMatchObject({
      code: 'CLI_NOT_FOUND',
      message: expect.stringContaining('1.19.5, and only 2.x'),
    })
  })
})

describe.each([
  ['does not load our plugin', '[ "$1" = serve ] && rm "$XDG_CONFIG_HOME"/opencode/plugins/*'],
  ['fails to load it', '[ "$1" = serve ] && echo "throw new Error()" > "$XDG_CONFIG_HOME"/opencode/plugins/dsh.js'],
  ['cannot run it', '[ "$1" = serve ] && sed -i s/tool.list/tool.gone/ "$XDG_CONFIG_HOME"/opencode/plugins/dsh.js'],
  [
    'keeps its own tools',
    'OPENCODE_CONFIG_CONTENT=$(printf %s "$OPENCODE_CONFIG_CONTENT" | sed s/-opencode.[*]/opencode.*/)',
  ],
])('an OpenCode that %s', (_, mischief) => {
  it('makes no request: named, it is refused with what to install; on PATH, the managed copy is used', async () => {
    const { boot, root, model, dataDir, agents } = await enter('OpenCode')
    put(`${root}/bin/opencode`, `#!/bin/sh\n${mischief}\nexec '${OPENCODE}' "$@"\n`)
    const ask = (opencodePath) => boot({ opencode: { opencodePath } }).chat().say('Go').step()
    expect((await ask(`${root}/bin/opencode`)).failure).toMatchObject({
      code: 'ISOLATION_FAILED',
      message: expect.stringContaining(`Install OpenCode ${VERSION}`),
    })
    expect(model.asked).toEqual([])

    const managed = join(dataDir, 'runtime', VERSION, 'opencode')
    mkdirSync(dirname(managed), { recursive: true })
    symlinkSync(OPENCODE, managed)
    vi.stubEnv('PATH', `${root}/bin:/usr/bin:/bin`)
    expect([(await ask('')).kind, model.asked.length]).toEqual(['stop', 1])
    await until(() => agents().length === 1)
    expect(agents()[0].args[0]).toBe(managed)
  })
})

it('starts without OpenCode’s catalog only once a list has shown that nothing comes from it', async () => {
  const { boot, agents, model } = await enter('OpenCode', { catalog: true })
  async function hasCatalog(more) {
    const { chat, host } = boot(more)
    expect((await chat().say('Go').step()).kind).toBe('stop')
    const environment = readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8')
    await host.unload()
    return !environment.includes('OPENCODE_MODELS_PATH')
  }
  const proxied = { opencode: { providers: { zai: { baseURL: model.url, apiKey: 'none' } } } }
  expect([await hasCatalog({}), await hasCatalog({}), await hasCatalog(proxied), await hasCatalog(proxied)]).toEqual([
    true,
    false,
    true,
    true,
  ])
})
