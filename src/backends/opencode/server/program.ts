/** Which OpenCode to run: the configured one, else a 2.x on PATH, else the managed copy. */
import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod'
import type { Settings } from '../../../config/schema.ts'
import { digest } from '../../../conversation/digest.ts'
import { Fault } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { run } from '../../../system/child.ts'
import { readJson, writeJson } from '../../../system/files.ts'
import { thisComputer, whereSought } from '../../../system/programs.ts'
import type { Scope } from '../../../system/scope.ts'
import { makeScratch } from '../../../system/scratch.ts'
import { option } from '../config/options.ts'
import { makeHome } from './home.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { USUAL_BYTES, VERSION, managedProgram, releaseFor, thisHardware } from './release.ts'

export interface Program {
  path: string
  version: string
  source: 'settings' | 'path' | 'own' | 'managed'
}

export interface Progress {
  percent: number
  received: number
  total: number
}

const FIX = say`Point ${option('opencodePath')} at OpenCode 2.x, or leave it empty to have one downloaded.`

/** Another version of OpenCode might migrate the user's database to a schema that their own OpenCode cannot read. */
const NOT_OWN = say`With ${option('useOwnSetup')}, your own OpenCode must be version 2.x, since no other may open its logins. Upgrade it, or set ${option('opencodePath')} to it.`

const VERSION_TIMEOUT_MS = 15_000

export class Programs {
  /** The percentage of a download that is under way. */
  percent: number | undefined
  /** The one that was started last. */
  started: Program | undefined
  /** The programs on PATH that turned out to be unfit. */
  readonly #rejected = new Set<string>()

  /**
   * Finds a program without downloading one. `onAsk` hears of each program that is run for its version, and must then
   * bound that wait itself.
   */
  async find(scope: Scope, config: OpenCodeConfig, onAsk?: (candidate: Program) => void): Promise<Program | undefined> {
    const computer = thisComputer(config.env)
    const { opencodePath, useOwnSetup } = config.options
    const source = opencodePath ? 'settings' : useOwnSetup ? 'own' : 'path'
    // OpenCode's installer puts it there, and a DSH started from the desktop has a bare PATH.
    const usual = ['opencode', 'opencode2', ...(useOwnSetup ? ['~/.opencode/bin/opencode'] : [])]

    for (const path of new Set((opencodePath ? [opencodePath] : usual).flatMap((name) => computer.find(name)))) {
      if (source === 'path' && this.#rejected.has(path)) continue
      onAsk?.({ path, version: '', source })
      const version = await versionOf(path, scope, config, onAsk ? undefined : VERSION_TIMEOUT_MS)
      if (version?.startsWith('2.')) return { path, version, source }
      if (opencodePath) {
        const found = version ? say`is OpenCode ${version}, and only 2.x is supported` : say`gave no version`
        throw new Fault('CLI_NOT_FOUND', say`${path} ${found}. ${FIX}`)
      }
    }
    if (opencodePath) {
      throw new Fault('CLI_NOT_FOUND', say`OpenCode was not found ${whereSought(opencodePath, computer)}. ${FIX}`)
    }
    if (useOwnSetup) throw new Fault('CLI_NOT_FOUND', NOT_OWN)
    const managed = managedIn(config.settings)
    return existsSync(managed.path) ? managed : undefined
  }

  reject({ path }: Program): void {
    this.#rejected.add(path)
  }

  /** Fetches the managed copy, unless it is there. `onProgress` hears of each whole percent. */
  async install(parent: Scope, settings: Settings, onProgress: (progress: Progress) => void): Promise<Program> {
    const managed = managedIn(settings)
    if (existsSync(managed.path)) return managed
    const { download, usersSources } = await import('./download.ts')
    const release = releaseFor(await thisHardware())
    let last = -1
    const count = (received: number, length: number): void => {
      // A registry need not say how long the file is.
      const total = Math.max(received, length || USUAL_BYTES)
      const percent = Math.floor((100 * received) / total)
      if (percent !== last) onProgress({ percent: (this.percent = last = percent), received, total })
    }
    await parent.during((scope) => {
      scope.defer(() => (this.percent = undefined))
      const scratch = makeScratch(scope, settings.dataDir)
      return download({ scope, scratch, target: managed.path, release, sources: usersSources(), onProgress: count })
    })
    return managed
  }
}

const managedIn = ({ dataDir }: Settings): Program => ({
  path: managedProgram(dataDir),
  version: VERSION,
  source: 'managed',
})

/** Running `--version` is slow, so a 2.x version is cached until the program's file changes. */
async function versionOf(
  program: string,
  parent: Scope,
  config: OpenCodeConfig,
  timeoutMs: number | undefined,
): Promise<string | undefined> {
  const file = join(config.settings.dataDir, 'cache', 'opencode-version.json')
  const { size, ctimeMs } = statSync(program)
  const stamp = digest(program, size, ctimeMs)
  const kept = readJson(file, z.object({ stamp: z.literal(stamp), version: z.string() }))
  if (kept) return kept.version
  const exit = await parent.during((scope) =>
    run(scope, { program, args: ['--version'], ...makeHome(scope, config) }, timeoutMs).catch((error: unknown) => {
      if (!(error instanceof Fault)) throw error
    }),
  )
  parent.signal.throwIfAborted()
  const version = /\d+\.\d+\.\d+/.exec(exit?.stdout ?? '')?.[0]
  if (version?.startsWith('2.')) writeJson(file, { stamp, version })
  return version
}
