/** Fetches OpenCode's binary from an npm registry. The binary is moved into place only after its hash has been verified. */
import { createHash } from 'node:crypto'
import { createWriteStream, existsSync } from 'node:fs'
import { chmod, mkdir, rename } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import loadNpmConfig from '@pnpm/npm-conf'
import { extract } from 'tar'
import { Fault, describeError, isDiskFull } from '../../../conversation/failure.ts'
import { type Text, listOf, say } from '../../../messages/text.ts'
import { sendHttp } from '../../../system/http.ts'
import type { Scope } from '../../../system/scope.ts'
import { option } from '../config/options.ts'
import { type Release, VERSION } from './release.ts'

export interface Sources {
  registries: string[]
  proxy: string | undefined
  noProxy: string | undefined
}

export interface Download {
  scope: Scope
  /** On the same volume as `target`. */
  scratch: string
  target: string
  release: Release
  sources: Sources
  onProgress: (received: number, total: number) => void
}

const MIRROR = 'https://registry.npmmirror.com/'
const STALL_MS = 30_000
const MAX_BYTES = 512 * 2 ** 20

/** The user's own npm settings. A project's `.npmrc` is ignored, so that a project cannot redirect the download. */
export function usersSources(): Sources {
  const { config } = loadNpmConfig({ global: true })
  const setting = (name: string): string | undefined => {
    const value = config.get(name)
    return typeof value === 'string' && value ? value : undefined
  }
  const registries = [setting('@opencode:registry') ?? setting('registry'), MIRROR].filter((url) => url !== undefined)
  return {
    registries: [...new Set(registries)],
    proxy: setting('https-proxy') ?? setting('proxy'),
    noProxy: setting('noproxy'),
  }
}

export async function download(job: Download): Promise<void> {
  const { build } = job.release
  const problems: Text[] = []
  for (const registry of job.sources.registries) {
    try {
      const url = `${registry.replace(/\/$/, '')}/@opencode/cli-${build}/-/cli-${build}-${VERSION}.tgz`
      return await install(await fetchVerified(url, job), job)
    } catch (error) {
      job.scope.signal.throwIfAborted()
      if (isDiskFull(error)) throw error
      problems.push(say`${URL.parse(registry)?.host ?? say`the configured registry`}: ${describeError(error)}`)
    }
  }
  throw new Fault(
    'CLI_NOT_FOUND',
    say`OpenCode ${VERSION} could not be downloaded (${listOf(...problems)}). Check your npm registry and proxy, or install OpenCode 2.x and set ${option('opencodePath')}.`,
  )
}

async function fetchVerified(url: string, { scope, scratch, release, sources, onProgress }: Download): Promise<string> {
  const { proxy, noProxy } = sources
  const { statusCode, headers, body } = await sendHttp(url, {
    signal: scope.signal,
    proxy: { ...(proxy && { httpProxy: proxy, httpsProxy: proxy }), ...(noProxy && { noProxy }) },
    maxBytes: MAX_BYTES,
    stallMs: STALL_MS,
    followsRedirects: true,
  })
  if (statusCode !== 200) {
    await body.dump()
    throw new Error(`HTTP ${statusCode}`)
  }
  const archive = join(scratch, 'opencode.tgz')
  const hash = createHash('sha512')
  async function* count(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let received = 0
    for await (const chunk of chunks) {
      hash.update(chunk)
      onProgress((received += chunk.length), Number(headers['content-length']))
      yield chunk
    }
  }
  await pipeline(body, count, createWriteStream(archive))
  if (`sha512-${hash.digest('base64')}` !== release.integrity) {
    throw new Fault('CLI_NOT_FOUND', say`its SHA-512 is not the pinned one`)
  }
  return archive
}

async function install(archive: string, { scratch, target }: Download): Promise<void> {
  const name = basename(target)
  await extract({
    file: archive,
    cwd: scratch,
    strip: 2,
    // Otherwise a failed write, as on a full disk, is only a warning.
    strict: true,
    preserveOwner: false,
    filter: (path) => path === `package/bin/${name}`,
  })
  await chmod(join(scratch, name), 0o755)
  await mkdir(dirname(target), { recursive: true })
  // Another download may have won, and Windows will not replace a program that is running.
  if (!existsSync(target)) await rename(join(scratch, name), target)
}
