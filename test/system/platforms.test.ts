/** Windows and macOS, with the platform injected. Only Linux is really run. */
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { findKiro } from '../../src/backends/kiro/discovery.ts'
import { INTEGRITY, releaseFor } from '../../src/backends/opencode/server/release.ts'
import { dataFolder } from '../../src/config/paths.ts'
import { spawnOptions } from '../../src/system/child.ts'
import { endIfOurs, killTree } from '../../src/system/process-tree.ts'
import { thisComputer } from '../../src/system/programs.ts'
import { launch } from '../support/dsh.ts'
import { ROOT, scratchFolder } from '../support/paths.ts'

function system(platform, answer) {
  const did = []
  const ask = async (command, args) => {
    if (command === 'taskkill') did.push([command, ...args].join(' '))
    return answer(args.join(' '), did)
  }
  return { did, platform, ask, signal: (pid, signal) => Boolean(!signal || did.push(`${signal} ${pid}`)) }
}

describe('ending a process tree', () => {
  it('uses taskkill on Windows, and starts children there with no console', async () => {
    const windows = system('win32', () => '')
    await killTree(40, windows)
    expect(windows.did).toEqual(['taskkill /pid 40 /T /F'])
    expect([spawnOptions('win32'), spawnOptions('darwin')]).toMatchObject([
      { detached: false, windowsHide: true },
      { detached: true },
    ])
  })

  it('signals each group below the leader on macOS, and escalates', async () => {
    const table = '40 Ss 1 40\n41 S 40 40\n 50 Ss 41 50\n60 Ss 1 60\n'
    const mac = system('darwin', (_, did) => (did.includes('SIGKILL -50') ? '50 Z 1 50\n' : table))
    await killTree(40, mac)
    expect(mac.did).toEqual(['SIGTERM -40', 'SIGTERM -50', 'SIGKILL -40', 'SIGKILL -50'])
  })

  it('gives no time to tidy up to a process that has nothing to save', async () => {
    const mac = system('darwin', (_, did) => (did.length > 1 ? '' : '40 Ss 1 40\n'))
    await killTree(40, mac, true)
    expect(mac.did).toEqual(['SIGSTOP -40', 'SIGKILL -40'])
  })

  it.each([
    ['darwin', 'kiro-cli LOCAL_AGENTS_SCRATCH=/s', 1],
    ['darwin', 'vim HOME=/', 0],
    ['win32', '2026-01-01T00:00:00.5Z\r\n', 1],
    ['win32', '2026-01-02T00:00:00Z\r\n', 0],
    ['win32', '', 0],
  ])('checks on %s that a recorded id is still ours: %j', async (platform, answer, kills) => {
    const computer = system(platform, (args, did) =>
      args.startsWith('-A') ? (did.length > 0 ? '' : '40 S 1 40') : answer,
    )
    await endIfOurs({ pid: 40, scratch: '/s', startedAt: Date.parse('2026-01-01T00:00:00Z') }, computer)
    expect(computer.did).toHaveLength(kills)
  })
})

