import { execFileSync } from 'node:child_process'
import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, it, vi } from 'vitest'
import { TEST_IMAGE } from '../../../src/doctor/live.ts'
import { OPENCODE } from '../../support/paths.ts'
import { enter, until } from '../../support/world.ts'

function put(file, content) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content, { mode: 0o755 })
}

const ids = async (adapter) => (await adapter.listModels('opencode-cli')).map(({ id }) => id).sort()

describe('real OpenCode', () => {
  it('sends the model DSH’s prompt and tools, little else, and nothing of the user’s', async () => {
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
    const system = `---\nmode: all\n---\n{env:HOME} {file:${root}/AGENTS.md} !\`id\` ${'x'.repeat(200_000)}`
    await chat({ system }).say('Go').step()

    const { last } = model
    expect(last.system).toContain(system)
    expect(last.system).not.toContain(`Workspace root folder: ${root}\n`)
    expect(last.tools.map(({ name }) => name)).toEqual(['dsh_bash', 'dsh_read'])
    expect(last.system.length + last.text.length - system.length - 'Go'.length).toBeLessThan(1500)
    const environment = readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8')
    expect(JSON.stringify(last.body) + environment).not.toContain('user-canary')
    expect(environment).toMatch(/HTTPS_PROXY=[^]*NO_PROXY=127\.0\.0\.1/)
    await host.unload()
    expect([model.asked.length, model.askedAside.length]).toEqual([1, 0])
  })

  it('keeps one session parked and another streaming while a third comes and goes in the same process', async () => {
    const { chat, model, host, agents, dataDir } = await enter('OpenCode')
    model.will({ calls: [['bash', {}]] }, { text: Array(20).fill('.'), gapMs: 100 })
    const [parked, streaming] = [chat({ system: 'Parked.' }).say('Go'), chat().say('Go')]
    const [call] = (await parked.step()).calls
    const stream = streaming.step()
    await until(() => streaming.streamed)
    await chat({ sessionId: 'brief' }).say('Go').step()
    host.emit('session/disposed', { id: 'brief' })
    await until(() => globSync(`${dataDir}/scratch/*/config/opencode/agents/*`).length === 2)

    expect((await stream).text).toHaveLength(20)
    await parked.result(call, 'fine').step()
    expect(model.last).toMatchObject({ results: ['fine'], system: expect.stringContaining('Parked.') })
    expect(agents()).toHaveLength(1)
  })

  it('reports the context’s size in disjoint counts, not the sum of a turn’s calls', async () => {
    const { chat, model } = await enter('OpenCode')
    const size = () => 1000 + Math.ceil(model.last.text.length / 4)
    const session = chat()
    expect((await session.say('Go').step()).usage).toEqual({
      inputTokens: size() - 600,
      cacheReadTokens: 600,
      cacheWriteTokens: 0,
      outputTokens: 30,
      reasoningTokens: 10,
    })
    model.will({ calls: [['bash', {}]] }, { calls: [['bash', {}]] })
    const { usage } = await session.say('More').turn()
    expect(usage.inputTokens + usage.outputTokens).toBe(size() + 30)
  })

  it('passes on the provider’s wait time, and stops OpenCode’s own retry', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will({ error: 'throttled' })
    expect((await chat().say('Go').step()).failure).toMatchObject({ code: 'RATE_LIMIT', providerRetryAfterMs: 2000 })
    await new Promise((waited) => setTimeout(waited, 3000))
    expect(model.asked).toHaveLength(1)
  })

  it('reports a cut-off reply as cut off, even when OpenCode’s request for the rest succeeds', async () => {
    const { chat, model } = await enter('OpenCode')
    model.will({ text: 'first half', truncated: true }, { text: 'second half' })
    expect(await chat().say('Go').step()).toMatchObject({ kind: 'max-tokens', text: 'first half' })
  })

  it('gives a text-only model a note for an image', async () => {
    const { chat, model, host } = await enter('OpenCode')
    await chat({ model: 'local/blind' }).say('Look', host.image(TEST_IMAGE)).step()
    expect(model.last).toMatchObject({ images: 0, text: expect.stringContaining('reads only text') })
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
    expect([model.asked, processes()]).toEqual([[], []])
  })

  it('takes a provider block as people paste it, and forgets a verdict when a variable changes', async () => {
    const { boot, model, home, opencode } = await enter('OpenCode')
    put(`${home}/.key`, 'from-a-file')
    const mine = {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: '{env:MY_URL}', apiKey: '{file:~/.key}' },
      models: { bare: null },
    }
    const ask = (...more) =>
      boot({ opencode: { providers: { mine }, passEnv: [...opencode.passEnv, ...more] } })
        .chat({ model: 'mine/bare' })
        .say('Go')
        .step()
    vi.stubEnv('MY_URL', `${model.url}/v1`)
    expect((await ask()).failure.message).toContain('Add MY_URL to opencode.passEnv')
    expect([(await ask('MY_URL')).kind, model.last.authorization]).toEqual(['stop', 'Bearer from-a-file'])
    // Still this machine, but under a name that does not count as loopback.
    vi.stubEnv('MY_URL', `${model.url.replace('127.0.0.1', '[::ffff:127.0.0.1]')}/v1`)
    expect((await ask('MY_URL')).failure.message).toContain('may cost money')
  })

  it('takes a local server’s own model list, and probes for no server that is not declared', async () => {
    const { boot, model, agents } = await enter('OpenCode')
    const { chat, adapter } = boot({ opencode: { providers: { vllm: { options: { baseURL: `${model.url}/v1` } } } } })
    expect((await adapter.resolveModel('opencode-cli', 'vllm/found')).context).toEqual({ contextWindow: 64_000 })
    expect((await chat({ model: 'vllm/found' }).say('Go').step()).failure).toBeUndefined()
    const turnedOff = readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8').match(
      /(?<=-opencode\.provider\.)[\w-]+/g,
    )
    expect(turnedOff).toEqual(['claude-agent', 'ollama', 'lmstudio'])
  })

  it('starts and downloads nothing when nothing is configured', async () => {
    const { host, dataDir } = await enter('Kiro V3')
    expect([await ids(host.adapters.get('opencode-cli')), existsSync(dataDir)]).toEqual([[], false])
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
