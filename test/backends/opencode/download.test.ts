import { execFileSync } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { type AddressInfo, connect } from 'node:net'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { download, usersSources } from '../../../src/backends/opencode/server/download.ts'
import { INTEGRITY, VERSION } from '../../../src/backends/opencode/server/release.ts'
import { Scope } from '../../../src/system/scope.ts'
import { launch } from '../../support/dsh.ts'
import { CACHE, CLI, RELEASE, ROOT, scratchFolder } from '../../support/paths.ts'
import { enter } from '../../support/world.ts'

async function registry(respond) {
  const asked = []
  const server = createServer((request, response) => respond(response, asked.push(request.url)))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { server, asked, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/npm/` }
}

const serving = (bytes) =>
  registry((response) => response.writeHead(200, { 'content-length': bytes.length }).end(bytes))

async function smallRelease() {
  const root = scratchFolder()
  onTestFinished(() => rmSync(root, { recursive: true }))
  const binary = randomBytes(200_000)
  mkdirSync(join(root, 'package/bin'), { recursive: true })
  writeFileSync(join(root, 'package/bin/opencode'), binary)
  writeFileSync(join(root, 'package/bin/other'), '')
  const bytes = execFileSync('tar', ['cz', 'package'], { cwd: root })
  const release = { build: 'linux-x64', integrity: `sha512-${createHash('sha512').update(bytes).digest('base64')}` }
  const target = join(root, 'runtime/opencode')
  const fetchFrom = (registries, proxy = undefined) =>
    download({
      scope: new Scope(console.warn),
      scratch: mkdtempSync(join(root, 's')),
      target,
      release,
      sources: { registries, proxy, noProxy: undefined },
      onProgress() {},
    })
  const installed = () =>
    existsSync(target) && readFileSync(target).equals(binary) && readdirSync(join(root, 'runtime'))
  return { bytes, fetchFrom, installed, root }
}

describe('the download', () => {
  it('pins what the registry publishes', () => {
    const { packages } = JSON.parse(readFileSync(join(ROOT, 'test/support/dsh-host/package-lock.json'), 'utf8'))
    for (const [build, integrity] of Object.entries(INTEGRITY)) {
      expect(packages[`node_modules/@opencode/cli-${build}`]).toMatchObject({ version: VERSION, integrity })
    }
  })

  it('leaves nothing after a cut, corrupt or missing file, and goes on to the mirror', async () => {
    const { bytes, fetchFrom, installed, root } = await smallRelease()
    const cut = await registry((response) =>
      response
        .writeHead(200, { 'content-length': bytes.length })
        .write(bytes.subarray(0, 999), () => response.destroy()),
    )
    const corrupt = await serving(Buffer.concat([bytes, Buffer.from('x')]))
    const missing = await registry((response) => response.writeHead(404).end())
    await expect(fetchFrom([cut.url, corrupt.url, missing.url])).rejects.toThrow(
      /could not be downloaded.*SHA-512.*HTTP 404.*opencodePath/,
    )
    expect(existsSync(join(root, 'runtime'))).toBe(false)

    const good = await serving(bytes)
    const redirecting = await registry((response) => response.writeHead(302, { location: good.url }).end())
    await fetchFrom([corrupt.url, redirecting.url])
    expect([installed(), redirecting.asked]).toEqual([
      ['opencode'],
      ['/npm/@opencode/cli-linux-x64/-/cli-linux-x64-2.2.5.tgz'],
    ])
  })

  it('survives two at once', async () => {
    const { bytes, fetchFrom, installed } = await smallRelease()
    const { url } = await serving(bytes)
    await Promise.all([fetchFrom([url]), fetchFrom([url])])
    expect(installed()).toEqual(['opencode'])
  })

  it('goes through the proxy', async () => {
    const { bytes, fetchFrom, installed } = await smallRelease()
    const [origin, proxy] = [await serving(bytes), await serving('')]
    const tunnels = []
    proxy.server.on('connect', (request, socket) => {
      tunnels.push(request.url)
      socket.write('HTTP/1.1 200 OK\r\n\r\n')
      socket
        .on('error', () => {})
        .pipe(connect(Number(new URL(origin.url).port), '127.0.0.1').on('error', () => {}))
        .pipe(socket)
    })
    for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, undefined)
    await fetchFrom([origin.url], new URL(proxy.url).origin)
    expect([installed(), tunnels]).toEqual([['opencode'], [new URL(origin.url).host]])
  })

  it('takes the registry from the user’s .npmrc, then npmmirror', async () => {
    const { root } = await smallRelease()
    writeFileSync(join(root, '.npmrc'), 'registry=http://127.0.0.1:1/\nhttps-proxy=http://127.0.0.1:2/\n')
    for (const name of Object.keys(process.env).filter((each) => /^npm_config_/i.test(each))) {
      vi.stubEnv(name, undefined)
    }
    vi.stubEnv('npm_config_userconfig', join(root, '.npmrc'))
    expect(usersSources()).toMatchObject({
      registries: ['http://127.0.0.1:1/', 'https://registry.npmmirror.com/'],
      proxy: 'http://127.0.0.1:2/',
    })
    vi.unstubAllEnvs()
  })
})

describe('the managed runtime, from the real package', () => {
  /** Installing the test host has put it in npm's cache. */
  function realPackage() {
    const file = join(CACHE, `opencode-cli-${RELEASE.build}-${VERSION}.tgz`)
    if (!existsSync(file)) {
      execFileSync('npm', ['pack', '--silent', '--prefer-offline', `@opencode/cli-${RELEASE.build}@${VERSION}`], {
        cwd: CACHE,
      })
    }
    return readFileSync(file)
  }

  /** If the loopback registry failed, the mirror would be asked for through this proxy, and refused. */
  const fenced = (url) => ({ npm_config_registry: url, HTTPS_PROXY: new URL(url).origin, NO_PROXY: '127.0.0.1' })

  it('is fetched once when first needed, and then runs', { timeout: 240_000 }, async () => {
    const { url, asked } = await serving(realPackage())
    const { chat, dataDir } = await enter('OpenCode', { config: { opencode: { opencodePath: '' } } })
    for (const [name, value] of Object.entries(fenced(url))) vi.stubEnv(name, value)
    expect((await Promise.all([chat().say('Go').step(), chat().say('Go').step()])).map(({ kind }) => kind)).toEqual([
      'stop',
      'stop',
    ])
    expect([asked.length, readdirSync(join(dataDir, 'runtime', VERSION))]).toEqual([1, ['opencode']])
  })

  it('is fetched by "opencode install", with a progress bar', { timeout: 240_000 }, async () => {
    const { url, asked } = await serving(realPackage())
    const { env, dataDir } = await enter('OpenCode')
    const install = () =>
      launch(process.execPath, [CLI, 'opencode', 'install', '--data-dir', dataDir], { env: { ...env, ...fenced(url) } })
        .done
    expect(await install()).toMatchObject({ code: 0, stderr: expect.stringMatching(/\[#{20}\] \d+ of \d+ MB/) })
    expect([(await install()).stdout, asked.length]).toEqual([
      expect.stringContaining(join(dataDir, 'runtime', VERSION)),
      1,
    ])
  })
})
