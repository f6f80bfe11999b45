/** Finding a program, and the environment rules that all agents share. */
import { homedir } from 'node:os'
import { dirname, isAbsolute, resolve } from 'node:path'
import which from 'which'
import { expandHome } from '../config/paths.ts'
import { type Text, say } from '../messages/text.ts'

export interface Computer {
  platform: NodeJS.Platform
  env: NodeJS.ProcessEnv
  home: string
  /** The executables that a name or a path stands for, in the order of PATH. On Windows they may end in `.exe` or `.cmd`. */
  find(name: string): readonly string[]
}

export function thisComputer(env: NodeJS.ProcessEnv): Computer {
  const home = env.HOME ?? homedir()
  function find(name: string): readonly string[] {
    if (/[\\/]/.test(name)) return which.sync(resolve(expandHome(name, home)), { all: true, nothrow: true }) ?? []
    const found = which.sync(name, { path: env.PATH ?? env.Path, all: true, nothrow: true }) ?? []
    // A relative entry on PATH would run whatever the current project keeps under that name. Windows always looks there.
    return found.filter((file) => isAbsolute(file) && (process.platform !== 'win32' || dirname(file) !== process.cwd()))
  }
  return { platform: process.platform, env, home, find }
}

export function whereSought(name: string, { home }: Computer): Text {
  return /[\\/]/.test(name) ? say`at ${expandHome(name, home)}` : say`as "${name}" on PATH`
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
