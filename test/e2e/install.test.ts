import { execFileSync } from 'node:child_process'
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { extract } from 'tar'
import { describe, expect, it, onTestFinished } from 'vitest'
import { put } from '../support/command-line.ts'
import { launch } from '../support/dsh.ts'
import { CLI, ROOT, TARBALL, scratchFolder } from '../support/paths.ts'
import { inRealDsh } from './support.ts'

/** The working tree, committed to a repository of its own. */
function clone(folder) {
  const git = (cwd, ...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.test', ...args], {
      cwd,
      encoding: 'utf8',
    })
  for (const file of git(ROOT, 'ls-files', '-co', '--exclude-standard').trim().split('\n')) {
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file))
  }
  for (const args of ['init -q', 'add -A', 'commit -qm copy']) git(folder, ...args.split(' '))
  return folder
}

/** The build installs its packages with the npm settings and cache that installed them here. */
function npmEnvironment(dsh) {
  const npm = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|cache|userconfig)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
  )
  return {
    npm_config_cache: join(homedir(), '.npm'),
    npm_config_registry: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
    ...Object.fromEntries(npm),
    PATH: `${dsh.env.PATH}:${process.env.PATH}`,
  }
}

const blocksOf = (file) =>
  [...readFileSync(join(ROOT, file), 'utf8').matchAll(/```sh\n([^]*?)```/g)].map(([, lines]) =>
    lines.replaceAll(/ +#.*/g, ''),
  )

it(
  'installs, upgrades under a running DSH, and uninstalls, by the README’s own lines',
  { timeout: 600_000 },
  async () => {
    const { dsh, root, web, dataDir, opencode, config } = await inRealDsh('OpenCode', undefined)
    const [setUp, removal] = [
      blocksOf('README.md')[0],
      blocksOf('README.md').find((lines) => lines.includes('uninstall')),
    ]
    expect(blocksOf('README.zh.md')).toEqual(blocksOf('README.md'))
    const cwd = clone(join(root, 'my clone'))
    // The oldest pnpm that DSH ships is Desktop's.
    put(
      `${root}/bin/pnpm`,
      `#!/bin/sh\nexec node '${ROOT}/test/support/later-host/node_modules/pnpm/bin/pnpm.mjs' "$@"\n`,
    )
    const env = { ...dsh.env, ...npmEnvironment(dsh), PATH: `${root}/bin:${npmEnvironment(dsh).PATH}` }
    const paste = (lines) => launch('sh', ['-ec', lines], { env, cwd }).done
    expect(await paste(setUp)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/✓ web[^]*✓ headless[^]*DSH Desktop/),
    })
    expect(existsSync(join(cwd, 'test/node_modules'))).toBe(false)
    const installed = join(dsh.home, 'profiles/web/node_modules/dsh-llm-local-agents')
    expect(readdirSync(join(installed, 'visualizations')).sort()).toEqual(
      globSync('*.svg', { cwd: join(ROOT, 'visualizations') }).sort(),
    )

    dsh.configure({ provider: 'deepseek-official', model: 'deepseek-v4-flash' }, { ...config, opencode })
    const server = await web()
    const chat = await server.open()
    await chat.select({ provider: 'kiro', model: 'auto' })
    expect(await dsh.task('Hello')).toMatchObject({ code: 0, stdout: 'Done.\n' })

    const report = join(cwd, 'src/host/chat-report.ts')
    writeFileSync(report, readFileSync(report, 'utf8').replace('Cost:', 'Upgraded:'))
    expect((await paste(setUp)).code).toBe(0)
    await chat.select({ provider: 'opencode-cli', model: 'local/one' })
    expect([(await chat.turn('Hello')).kind, (await chat.command('/agents')).text]).toEqual([
      'completed',
      expect.stringContaining('Cost:'),
    ])
    expect((await paste(removal)).stderr).toContain('Stop it first')
    await server.stop()
    const restarted = await web()
    expect((await restarted.attach(chat.sessionId).command('/agents')).text).toContain('Upgraded:')
    await restarted.stop()
    expect(readdirSync(join(dsh.home, 'packages/dsh-llm-local-agents'))).toHaveLength(1)

    put(join(dataDir, 'mine.txt'), '')
    expect(await paste(removal)).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('Restart') })
    expect([
      readdirSync(dataDir),
      readFileSync(join(dsh.home, 'settings.yaml'), 'utf8').includes('agent-default-model'),
    ]).toEqual([['mine.txt'], false])
    expect(readFileSync(join(dsh.home, 'profiles/headless/package.json'), 'utf8')).not.toContain('local-agents')
  },
)

