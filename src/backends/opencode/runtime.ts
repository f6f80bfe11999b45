/** Which OpenCode to run: the configured one, else a 2.x on PATH, else the managed copy. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { run } from '../../actors/child.ts'
import { makeScratch } from '../../actors/scratch.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Surroundings } from '../backend.ts'
import { placesOf, thisMachine } from '../programs.ts'
import { makeHome } from './home.ts'
import { VERSION, releaseFor, thisHardware } from './release.ts'

export interface Runtime {
  program: string
  version: string
  how: string
}

/** Finds one without downloading. */
export async function findRuntime(around: Surroundings): Promise<Runtime | undefined> {
  const machine = thisMachine(around.env)
  const { opencodePath } = around.settings().opencode
  const places = opencodePath
    ? placesOf(opencodePath, machine)
    : ['opencode', 'opencode2'].flatMap((name) => placesOf(name, machine))
  const programs = places.flatMap((place) => machine.executable(place) ?? [])
  const fix = 'Point opencode.opencodePath at OpenCode 2.x, or leave it empty to have one downloaded.'

  for (const program of new Set(programs)) {
    const version = await versionOf(program, around)
    if (version?.startsWith('2.')) {
      return { program, version, how: opencodePath ? 'from opencode.opencodePath' : 'on PATH' }
    }
    if (opencodePath) {
      const found = version ? `is OpenCode ${version}, and only 2.x is supported` : 'gave no version'
      throw new Fault('CLI_NOT_FOUND', `${program} ${found}. ${fix}`)
    }
  }
  if (opencodePath) throw new Fault('CLI_NOT_FOUND', `OpenCode was not found. ${fix} Searched: ${places.join(', ')}.`)
  return existsSync(managed(around).program) ? managed(around) : undefined
}

export async function installRuntime(
  around: Surroundings,
  onProgress: (received: number, total: number) => void = () => {},
): Promise<Runtime> {
  const runtime = managed(around)
  if (existsSync(runtime.program)) return runtime
  const { download, usersSources } = await import('./download.ts')
  const release = releaseFor(await thisHardware())
  await around.scope.during((scope) => {
    const scratch = makeScratch(scope, around.settings().dataDir)
    return download({ scope, scratch, target: runtime.program, release, sources: usersSources(), onProgress })
  })
  return runtime
}

function managed({ settings }: Surroundings): Runtime {
  const name = process.platform === 'win32' ? 'opencode.exe' : 'opencode'
  return { program: join(settings().dataDir, 'runtime', VERSION, name), version: VERSION, how: 'the managed copy' }
}

function versionOf(program: string, around: Surroundings): Promise<string | undefined> {
  return around.scope.during(async (scope) => {
    const command = { program, args: ['--version'], ...makeHome(scope, around) }
    const exit = await run(scope, command, 15_000).catch(() => undefined)
    return /\d+\.\d+\.\d+/.exec(exit?.stdout ?? '')?.[0]
  })
}