describe('finding Kiro', () => {
  const find = (platform, env, files, cliPath = 'kiro-cli') => {
    const [separator, folders] = platform === 'win32' ? ['\\', env.Path?.split(';')] : ['/', env.PATH.split(':')]
    const placesOf = (name) =>
      name.includes(separator) ? [name] : (folders ?? []).map((folder) => folder + separator + name)
    const lookFor = (name) => files.filter((file) => placesOf(name).includes(file.replace(/\.(exe|cmd)$/, '')))
    return findKiro(
      cliPath,
      {
        platform,
        env,
        home: platform === 'win32' ? 'C:\\Users\\A B' : '/home/a',
        find: lookFor,
      },
      async () => true,
    ).then(({ program }) => program)
  }

  it('prefers the wrapper in ~/.local/bin, then on PATH, then the CLI on PATH, then in its usual folders', async () => {
    const files = ['/home/a/.local/bin/kiro-proxy', '/two/kiro-proxy', '/one/kiro-cli', '/usr/local/bin/kiro-cli']
    expect(await Promise.all(files.map((_, at) => find('linux', { PATH: '/one:/two' }, files.slice(at))))).toEqual(
      files,
    )
    expect(await find('linux', { PATH: '/one' }, [...files, '/one/mine'], 'mine')).toBe('/one/mine')
  })

  it.each([
    ['darwin', { PATH: '/usr/bin' }, '/Applications/Kiro CLI.app/Contents/MacOS/kiro-cli'],
    ['win32', { Path: 'C:\\Windows;C:\\npm tools' }, 'C:\\npm tools\\kiro-cli.cmd'],
    ['win32', { LOCALAPPDATA: 'D:\\Local' }, 'D:\\Local\\Kiro-Cli\\kiro-cli.exe'],
  ])('finds it on %s with %j', async (platform, env, file) => {
    expect(await find(platform, env, [file])).toBe(file)
  })

  it('lists the places searched', async () => {
    await expect(find('linux', { PATH: '/one' }, [])).rejects.toThrow(
      /not found on PATH or in its usual install folders/,
    )
  })

  it.skipIf(process.platform === 'win32')('never runs a project’s own file through a relative entry on PATH', () => {
    const found = (PATH) => thisComputer({ PATH }).find('run')
    expect([found('.ci:./.ci::.'), found(`.ci:${join(ROOT, '.ci')}`)]).toEqual([[], [join(ROOT, '.ci/run')]])
  })
})

it('runs a .cmd shim through cmd.exe on Windows', async () => {
  const folder = scratchFolder()
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'kiro-cli.cmd'), '')
  const script = `
    import processes from 'node:child_process'
    import { syncBuiltinESMExports } from 'node:module'
    Object.defineProperty(process, 'platform', { value: 'win32' })
    processes.spawn = (command, args, options) => process.exit(console.log(JSON.stringify([command, args.at(-1), options.windowsHide])))
    syncBuiltinESMExports()
    const { startChild } = await import('./src/system/child.ts')
    startChild({ signal: new AbortController().signal }, { program: '${folder}/kiro-cli.cmd', args: ['acp', 'a&b'], env: { PATHEXT: '.CMD' }, cwd: '.', scratch: '.' })`
  const { stdout } = await launch(process.execPath, ['--input-type=module', '-e', script], { cwd: ROOT }).done
  expect(JSON.parse(stdout)).toEqual([
    expect.stringMatching(/cmd\.exe$/),
    expect.stringMatching(/kiro-cli\.cmd.*acp.*(a\^+&b|"a&b")/),
    true,
  ])
})

it.each([
  ['linux', /\.local\/share\/dsh-llm-local-agents$/],
  ['darwin', /Library\/Application Support\/dsh-llm-local-agents$/],
  ['win32', /AppData.Local.dsh-llm-local-agents.Data$/],
])('keeps its data in the usual folder on %s', (platform, folder) => {
  const real = process.platform
  Object.defineProperty(process, 'platform', { value: platform })
  vi.stubEnv('XDG_DATA_HOME', undefined)
  const found = dataFolder('')
  Object.defineProperty(process, 'platform', { value: real })
  expect(found).toMatch(folder)
})

it('picks each pinned build of OpenCode for some computer, and downloads nothing unpinned', () => {
  const machines = ['linux', 'darwin', 'win32'].flatMap((platform) =>
    ['x64', 'arm64'].flatMap((arch) =>
      [true, false].flatMap((avx2) => [false, platform === 'linux'].map((musl) => ({ platform, arch, avx2, musl }))),
    ),
  )
  const unpinned = machines.find(({ arch, avx2, musl }) => arch === 'x64' && !avx2 && musl)
  const builds = machines.filter((each) => each !== unpinned).map((each) => releaseFor(each as never).build)
  expect([...new Set(builds)].sort()).toEqual(Object.keys(INTEGRITY).sort())
  expect(() => releaseFor(unpinned as never)).toThrow(/linux-x64-baseline-musl.*opencodePath/)
})
