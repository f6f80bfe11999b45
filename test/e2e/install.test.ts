import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { launch } from '../support/dsh.ts'
import { CLI, ROOT } from '../support/paths.ts'
import { inRealDsh } from './support.ts'

/** The working tree, committed to a repository of its own. */
function gitUrl(folder) {
  const git = (cwd, ...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.test', ...args], {
      cwd,
      encoding: 'utf8',
    })
  for (const file of git(ROOT, 'ls-files', '-co', '--exclude-standard').trim().split('\n')) {
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file))
  }
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'copy'],
  ]) {
    git(folder, ...args)
  }
  return `git+file://${folder}`
}

describe('installing (every other test uses the packed tarball)', () => {
  it('works from a linked folder', async () => {
    const { dsh } = await inRealDsh('Kiro V3', undefined)
    await dsh.add('headless', [ROOT])
    expect(await dsh.task('Hello')).toMatchObject({ code: 0, stdout: 'Done.\n' })
  })

  it('works from a git URL', { timeout: 600_000 }, async () => {
    const { dsh, root } = await inRealDsh('Kiro V3', undefined)
    const url = gitUrl(join(root, 'repository'))
    // The build installs the development packages, with the npm settings and cache that installed them here.
    const npm = Object.entries(process.env).filter(([name]) =>
      /^(npm_config_(registry|cache|userconfig)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
    )
    const env = {
      npm_config_cache: join(homedir(), '.npm'),
      npm_config_registry: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
      npm_config_audit: 'false',
      npm_config_prefer_offline: 'true',
      ...Object.fromEntries(npm),
      PATH: `${dsh.env.PATH}:${process.env.PATH}`,
    }
    await dsh.add('headless', [`--allow-build=dsh-llm-local-agents@${url}`, url], env)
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
