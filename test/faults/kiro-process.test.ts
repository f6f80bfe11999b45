import { globSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, vi } from 'vitest'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import { ENGINES, kill } from '../support/stage.ts'
import { enter, until } from '../support/world.ts'

function furnish(home, settings) {
  for (const folder of ['settings', 'steering']) mkdirSync(join(home, '.kiro', folder), { recursive: true })
  writeFileSync(join(home, '.kiro/settings/mcp.json'), '{}')
  writeFileSync(join(home, '.kiro/settings/cli.json'), settings)
}

const filesIn = (folder) =>
  globSync(['**/*', '.kiro/**/*'], { cwd: folder }).filter((file) => statSync(join(folder, file)).isFile())

describe.each(ENGINES)('the process on %s', (name) => {
  it('runs in a private home that keeps the user’s opt-outs, without DSH’s keys', async () => {
    const { chat, kiro, home, host } = await enter(name, { switches: { quickChecks: false } })
    const settings = '\uFEFF{"telemetry.enabled": false, "chat.disableInheritingDefaultResources": false}'
    furnish(home, settings)
    const secrets = {
      DEEPSEEK_API_KEY: 'canary',
      GITHUB_TOKEN: 'canary',
      DSH_HOME: 'canary',
      KIRO_AGENT_CONFIG_DIR: 'canary',
    }
    for (const [variable, value] of Object.entries({ ...secrets, KIRO_API_KEY: 'theirs', no_proxy: 'corp.test' })) {
      vi.stubEnv(variable, value)
    }
    await chat().say('Go').step()

    const [session] = kiro.journal('session')
    const [{ env, args }] = kiro.runs('acp')
    expect(args.join(' ')).toMatch(name === 'Kiro V2' ? /--agent-engine v2/ : /--agent-engine=v3/)
    expect(session).toMatchObject({
      inherited: [],
      settings: { 'telemetry.enabled': false, 'chat.disableInheritingDefaultResources': true },
    })
    expect(JSON.stringify(kiro.journal('run'))).not.toContain('canary')
    expect(env).toMatchObject({
      HOME: home,
      KIRO_NO_AUTO_UPDATE: '1',
      KIRO_API_KEY: 'theirs',
      NO_PROXY: 'corp.test,127.0.0.1,localhost,::1',
    })
    expect(statSync(env.LOCAL_AGENTS_SCRATCH).mode & 0o777).toBe(0o700)
    expect(kiro.journal('initialize')[0].clientInfo.name).toBe('dsh-llm-local-agents')
    await host.unload()
    expect(filesIn(home).sort()).toEqual(['.kiro/settings/cli.json', '.kiro/settings/mcp.json'])
    expect(readFileSync(join(home, '.kiro/settings/cli.json'), 'utf8')).toBe(settings)
  })

  it('sends the next step to the account of a key that was changed or removed, even in mid-turn', async () => {
    let value = 'first-key'
    const services = { credentials: { resolve: async () => value && { value } } }
    const { chat, kiro, model, agents } = await enter(name, { services })
    const keys = () => kiro.runs('acp').map(({ env }) => env.KIRO_API_KEY)
    const session = chat()
    for (const words of ['One', 'Two']) await session.say(words).turn()
    expect(keys()).toEqual(['first-key'])

    model.will({ calls: [['bash', {}]] })
    await session.say('Three').turn(() => ((value = 'second-key'), 'the result'))
    expect([keys(), session.ran.length]).toEqual([['first-key', 'second-key'], 1])
    value = ''
    expect((await session.say('Four').turn()).text).toBe('Done.')
    expect([keys(), model.last.text]).toEqual([['first-key', 'second-key', undefined], expect.stringContaining('One')])
    await until(() => agents().length === 1)
  })

  it('uses the user’s home when the login needs it, and deletes its transcript there', async () => {
    const { chat, kiro, home, host, model } = await enter(name, { switches: { loginNeedsOwnHome: true } })
    expect((await chat().say('Go').step()).kind).toBe('stop')
    expect(model.last.tools).toHaveLength(2)
    expect(filesIn(home)).toHaveLength(1)
    await host.unload()
    expect([filesIn(home), kiro.journal('browser opened')]).toEqual([[], []])
  })

  it.each<Switches>([
    { ignoreProfile: 'notice' },
    { ignoreProfile: 'silent' },
    { ignoreProfile: 'echo' },
    { toolList: 'shell' },
    { toolList: 'empty frame' },
    { toolList: 'odd entry' },
    { mcp: 'failed' },
    { mcp: 'disabled' },
  ])('fails closed, before any prompt, with %o', async (switches) => {
    const { chat, kiro, agents } = await enter(name, { switches, config: { kiro: { requestTimeoutMs: 3000 } } })
    expect((await chat().say('Go').step()).code).toBe(switches.mcp ? 'BRIDGE_UNREACHABLE' : 'ISOLATION_FAILED')
    expect(kiro.journal('prompt')).toEqual([])
    await until(() => agents().length === 0)
  })

  it.each([
    { tool: 'read' },
    { tool: 'subagent' },
    { tool: 'shell' },
    { tool: 'shell', announced: false },
    { tool: 'shell', announced: false, canReject: false },
  ])('fails closed when a native tool turns up: %o', async (native) => {
    const { chat, kiro, model, agents } = await enter(name, { switches: { stubborn: !native.announced } })
    model.will({ kiro: { native } })
    expect((await chat().say('Go').step()).code).toBe('ISOLATION_FAILED')
    await until(() => agents().length === 0)
    expect(kiro.journal('native tool ran')).toEqual([])
    if (native.announced === false) {
      expect(kiro.journal('permission')).toMatchObject([
        { choice: native.canReject === false ? 'cancelled' : 'reject_once' },
      ])
    }
  })

  it('names the login, opens no browser, and recovers: at the start and on the third turn', async () => {
    const { chat, kiro, adapter } = await enter(name, { switches: { signedOut: true } })
    const signedOut = { code: 'LOGIN_REQUIRED', message: expect.stringContaining("kiro-cli' login") }
    const session = chat().say('one')
    expect(await adapter.listModels('kiro')).toContainEqual(expect.objectContaining({ id: 'auto' }))
    expect((await session.step()).failure).toMatchObject(signedOut)
    kiro.set({ signedOut: false })
    await session.step()
    await session.say('two').step()
    kiro.set({ signedOut: true })
    expect([(await session.say('three').step()).failure, (await session.step()).failure]).toMatchObject([
      signedOut,
      signedOut,
    ])
    kiro.set({ signedOut: false })
    expect((await session.step()).kind).toBe('stop')
    expect(kiro.journal('browser opened')).toEqual([])
  })

  it.each<[Switches, string]>([
    [{ exitsOn: 'initialize' }, 'TRANSPORT'],
    [{ exitsOn: 'session/new' }, 'TRANSPORT'],
    [{ deafensOn: 'initialize' }, 'TRANSPORT'],
    [{ neverAnswers: 'session/new' }, 'TIMEOUT'],
    [{ mcp: 'never' }, 'TIMEOUT'],
    [{ toolList: 'never' }, 'ISOLATION_FAILED'],
    [{ launcherAnswers: true }, 'LOGIN_REQUIRED'],
    [{ acpVersion: 2 }, 'UNSUPPORTED'],
  ])('ends a start that goes wrong, and leaves no process: %o', async (switches, code) => {
    const { chat, kiro, processes } = await enter(name, {
      switches,
      config: { kiro: { requestTimeoutMs: /TIMEOUT|ISOLATION/.test(code) ? 2000 : 20_000 } },
    })
    const session = chat().say('Go')
    expect((await (code === 'TIMEOUT' ? session.step() : session.turn())).code).toBe(code)
    expect(kiro.journal('prompt')).toEqual([])
    await until(() => processes().length === 0)
  })

  it('notices a dead launcher whose grandchild keeps the pipes open', async () => {
    const { chat, kiro, model, processes } = await enter(name, {
      switches: { launcher: true, stubborn: true },
      config: { prewarm: false },
    })
    model.will({ text: 'half', hang: true })
    const session = chat().say('Go')
    const step = session.step()
    await until(() => session.streamed)
    kill(kiro.runs('acp')[0].pid)
    expect((await step).code).toBe('TRANSPORT')
    await until(() => processes().length === 0)
  })

  it('waits at unload for a launcher that ignores SIGTERM', async () => {
    const { chat, host, processes } = await enter(name, { switches: { launcher: true, stubborn: true } })
    await chat().say('Go').step()
    expect(processes()).toHaveLength(2)
    await host.unload()
    expect(processes()).toEqual([])
  })
})

