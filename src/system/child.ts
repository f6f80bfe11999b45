/** A child process whose whole tree ends with its scope. */
import type { SpawnOptions } from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { stripVTControlCharacters } from 'node:util'
import { spawn } from 'cross-spawn'
import { Fault } from '../conversation/failure.ts'
import { type Text, say } from '../messages/text.ts'
import { SCRATCH_VARIABLE, endIfOurs, groupsBelow, killTree, thisSystem } from './process-tree.ts'
import { type Scope, abortable, withTimeout } from './scope.ts'
import { recordProcess } from './scratch.ts'

export interface Command {
  program: string
  args: string[]
  env: NodeJS.ProcessEnv
  cwd: string
  scratch: string
  /** It is killed at once, with no time to tidy up. */
  hasNothingToSave?: boolean
}

export interface Exit {
  /** The exit code, the signal, or why it could not start. */
  status: number | string | Text
  stderr: string
}

export interface Child {
  stdin: Writable
  stdout: Readable
  /** The end of what it has written to stderr. */
  stderr(): string
  exited: Promise<Exit>
  /** Call once it is up. An agent may start a server in a process group of its own, which cannot be found once the agent has died. */
  noteDescendants(): Promise<void>
}

const STDERR_TAIL = 4000
const MAX_OUTPUT = 4 * 2 ** 20

/** A grandchild can hold the pipes open for ever, so their end is awaited only this long after the exit. */
const DRAIN_MS = 100

/** On Windows, `detached` would open a console. */
export function spawnOptions(platform: NodeJS.Platform): SpawnOptions {
  return { detached: platform !== 'win32', windowsHide: true, stdio: 'pipe' }
}

export function startChild(scope: Scope, { program, args, env, cwd, scratch, hasNothingToSave }: Command): Child {
  scope.signal.throwIfAborted()
  const child = spawn(program, args, {
    ...spawnOptions(process.platform),
    cwd,
    env: { ...env, [SCRATCH_VARIABLE]: scratch },
  })
  const { pid, stdin, stdout, stderr } = child

  let tail = ''
  let drain: NodeJS.Timeout | undefined
  const readTail = (): string => stripVTControlCharacters(tail).trim()
  const exited = new Promise<Exit>((resolve) => {
    const settle = (status: number | string): void => {
      clearTimeout(drain)
      resolve({ status, stderr: readTail() })
    }
    child.on('error', (error) => settle(error.message))
    child.on('close', (code, signal) => settle(code ?? String(signal)))
    child.on('exit', (code, signal) => (drain = setTimeout(() => settle(code ?? String(signal)), DRAIN_MS)))
  })
  if (!stdin || !stdout || !stderr) {
    throw new Fault(
      'TRANSPORT',
      say`Could not start ${program}: too many open files. Close some programs, and try again.`,
    )
  }
  stderr.setEncoding('utf8').on('data', (text: string) => (tail = (tail + text).slice(-STDERR_TAIL)))
  // Whoever writes hears of a closed pipe through the write's callback.
  stdin.on('error', () => {})

  let strays: number[] = []
  async function noteDescendants(): Promise<void> {
    strays = pid ? [...(await groupsBelow(pid))].filter((group) => group !== pid) : []
    if (!scope.signal.aborted) for (const stray of strays) recordProcess(scratch, stray)
  }

  scope.defer(async () => {
    // Windows has no groups: once the process is gone, its id may be another program's.
    const gone = process.platform === 'win32' && child.exitCode !== null
    if (pid && !gone) await killTree(pid, thisSystem, hasNothingToSave)
    await Promise.all(strays.map((stray) => endIfOurs({ pid: stray, scratch })))
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy()
    await exited
  })
  if (pid) recordProcess(scratch, pid)
  return { stdin, stdout, stderr: readTail, exited, noteDescendants }
}

/** Runs a short command with no input. Under a chart it needs no timeout, since the chart closes `parent`. */
export function run(parent: Scope, command: Command, timeoutMs?: number): Promise<Exit & { stdout: string }> {
  return parent.during(async (scope) => {
    const child = startChild(scope, command)
    child.stdin.end()
    let stdout = ''
    child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += stdout.length < MAX_OUTPUT ? text : ''))
    const exited = abortable(scope.signal, child.exited)
    if (timeoutMs === undefined) return { ...(await exited), stdout }
    const line = [command.program, ...command.args].join(' ')
    const late = new Fault('TIMEOUT', say`"${line}" did not finish in ${timeoutMs / 1000} s. Try it in a terminal.`)
    return { ...(await withTimeout(timeoutMs, late, exited)), stdout }
  })
}
