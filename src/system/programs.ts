/** Finding a program, and the environment rules that all agents share. */
import { homedir } from 'node:os'
import { posix, resolve, win32 } from 'node:path'
import which from 'which'
import { expandHome } from '../config/paths.ts'

export interface Computer {
  platform: NodeJS.Platform
  env: NodeJS.ProcessEnv
  home: string
  /** The executable that `path` names. On Windows that may be `path` plus `.exe` or `.cmd`. */
  executable(path: string): string | undefined
}

export function thisComputer(env: NodeJS.ProcessEnv): Computer {
  const executable = (path: string): string | undefined => which.sync(resolve(path), { nothrow: true }) ?? undefined
  return { platform: process.platform, env, home: env.HOME ?? homedir(), executable }
}

export const pathsOf = ({ platform }: Computer): typeof posix => (platform === 'win32' ? win32 : posix)

/** Where `name` may be: itself if it is a path, else in each folder on PATH. */
export function placesOf(name: string, computer: Computer): string[] {
  if (/[\\/]/.test(name)) return [expandHome(name, computer.home)]
  const paths = pathsOf(computer)
  const folders = (computer.env.PATH ?? computer.env.Path ?? '').split(paths.delimiter)
  // A relative entry would run whatever the current project keeps under that name.
  return folders.filter((folder) => paths.isAbsolute(folder)).map((folder) => paths.join(folder, name))
}

export function whereSought(name: string, { home }: Computer): string {
  return /[\\/]/.test(name) ? `at ${expandHome(name, home)}` : `as "${name}" on PATH`
}

/** Without this, an agent would ask the user's proxy for the bridge, or for one of the `others`. */
export function bypassProxyForLoopback(env: NodeJS.ProcessEnv, others: string[] = []): NodeJS.ProcessEnv {
  const listed = [env.NO_PROXY, env.no_proxy].flatMap((list) => list?.split(',') ?? []).map((host) => host.trim())
  const hosts = [...new Set([...listed, '127.0.0.1', 'localhost', '::1', ...others])].filter(Boolean).join(',')
  return { ...env, NO_PROXY: hosts, no_proxy: hosts }
}

export function pickVariables(env: NodeJS.ProcessEnv, keep: (name: string) => boolean): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => keep(name)))
}
