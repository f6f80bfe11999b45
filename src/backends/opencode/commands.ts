/** `dsh-llm-local-agents opencode install` and `opencode login`. */
import { once } from 'node:events'
import { spawn } from 'cross-spawn'
import { writePrivate } from '../../system/files.ts'
import { pickVariables } from '../../system/programs.ts'
import type { Environment } from '../backend.ts'
import { loginDatabase, loginStamp, makeHome } from './home.ts'
import { type Program, findProgram, installProgram } from './program.ts'

/** A login needs the terminal, and perhaps a browser. */
const INTERACTIVE =
  /^(TERM|COLORTERM|BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/

export async function install(environment: Environment): Promise<Program> {
  let shown = -1
  const runtime = await installProgram(environment, (received, total) => {
    const steps = Math.floor((received / total) * 20)
    if (!(steps >= 0 && steps <= 20) || steps === shown) return
    shown = steps
    const bar = `[${'#'.repeat(steps).padEnd(20)}] ${Math.round(received / 1e6)} of ${Math.round(total / 1e6)} MB`
    process.stderr.write(process.stderr.isTTY && steps < 20 ? `${bar}\r` : `${bar}\n`)
  })
  console.log(`OpenCode ${runtime.version} is at ${runtime.program}`)
  return runtime
}

/** Runs one of OpenCode's own `auth` commands in the isolated home. Returns whether it succeeded. */
export async function auth(environment: Environment, verb: 'login' | 'logout', args: string[]): Promise<boolean> {
  const { program } = (await findProgram(environment)) ?? (await install(environment))
  const { cwd, env } = makeHome(environment.scope, environment)
  const settings = environment.settings()
  // Without --standalone, OpenCode would leave a background service running.
  const child = spawn(program, ['auth', verb, '--standalone', ...args], {
    cwd,
    env: {
      ...pickVariables(environment.env, (name) => INTERACTIVE.test(name)),
      ...env,
      OPENCODE_DB: loginDatabase(settings),
    },
    stdio: 'inherit',
  })
  environment.scope.defer(() => child.kill())
  await once(child, 'exit')
  if (child.exitCode === 0) writePrivate(loginStamp(settings), '')
  return child.exitCode === 0
}
