/** `dsh-llm-local-agents opencode install` and `opencode login`. */
import { once } from 'node:events'
import { spawn } from 'cross-spawn'
import type { Surroundings } from '../backends/backend.ts'
import { loginDatabase, loginStamp, makeHome } from '../backends/opencode/home.ts'
import { type Runtime, findRuntime, installRuntime } from '../backends/opencode/runtime.ts'
import { pickVariables } from '../backends/programs.ts'
import { writePrivate } from '../storage/json-file.ts'

/** A login needs the terminal, and perhaps a browser. */
const INTERACTIVE =
  /^(TERM|COLORTERM|BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/

export async function install(around: Surroundings): Promise<Runtime> {
  let shown = -1
  const runtime = await installRuntime(around, (received, total) => {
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
export async function auth(around: Surroundings, verb: 'login' | 'logout', args: string[]): Promise<boolean> {
  const { program } = (await findRuntime(around)) ?? (await install(around))
  const { cwd, env } = makeHome(around.scope, around)
  const settings = around.settings()
  // Without --standalone, OpenCode would leave a background service running.
  const child = spawn(program, ['auth', verb, '--standalone', ...args], {
    cwd,
    env: {
      ...pickVariables(around.env, (name) => INTERACTIVE.test(name)),
      ...env,
      OPENCODE_DB: loginDatabase(settings),
    },
    stdio: 'inherit',
  })
  around.scope.defer(() => child.kill())
  await once(child, 'exit')
  if (child.exitCode === 0) writePrivate(loginStamp(settings), '')
  return child.exitCode === 0
}
