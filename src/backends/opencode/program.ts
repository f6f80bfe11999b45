/** Which OpenCode to run: the configured one, else a 2.x on PATH, else the managed copy. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Fault } from '../../conversation/failure.ts'
import { run } from '../../system/child.ts'
import { placesOf, thisComputer } from '../../system/programs.ts'
import { makeScratch } from '../../system/scratch.ts'
import type { Environment } from '../backend.ts'
import { makeHome } from './home.ts'
import { VERSION, releaseFor, thisHardware } from './release.ts'

export interface Program {
  program: string
  version: string
  how: string
}

/** Finds one without downloading. */
export async function findProgram(environment: Environment): Promise<Program | undefined> {
  const computer = thisComputer(environment.env)
  const { opencodePath } = environment.settings().opencode
  const places = opencodePath
    ? placesOf(opencodePath, computer)
    : ['opencode', 'opencode2'].flatMap((name) => placesOf(name, computer))
  const programs = places.flatMap((place) => computer.executable(place) ?? [])
  const fix = 'Point opencode.opencodePath at OpenCode 2.x, or leave it empty to have one downloaded.'

  for (const program of new Set(programs)) {
    const version = await versionOf(program, environment)
    if (version?.startsWith('2.')) {
      return { program, version, how: opencodePath ? 'from opencode.opencodePath' : 'on PATH' }
    }
    if (opencodePath) {
      const found = version ? `is OpenCode ${version}, and only 2.x is supported` : 'gave no version'
      throw new Fault('CLI_NOT_FOUND', `${program} ${found}. ${fix}`)
    }
  }
  if (opencodePath) throw new Fault('CLI_NOT_FOUND', `OpenCode was not found. ${fix} Searched: ${places.join(', ')}.`)
  return existsSync(managed(environment).program) ? managed(environment) : undefined
}

export async function installProgram(
  environment: Environment,
  onProgress: (received: number, total: number) => void = () => {},
): Promise<Program> {
  const runtime = managed(environment)
  if (existsSync(runtime.program)) return runtime
  const { download, usersSources } = await import('./download.ts')
  const release = releaseFor(await thisHardware())
  await environment.scope.during((scope) => {
    const scratch = makeScratch(scope, environment.settings().dataDir)
    return download({ scope, scratch, target: runtime.program, release, sources: usersSources(), onProgress })
  })
  return runtime
}

function managed({ settings }: Environment): Program {
  const name = process.platform === 'win32' ? 'opencode.exe' : 'opencode'
  return { program: join(settings().dataDir, 'runtime', VERSION, name), version: VERSION, how: 'the managed copy' }
}

function versionOf(program: string, environment: Environment): Promise<string | undefined> {
  return environment.scope.during(async (scope) => {
    const command = { program, args: ['--version'], ...makeHome(scope, environment) }
    const exit = await run(scope, command, 15_000).catch(() => undefined)
    return /\d+\.\d+\.\d+/.exec(exit?.stdout ?? '')?.[0]
  })
}
