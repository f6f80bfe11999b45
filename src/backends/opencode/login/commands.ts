/** `dsh-llm-local-agents opencode install`, `login` and `logout`. */
import { once } from 'node:events'
import { spawn } from 'cross-spawn'
import * as z from 'zod'
import { Fault } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { run } from '../../../system/child.ts'
import { shellWord } from '../../../system/commands.ts'
import { writePrivate } from '../../../system/files.ts'
import { parseObject } from '../../../system/json.ts'
import { pickVariables } from '../../../system/programs.ts'
import { makeHome } from '../server/home.ts'
import { compact, forgetLogin, loginDatabase, loginStamp, prepareDatabase } from './database.ts'
import type { Settings } from '../../../config/schema.ts'
import type { Scope } from '../../../system/scope.ts'
import type { Configuration } from '../../backend.ts'
import type { OpenCodeOptions } from '../config/options.ts'
import { type OpenCodeConfig, resolveConfig } from '../config/resolve.ts'
import { type Program, Programs } from '../server/program.ts'

const logins = z.array(z.object({ connections: z.array(z.object({ type: z.string() })) }))

/** A login needs the terminal, and perhaps a browser. */
const INTERACTIVE =
  /^(TERM|COLORTERM|BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/

export async function install(settings: Settings, scope: Scope): Promise<Program> {
  let shown = -1
  const program = await new Programs().install(scope, settings, ({ percent, received, total }) => {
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
  configuration: Configuration<OpenCodeOptions>,
  scope: Scope,
  verb: 'login' | 'logout',
  args: string[],
): Promise<boolean> {
  const config = resolveConfig(configuration)
  const { settings } = config
  const program = (await new Programs().find(scope, config)) ?? (await install(settings, scope))
  if (config.own) {
    throw new Error(
      `With opencode.useOwnSetup, the logins are your own OpenCode’s. Run "${shellWord(program.path)} auth ${verb}".`,
    )
  }
  const database = loginDatabase(settings)
  if (await prepareDatabase(settings)) {
    console.error(`${database} was damaged, and has been set aside as login.db.damaged.`)
  }
  const { cwd, env } = makeHome(scope, config, database)
  // Without --standalone, OpenCode would leave a background service running.
  const child = spawn(program.path, ['auth', verb, '--standalone', ...args], {
    cwd,
    env: { ...pickVariables(config.env, (name) => INTERACTIVE.test(name)), ...env },
    stdio: 'inherit',
  })
  scope.defer(() => child.kill())
  await once(child, 'exit')
  if (child.exitCode !== 0) return false
  writePrivate(loginStamp(settings), '')
  // A key that was removed or replaced is still in the file's free pages.
  if (verb === 'logout' && (await countLogins(scope, config, program, database)) === 0) forgetLogin(settings)
  else await compact(database)
  return true
}

/** Asks OpenCode for the list, because its answer contains no keys. */
export function countLogins(
  parent: Scope,
  config: OpenCodeConfig,
  { path }: Program,
  database: string,
): Promise<number> {
  return parent.during(async (scope) => {
    const args = ['auth', 'list', '--standalone', '--format', 'json']
    const { stdout, status } = await run(scope, { program: path, args, ...makeHome(scope, config, database) }, 30_000)
    const listed = logins.safeParse(parseObject(stdout)).data
    if (!listed) throw new Fault('SERVER', say`OpenCode could not list the logins in ${database} (${status}).`)
    return listed.flatMap(({ connections }) => connections).filter(({ type }) => type === 'credential').length
  })
}