describe('Kiro', () => {
  it.each([
    ['{"telemetry.enabled": false}', {}, false],
    ['{"telemetry.enabled": false}', { loginNeedsOwnHome: true }, false],
    ['{}', {}, true],
  ])('tells V3 the user’s choice of telemetry: %s %o', async (settings, switches, telemetry) => {
    const { chat, home, kiro } = await enter('Kiro V3', { switches })
    furnish(home, settings)
    await chat().say('Go').step()
    expect(kiro.journal('session')).toMatchObject([{ telemetry }])
  })

  it.each<[Switches, string, RegExp]>([
    [{ rejectedToken: 'silent' }, 'LOGIN_REQUIRED', /rejected your login.*kiro-cli' login/],
    [{ rejectedToken: 'shown' }, 'LOGIN_REQUIRED', /kiro-cli' login.*Access denied/],
    [{ mcp: 'forbidden' }, 'BRIDGE_UNREACHABLE', /organisation does not allow.*administrator/],
    [{ mcp: 'filtered' }, 'BRIDGE_UNREACHABLE', /organisation does not allow/],
    [{ mcp: 'policy' }, 'BRIDGE_UNREACHABLE', /organisation does not allow/],
    [{ toolList: 'shell' }, 'ISOLATION_FAILED', /shell, write/],
    [{ modeSwitch: 'confirmed first', toolList: 'shell', mcp: 'never' }, 'ISOLATION_FAILED', /shell, write/],
  ])('ends a start of V3 for good, with the cause and the fix: %o', async (switches, code, message) => {
    const { chat, kiro } = await enter('Kiro V3', { switches, config: { kiro: { requestTimeoutMs: 3000 } } })
    expect((await chat().say('Go').turn()).failure).toMatchObject({ code, message: expect.stringMatching(message) })
    expect([kiro.runs('acp').length, kiro.journal('prompt')]).toEqual([1, []])
  })

  it.each(['dies', 'answersAsV2'] as const)(
    'uses V2 where V3 cannot run (%s), unless V3 was asked for',
    async (noV3) => {
      const { chat, boot, kiro, host } = await enter('Kiro V3', { switches: { noV3 } })
      expect([(await chat().say('Go').step()).kind, (await chat().say('Go').step()).kind]).toEqual(['stop', 'stop'])
      expect(kiro.runs('acp').map(({ args }) => args.includes('v2'))).toEqual([false, true, true])
      expect((await host.command('doctor kiro', 'any')).text).toContain('on V2, since V3 did not start')
      expect(
        (
          await boot({ kiro: { engine: 'v3' } })
            .chat()
            .say('Go')
            .step()
        ).code,
      ).toBe('INVALID_CONFIG')
    },
  )

  it.each([
    ['crashes once', [false, false]],
    ['crashes', [false, false, true]],
  ] as const)('gives V3 a second try when it %s', async (noV3, onV2) => {
    const { chat, kiro } = await enter('Kiro V3', { switches: { noV3 } })
    expect([(await chat().say('Go').step()).kind, kiro.runs('acp').map(({ args }) => args.includes('v2'))]).toEqual([
      'stop',
      onV2,
    ])
  })

  it('sends a long prompt in one piece once kiro.maxPromptBytes allows it', async () => {
    const { chat, model } = await enter('Kiro V3', { config: { kiro: { maxPromptBytes: 2_000_000 } } })
    await chat().say('x'.repeat(1_000_000)).step()
    expect(model.asked).toHaveLength(1)
  })

  it.each([
    ['2.33.0', 'INVALID_CONFIG'],
    ['2.9.0', 'INVALID_CONFIG'],
    ['2.33.1', undefined],
  ])('runs V3 only from 2.33.1 on: %s', async (version, code) => {
    const { chat } = await enter('Kiro V3', { switches: { version }, config: { kiro: { engine: 'v3' } } })
    expect((await chat().say('Go').step()).code).toBe(code)
  })

  it('says what to change when the build has no V2', async () => {
    const { chat } = await enter('Kiro V3', { switches: { noV2: true }, config: { kiro: { engine: 'v2' } } })
    expect((await chat().say('Go').step()).failure).toMatchObject({
      code: 'INVALID_CONFIG',
      message: expect.stringContaining('kiro.engine'),
    })
  })

  it('refuses V3 its token, and answers its request with id 0', async () => {
    const { chat, kiro } = await enter('Kiro V3')
    await chat().say('Go').step()
    expect(kiro.journal('asked')).toMatchObject([{ shell: { shellType: 'bash' }, token: { error: { code: -32601 } } }])
  })

  it('will not run without the user’s privacy settings when they cannot be read', async () => {
    const { chat, home, kiro } = await enter('Kiro V3')
    furnish(home, '{"telemetry.enabled": false,}')
    expect((await chat().say('Go').step()).failure.message).toMatch(/cli\.json: it is not a JSON object/)
    expect(kiro.runs('acp')).toEqual([])
  })

  it('is found through ~ and spaces, and in ~/.local/bin with a bare PATH', async () => {
    const { boot, kiro, home } = await enter('Kiro V3')
    expect(
      (
        await boot({ kiro: { cliPath: '~/../kiro bin/kiro-cli' } })
          .chat()
          .say('Go')
          .step()
      ).kind,
    ).toBe('stop')

    vi.stubEnv('PATH', home)
    mkdirSync(join(home, '.local/bin'), { recursive: true })
    writeFileSync(join(home, '.local/bin/kiro-cli'), readFileSync(kiro.program), { mode: 0o755 })
    expect(
      (
        await boot({ kiro: { cliPath: 'kiro-cli' } })
          .chat()
          .say('Go')
          .step()
      ).kind,
    ).toBe('stop')
  })
})
