import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { isOurFile } from '../../src/system/ownership.ts'
import { checkRecording } from '../backends/kiro/play.ts'
import { commandLineOf, put } from '../support/command-line.ts'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import type { Asked, Reply } from '../support/model-server.ts'
import { ROOT } from '../support/paths.ts'
import { callIn, readRecordings } from '../support/recordings.ts'
import { ENGINES, type TargetName } from '../support/stage.ts'
import { enter } from '../support/world.ts'

async function commandLine(name: TargetName, switches: Switches = {}, config = {}) {
  const world = await enter(name, { switches })
  return { ...world, ...commandLineOf(world, config) }
}

describe('doctor', () => {
  it.each([...ENGINES, 'OpenCode'] as const)(
    'passes on %s without a prompt, in a report that is safe to paste',
    async (name) => {
      const { run, model, kiro, section } = await commandLine(name, { quickChecks: false })
      const { code, stdout } = await run(['doctor', section], { HTTPS_PROXY: 'http://me:proxy-canary@127.0.0.1:9' })
      expect(code).toBe(0)
      for (const check of [
        'folders',
        'proxy',
        'program',
        'login',
        'catalog',
        'isolation',
        name === 'OpenCode' ? 'provider local' : 'bridge',
      ]) {
        expect(stdout).toMatch(new RegExp(`✓ \\w+ ${check}: `))
      }
      expect(stdout.includes('✓ kiro balance: Plan: KIRO PRO, with 992.95 of 1,000')).toBe(name !== 'OpenCode')
      expect(stdout).not.toMatch(/canary|user@example/)
      expect([model.asked, model.askedAside, kiro.journal('prompt')]).toEqual([[], [], []])
    },
  )

  it.each<[Switches, string[], RegExp]>([
    [{}, ['--cli-path', '~/missing'], /^program: .*not found at ~\/missing.*set kiro\.cliPath/],
    [{ signedOut: true }, [], /^login: .*kiro-cli' login/],
    [{ listModels: 'fail' }, [], /^catalog: .*kiro-cli' chat --list-models/],
    [{ mcp: 'disabled' }, [], /^bridge: .*MCP is allowed/],
    [{ rejectedToken: 'silent' }, [], /^bridge: .*rejected your login/],
    [{ ignoreProfile: 'silent' }, [], /^isolation: .*did not load our agent profile/],
    [{}, ['--data-dir', '/dev/null/data'], /^folders: .*Set dataDir/],
  ])('names the fix, and exits 1, with %o %s', async (switches, args, finding) => {
    const { doctor, kiro } = await commandLine('Kiro V3', switches)
    const { code, failed } = await doctor(...args)
    expect([code, failed[0], kiro.journal('browser opened')]).toEqual([1, expect.stringMatching(finding), []])
  })

  it('warns of a plan that is used up, and says nothing of one that Kiro does not give', async () => {
    const usageBreakdowns = [{ resourceType: 'CREDIT', used: 50, limit: 50 }]
    const { run, kiro } = await commandLine('Kiro V3', { usage: { usageBreakdowns, overagesEnabled: true } })
    expect(await run(['doctor'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/! kiro balance: .*Further use is billed/),
    })
    kiro.set({ usage: 'never' })
    expect(await run(['doctor'])).toMatchObject({ code: 0, stdout: expect.not.stringContaining('balance') })
  })

  it('says when it has found the proxy wrapper, and names a misspelt setting', async () => {
    const { doctor, home, kiro } = await commandLine('Kiro V2', {}, { kiro: { cliPath: 'kiro-cli', engin: 'v3' } })
    mkdirSync(join(home, '.local/bin'), { recursive: true })
    writeFileSync(join(home, '.local/bin/kiro-proxy'), readFileSync(kiro.program), { mode: 0o755 })
    expect((await doctor()).details).toMatchObject({
      program: '~/.local/bin/kiro-proxy (the kiro-proxy wrapper)',
      version: '2.35.0, engine v2',
      settings: expect.stringContaining('Did you mean "kiro.engine"?'),
      backend: expect.stringMatching(/^not set up/),
    })
  })

  it.each<[TargetName, object, RegExp]>([
    ['Kiro V3', { kiro: { enabled: false } }, /^backends: None can be used/],
    ['OpenCode', { opencode: { modelAllowlist: ['one'] } }, /^allowlist: .*Did you mean "local\/one"/],
    ['Kiro V2', { kiro: { engine: 'v2', cliPath: '/bin/false' } }, /^version: .*is not Kiro CLI/],
    ['Kiro V2', { kiro: { engine: 'v2', cliPath: '/bin/ls' } }, /^version: .*is not Kiro CLI/],
  ])('says why no model can be used on %s with %j', async (name, config, finding) => {
    expect((await (await commandLine(name, {}, config)).doctor()).failed).toEqual([expect.stringMatching(finding)])
  })

  it('does not fail someone who uses only OpenCode, or offer them Kiro’s models', async () => {
    const { doctor, boot, kiro, home } = await commandLine(
      'OpenCode',
      { signedOut: true },
      { kiro: { cliPath: 'kiro-cli' } },
    )
    expect(await doctor()).toMatchObject({
      code: 0,
      details: { backend: expect.stringMatching(/^not set up\. Kiro CLI was not found on PATH/) },
    })
    expect(
      await boot({ kiro: { cliPath: 'kiro-cli' } })
        .host.adapters.get('kiro')
        .listModels('kiro'),
    ).toEqual([])
    put(join(home, '.local/bin/kiro-cli'), readFileSync(kiro.program))
    expect(await doctor()).toMatchObject({
      code: 0,
      details: { backend: expect.stringContaining('Run "~/.local/bin/kiro-cli login"') },
    })
    expect((await doctor('kiro')).code).toBe(1)
  })

  it('gives Kiro the key in DSH’s credential store', async () => {
    const { doctor, kiro, home, root } = await commandLine('Kiro V3')
    put(join(home, '.dsh/.credentials.yaml'), 'KIRO_API_KEY: stored-key\n')
    put(`${root}/wrapper`, `#!/bin/sh\n[ "$KIRO_API_KEY" = stored-key ] && exec '${kiro.program}' "$@"\n`)
    expect(await doctor('--cli-path', `${root}/wrapper`)).toMatchObject({ code: 0, failed: [] })
  })

  it('explains itself, and a wrong argument', async () => {
    const { run } = await commandLine('Kiro V3')
    expect((await run(['doctor', '--help'])).stdout).toMatch(/--data-dir[^]*--cli-path[^]*--json[^]*--live/)
    expect(await run(['doctor', 'kiro-cli'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('kiro, opencode'),
    })
    expect(await run(['inspect', 'none.json'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Cannot open none.json'),
    })
  })
})

/** A model that does as it is asked, from what it was really given. */
function obliging({ news, text, system, images }: Asked): Reply {
  const request = /look up the keys? (.*?)(?:,? and tell|once)/i.exec(news)?.[1]
  if (request && !/Use no tool|<result/.test(news)) {
    return { calls: request.match(/(?<=")\w+(?=")/g).map((key) => ['lookup', { key }]) }
  }
  return { text: `${(system + text).match(/\b\d{6}\b/g)?.join(' ')} ${images > 0 ? 'Red' : ''}` }
}

describe('doctor --live', () => {
  it.each<[TargetName, Switches, object]>([
    [
      'Kiro V2',
      {},
      {
        'runs calls concurrently': 'yes',
        'a held call, on cancel, is': 'closed',
        'starts the V2 engine': 'yes',
        login: 'signed in',
      },
    ],
    [
      'Kiro V2',
      { drop: 'leave', loginNeedsOwnHome: true },
      { 'a held call, on cancel, is': 'left open', login: expect.stringContaining('only in your own KIRO_HOME') },
    ],
    [
      'Kiro V3',
      {},
      {
        'delivers a result of 40000 characters whole': 'yes',
        'delivers a prompt of 650000 characters whole': expect.stringMatching(/^yes.*maxPromptBytes/),
        'offers tools with no loading call': 'yes',
        'leaves compaction to DSH': expect.stringMatching(/^yes, at 8\d%/),
        'remembers the message after such a cancel': 'yes',
        'loads a session in a new process': expect.stringMatching(/^yes/),
        'answers a prompt while busy with': expect.stringContaining('already running'),
      },
    ],
    [
      'Kiro V3',
      {
        noV2: true,
        cutResults: true,
        sequential: true,
        drop: 'notify',
        defersTools: true,
        compactsAnyway: true,
        cutsPrompts: true,
        load: 'loses profile',
      },
      {
        'delivers a prompt of 650000 characters whole': expect.stringContaining('saw 2 of 4'),
        'offers tools with no loading call': expect.stringMatching(/^no/),
        'leaves compaction to DSH': expect.stringMatching(/^no:/),
        'loads a session in a new process': expect.stringMatching(/^no: .*profile/),
        'starts the V2 engine': expect.stringContaining('cannot run that engine'),
        'delivers a result of 40000 characters whole': expect.stringMatching(/^no/),
        'runs calls concurrently': expect.stringMatching(/^no/),
        'a held call, on cancel, is': expect.stringContaining('notifications/cancelled'),
      },
    ],
    ['OpenCode', {}, { 'follows the system prompt': 'yes' }],
  ])('holds its conversation on %s with %o, and says what it saw', async (name, switches, seen) => {
    const { doctor, model, dataDir, section, kiro } = await commandLine(name, switches)
    model.otherwise = obliging
    const { code, failed, details, stderr } = await doctor(
      section,
      '--live',
      ...(name === 'OpenCode' ? ['--model', 'local/one'] : []),
    )
    expect([code, failed, stderr]).toEqual([0, [], expect.stringMatching(/about \d+ requests/)])
    expect(details).toMatchObject(seen)
    const spent = kiro.journal('model call').reduce((sum, { credits }) => sum + credits, 0)
    expect(spent).toBeLessThanOrEqual(Number(/an estimated ([\d.]+)/.exec(stderr)?.[1] ?? 0))
    expect(Object.keys(details).filter((check) => check.startsWith('live'))).toHaveLength(6)
    const wire = readFileSync(join(dataDir, 'wire-trace.jsonl'), 'utf8')
    expect(wire).toContain(name === 'OpenCode' ? 'tool-result' : 'session/prompt')
    expect(isOurFile(join(dataDir, 'wire-trace.jsonl'))).toBe(true)
    expect(wire).not.toMatch(/Bearer|project number|alpha|127\.0\.0\.1|\/tmp\/|example\.com/)
    if (name === 'OpenCode' || Object.keys(switches).length > 0) return

    const recordings = readRecordings(dataDir)
    const checks = []
    for (const recording of recordings) checkRecording(recording, (_, run) => checks.push(run))
    for (const run of checks) await run()
    expect(
      recordings
        .flatMap(({ turns }) => turns)
        .flat()
        .filter(callIn).length,
    ).toBeGreaterThan(4)
    expect(checks.length).toBeGreaterThan(recordings.length)
  })

  it('saves the traffic of a start that fails', async () => {
    const { doctor, dataDir, kiro } = await commandLine('Kiro V3', { mcp: 'failed' })
    expect([(await doctor('--live')).code, kiro.journal('prompt')]).toEqual([1, []])
    expect(readFileSync(join(dataDir, 'wire-trace.jsonl'), 'utf8')).toContain('"status":"failed"')
  })

  it('estimates what the docs say that it spends', async () => {
    const { doctor, model } = await commandLine('Kiro V3')
    model.otherwise = obliging
    const { stderr } = await doctor('kiro', '--live')
    const [, credits] = /an estimated ([\d.]+), for .* to claude-haiku/.exec(stderr)
    expect(readFileSync(join(ROOT, 'docs/troubleshooting.md'), 'utf8')).toContain(`about ${credits} on a Haiku`)
  })

  it.each([
    [500, /^[01]\.\d s/],
    [60_000, /^more than \d\.\d s/],
  ])('measures a deadline of %s ms with --slow', async (deadlineMs, measured) => {
    const { doctor, model } = await commandLine('Kiro V2', { deadlineMs }, { parkTimeoutMs: 2000 })
    model.otherwise = obliging
    const { failed, details } = await doctor('--live', '--slow')
    expect([failed, details['live slow tool'], details['gives up on a held call after']]).toEqual([
      [],
      expect.stringContaining('got a result'),
      expect.stringMatching(measured),
    ])
  })

  it('fails when the model does not get what it was sent', async () => {
    const { doctor, model } = await commandLine('Kiro V3', { rejectsImages: true })
    model.otherwise = obliging
    expect(await doctor('--live')).toMatchObject({ code: 1, failed: [expect.stringMatching(/^live image/)] })
  })
})
