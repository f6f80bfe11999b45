/** Where the Kiro CLI is. */
import { Fault } from '../../conversation/failure.ts'
import { type Machine, pathsOf, placesOf } from '../programs.ts'

export interface Found {
  program: string
  how: string
}

export function findKiro(cliPath: string, machine: Machine): Found {
  const searches =
    cliPath === 'kiro-cli' ? defaultSearches(machine) : { 'from kiro.cliPath': placesOf(cliPath, machine) }
  for (const [how, places] of Object.entries(searches)) {
    for (const place of places) {
      const program = machine.executable(place)
      if (program) return { program, how }
    }
  }
  const searched = [...new Set(Object.values(searches).flat())].join(', ')
  throw new Fault(
    'CLI_NOT_FOUND',
    `Kiro CLI was not found. Install it from https://kiro.dev/cli, or set kiro.cliPath to the program. Searched: ${searched || 'an empty PATH'}.`,
  )
}

function defaultSearches(machine: Machine): Record<string, string[]> {
  const paths = pathsOf(machine)
  const local = paths.join(machine.home, '.local', 'bin')
  return {
    'the kiro-proxy wrapper': [paths.join(local, 'kiro-proxy'), ...placesOf('kiro-proxy', machine)],
    'on PATH': placesOf('kiro-cli', machine),
    // A DSH started from the desktop has a bare PATH.
    'in a usual install folder': [local, ...installFolders(machine)].map((folder) => paths.join(folder, 'kiro-cli')),
  }
}

function installFolders({ platform, env, home }: Machine): string[] {
  if (platform === 'darwin') return ['/opt/homebrew/bin', '/usr/local/bin', '/Applications/Kiro CLI.app/Contents/MacOS']
  if (platform !== 'win32') return ['/usr/local/bin', '/usr/bin']
  return [
    `${env.LOCALAPPDATA ?? `${home}\\AppData\\Local`}\\Kiro-Cli`,
    `${env.ProgramFiles ?? 'C:\\Program Files'}\\Kiro-Cli`,
  ]
}
