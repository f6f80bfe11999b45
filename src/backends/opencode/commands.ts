/** `dsh-llm-local-agents opencode install`, `login` and `logout`. */
import { once } from 'node:events'
import { spawn } from 'cross-spawn'
import { writePrivate } from '../../system/files.ts'
import { pickVariables } from '../../system/programs.ts'
import { loginDatabase, loginStamp, makeHome } from './home.ts'
import type { OpenCodeEnvironment } from './options.ts'
import { type Program, Programs } from './program.ts'

/** A login needs the terminal, and perhaps a browser. */
const INTERACTIVE =
  /^(TERM|COLORTERM|BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/

export async function install(environment: OpenCodeEnvironment): Promise<Program> {
  let shown = -1
  const program = await new Programs(environment).install(environment.scope, ({ percent, received, total }) => {
    const steps = Math.floor(percent / 5)
    if (steps === shown) return
    shown = steps
    const bar = `[${'#'.repeat(steps).padEnd(20)}] ${Math.round(received / 1e6)} of ${Math.round(total / 1e6)} MB`
    process.stderr.write(process.stderr.isTTY && steps < 20 ? `${bar}\r` : `${bar}\n`)
  })
  console.log(`OpenCode ${program.version} is at ${program.path}`)
  return program
}

/** Runs one of OpenCode's own `auth` commands in the isolated home. Returns whether it succeeded. */
export async function auth(
  environment: OpenCodeEnvironment,
  verb: 'login' | 'logout',
  args: string[],
): Promise<boolean> {
  const { path } = (await new Programs(environment).find(environment.scope)) ?? (await install(environment))
  const { cwd, env } = makeHome(environment.scope, environment)
  const settings = environment.settings()
  // Without --standalone, OpenCode would leave a background service running.
  const child = spawn(path, ['auth', verb, '--standalone', ...args], {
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