it('packs source maps, the docs, whole notices, and charts with their types', async () => {
  const folder = scratchFolder()
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const ours = join(folder, 'node_modules/dsh-llm-local-agents')
  mkdirSync(ours, { recursive: true })
  await extract({ file: TARBALL, cwd: ours, strip: 1 })
  symlinkSync(join(ROOT, 'node_modules/xstate'), join(folder, 'node_modules/xstate'))
  expect(
    ['dist/index.js.map', 'docs/opencode.md', 'icon.svg', 'locale/zh.json'].filter(
      (file) => !existsSync(join(ours, file)),
    ),
  ).toEqual([])
  const targets = globSync('{.,docs}/*.md', { cwd: ours }).flatMap((page) =>
    [...readFileSync(join(ours, page), 'utf8').matchAll(/\]\((?!https:)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    ),
  )
  expect(targets).toContain('visualizations/turn.svg')
  expect(targets.filter((file) => !existsSync(join(ours, file)))).toEqual([])
  const notices = readFileSync(join(ours, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8').split('-'.repeat(80))
  expect(notices.filter((notice) => /\[object|undefined/.test(notice) || notice.length < 100)).toEqual([])

  const [, example] = /```ts\n(import \{ getShortestPaths[^]*?)```/.exec(
    readFileSync(join(ours, 'docs/testing.md'), 'utf8'),
  )
  const program = `${example}
    import * as all from 'dsh-llm-local-agents/machines'
    const counts = Object.entries(all.samples).map(([name, sample]) => {
      const machine = all.MACHINES.find(({ id }) => id.replace('-', '') === name.toLowerCase())!
      return getShortestPaths(machine, sample as never).length
    })
    console.log(counts.length, Math.min(...counts) > 5)
    // @ts-expect-error
    samples.pool.named.other = { type: 'nonsense' }`
  writeFileSync(join(folder, 'use.mts'), program)
  const run = (...args) => launch(process.execPath, args, { cwd: folder }).done
  expect(
    await run(
      `${ROOT}/node_modules/typescript/bin/tsc`,
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--skipLibCheck',
      'use.mts',
    ),
  ).toMatchObject({ code: 0, stdout: '' })
  const printed = example.match(/(?<=^\/\/ ).*\n/gm).join('')
  expect((await run('use.mts')).stdout).toBe(`${printed}9 true\n`)
})

describe('installing (every other test uses the packed tarball)', () => {
  it('works from a linked folder', async () => {
    const { dsh } = await inRealDsh('Kiro V3', undefined)
    await dsh.add('headless', [ROOT])
    expect(await dsh.task('Hello')).toMatchObject({ code: 0, stdout: 'Done.\n' })
  })

  it('works from a git URL', { timeout: 600_000 }, async () => {
    const { dsh, root } = await inRealDsh('Kiro V3', undefined)
    const url = `git+file://${clone(join(root, 'repository'))}`
    await dsh.add('headless', [`--allow-build=dsh-llm-local-agents@${url}`, url], npmEnvironment(dsh))
    expect(await dsh.task('Hello')).toMatchObject({ code: 0, stdout: 'Done.\n' })
  })

  it('gives the command the config that DSH composes, and does not guess at what it cannot read', async () => {
    const { dsh, dataDir, kiro, project } = await inRealDsh('Kiro V3', 'web')
    const patch = (file, config) =>
      writeFileSync(join(dsh.home, file, 'cordis.patch.yml'), `- id: llm-local-agents\n  config:\n    ${config}\n`)
    const doctor = (...args) => launch(process.execPath, [CLI, 'doctor', ...args], { env: dsh.env, cwd: project }).done
    writeFileSync(join(dsh.home, 'settings.yaml'), `llm-local-agents: { kiro: { cliPath: ${kiro.program} } }`)

    patch('profiles/web', "dataDir: !!js dshHomePath('a')\n    prewarm: !!js 1 > 0")
    expect(await doctor()).toMatchObject({ code: 1, stderr: expect.stringContaining('Pass --data-dir') })
    expect((await doctor('--data-dir', dataDir)).code).toBe(0)
    patch('.', `{ dataDir: ${dataDir}, kiro: { engine: v2 } }`)
    expect(await doctor()).toMatchObject({ code: 0, stdout: expect.stringContaining('engine v2') })
    patch('.', '{ key: "canary')
    expect((await doctor()).stderr).toBe(
      'DSH cannot read its config. Run "dsh --profile web --dump-config" to see why.\n',
    )
    expect((await doctor('--profile', 'wbe')).stderr).toContain('no profile "wbe"')
  })

  it('deletes the data folder of each profile', async () => {
    const { dsh, root, project } = await inRealDsh('Kiro V3', undefined)
    for (const profile of ['web', 'headless']) await dsh.add(profile)
    rmSync(join(dsh.home, 'settings.yaml'))
    const folders = [join(root, 'of web'), join(dsh.env.XDG_DATA_HOME, 'dsh-llm-local-agents')]
    put(
      join(dsh.home, 'profiles/web/cordis.patch.yml'),
      `- { id: llm-local-agents, config: { dataDir: ${folders[0]} } }`,
    )
    for (const folder of folders) put(join(folder, 'plugin.log'), '# dsh-llm-local-agents\n')
    const { done } = launch(process.execPath, [CLI, 'uninstall', '--delete-data'], { env: dsh.env, cwd: project })
    expect(await done).toMatchObject({ code: 0, stderr: '' })
    expect(folders.filter((folder) => existsSync(folder))).toEqual([])
  })

  it('offers the command in the profile, and leaves old sessions readable once removed', async () => {
    const { dsh, web } = await inRealDsh('Kiro V3', undefined)
    await dsh.add('web')
    expect(await dsh.run('plugin', '--profile', 'web', 'exec', 'dsh-llm-local-agents', 'doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('All checks passed'),
    })
    const server = await web()
    const chat = await server.open()
    await chat.turn('Remember me')
    expect((await chat.command('/agents doctor')).text).toContain('✓ kiro isolation')
    await server.stop()

    expect((await dsh.run('plugin', '--profile', 'web', 'remove', 'dsh-llm-local-agents')).code).toBe(0)
    expect(JSON.stringify(await (await web()).attach(chat.sessionId).events(undefined))).toMatch(/Remember me.*Done\./)
  })
})
