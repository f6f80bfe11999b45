/** Where the Kiro CLI is. */
import { posix, win32 } from 'node:path'
import { Fault } from '../../conversation/failure.ts'
import { type Text, say } from '../../messages/text.ts'
import { type Computer, whereSought } from '../../system/programs.ts'
import { option } from './options.ts'

export interface Found {
  program: string
  how: Text
  /** Programs named `kiro-proxy` that were passed over. */
  skipped: string[]
}

type Search = [how: Text, places: string[]]

const WRAPPER = say`the kiro-proxy wrapper`

/** Unrelated programs are also named `kiro-proxy`, so one is taken only if `wrapsKiro` says that it is a wrapper. */
export async function findKiro(
  cliPath: string,
  computer: Computer,
  wrapsKiro: (program: string) => Promise<boolean>,
): Promise<Found> {
  const named: Search = [say`from ${option('cliPath')}`, [cliPath]]
  const searches = cliPath === 'kiro-cli' ? defaultSearches(computer) : [named]
  const skipped: string[] = []
  for (const [how, places] of searches) {
    for (const program of new Set(places.flatMap((place) => computer.find(place)))) {
      if (how !== WRAPPER || (await wrapsKiro(program))) return { program, how, skipped }
      skipped.push(program)
    }
  }
  const searched =
    cliPath === 'kiro-cli' ? say`on PATH or in its usual install folders` : whereSought(cliPath, computer)
  throw new Fault(
    'CLI_NOT_FOUND',
    say`Kiro CLI was not found ${searched}. Install it from https://kiro.dev/cli, or set ${option('cliPath')} to the program.`,
  )
}

function defaultSearches(computer: Computer): Search[] {
  const paths = computer.platform === 'win32' ? win32 : posix
  const local = paths.join(computer.home, '.local', 'bin')
  const usualFolders = [local, ...installFolders(computer)]
  return [
    [WRAPPER, [paths.join(local, 'kiro-proxy'), 'kiro-proxy']],
    [say`on PATH`, ['kiro-cli']],
    // A DSH started from the desktop has a bare PATH.
    [say`in a usual install folder`, usualFolders.map((folder) => paths.join(folder, 'kiro-cli'))],
  ]
}

function installFolders({ platform, env, home }: Computer): string[] {
  if (platform === 'darwin') {
    return ['/opt/homebrew/bin', '/usr/local/bin', '/Applications/Kiro CLI.app/Contents/MacOS']
  }
  if (platform !== 'win32') return ['/usr/local/bin', '/usr/bin']
  return [
    `${env.LOCALAPPDATA ?? `${home}\\AppData\\Local`}\\Kiro-Cli`,
    `${env.ProgramFiles ?? 'C:\\Program Files'}\\Kiro-Cli`,
  ]
}
