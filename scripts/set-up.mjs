// Gets a fresh clone ready: a Node that DSH can run on, the dependencies, the test host, and the builds.
// It runs on Node 20, and uses nothing that is not built in.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('..', import.meta.url))
const cache = join(root, '.cache')
const windows = process.platform === 'win32'

export function run(program, args, options = {}) {
  const shell = windows && program === 'npm'
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', shell, ...options })
  if (error) console.error(error.message)
  if (status !== 0) process.exit(status ?? 1)
}

/** Returns the Node to use, and puts it first on PATH. */
export function findNode() {
  const [major, minor] = process.versions.node.split('.').map(Number)
  if (major >= 24 || (major === 22 && minor >= 19)) return process.execPath
  const prefix = join(cache, 'node')
  const node = windows ? join(prefix, 'node.exe') : join(prefix, 'bin', 'node')
  if (!existsSync(node)) {
    if (spawnSync('micromamba', ['--version']).status !== 0) {
      console.error(
        `DSH needs Node 22.19+ or 24+, and this is ${process.versions.node}. Install one from https://nodejs.org, or install micromamba.`,
      )
      process.exit(1)
    }
    console.error(
      `DSH does not run on Node ${process.versions.node}; fetching Node 24 from conda-forge into .cache/node.`,
    )
    run('micromamba', ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'nodejs=24'])
  }
  process.env.PATH = dirname(node) + delimiter + process.env.PATH
  return node
}

/** `npm ci`, unless this lockfile is already installed. */
export function install(folder) {
  const cwd = join(root, folder)
  const stamp = join(cwd, 'node_modules', '.installed-lockfile')
  const wanted = createHash('sha256')
    .update(readFileSync(join(cwd, 'package-lock.json')))
    .digest('hex')
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return
  console.error(`Installing the packages of ${folder === '.' ? 'the build' : folder}.`)
  run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error', '--include=dev'], { cwd })
  writeFileSync(stamp, wanted)
}

/** Packs the plugin, which builds it, and bundles the Kiro simulator so that it starts quickly. */
export async function buildAll() {
  mkdirSync(cache, { recursive: true })
  rmSync(join(cache, 'profiles'), { recursive: true, force: true }) // The tests' copies of the last tarball.
  run(process.execPath, ['scripts/build.mjs'])
  run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', '.cache'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  })
  const { name, version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  renameSync(join(cache, `${name}-${version}.tgz`), join(cache, 'plugin.tgz'))
  const { build } = await import('esbuild')
  const entryPoints = [join(root, 'test/support/kiro-simulator/main.ts')]
  await build({
    entryPoints,
    outfile: join(cache, 'kiro-simulator.cjs'),
    bundle: true,
    platform: 'node',
  })
}
