/** Ending a process and all that it started, and telling whether a recorded process is still ours, on each system. */
import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { readText } from './files.ts'

/** Every agent carries its scratch folder in this variable, which is how a later DSH recognises it. */
export const SCRATCH_VARIABLE = 'LOCAL_AGENTS_SCRATCH'

const TERM = { signal: 'SIGTERM', graceMs: 1500 } as const
const KILL = { signal: 'SIGKILL', graceMs: 1000 } as const
const POLL_MS = 5

export interface System {
  platform: NodeJS.Platform
  /** Returns whether the process, or for a negative id the group, exists. */
  signal(pid: number, signal: NodeJS.Signals | 0): boolean
  /** A system tool's output; empty if it fails. */
  ask(command: string, args: string[]): Promise<string>
}

export const thisSystem: System = {
  platform: process.platform,
  signal(pid, signal) {
    try {
      return process.kill(pid, signal)
    } catch (error) {
      return error instanceof Error && 'code' in error && error.code === 'EPERM'
    }
  },
  ask: (command, args) =>
    new Promise((resolve) => execFile(command, args, { windowsHide: true, timeout: 5000 }, (_, out) => resolve(out))),
}

export interface Recorded {
  pid: number
  scratch: string
  /** Windows shows no environment, so there the start time is what identifies it. */
  startedAt?: number
}

interface ProcessRow {
  pid: number
  parent: number
  group: number
}

/** `pid` leads a process group. Launchers do not pass SIGTERM on, so each group below it is signalled. */
export async function killTree(pid: number, system: System = thisSystem, atOnce = false): Promise<void> {
  if (system.platform === 'win32') {
    await system.ask('taskkill', ['/pid', String(pid), '/T', '/F'])
    return
  }
  // Otherwise it could start a process in a new group between our look and our signal, as OpenCode does with git.
  if (atOnce) system.signal(-pid, 'SIGSTOP')
  const groups = await groupsBelow(pid, system)
  for (const { signal, graceMs } of atOnce ? [KILL] : [TERM, KILL]) {
    for (const group of groups) system.signal(-group, signal)
    for (let waited = 0, pause = POLL_MS; waited < graceMs; waited += pause, pause = Math.min(pause * 2, 100)) {
      await sleep(pause)
      if (!(await anyAlive(groups, system))) return
    }
  }
}

/** Process ids are reused, so a recorded one proves nothing by itself. */
export async function endIfOurs(record: Recorded, system: System = thisSystem): Promise<void> {
  if (await isStillOurs(record, system)) await killTree(record.pid, system)
}

async function isStillOurs(record: Recorded, system: System): Promise<boolean> {
  if (system.platform === 'win32') {
    const query = `(Get-Process -Id ${record.pid}).StartTime.ToUniversalTime().ToString('o')`
    const started = await system.ask('powershell', ['-NoProfile', '-Command', query])
    return Math.abs(Date.parse(started.trim()) - (record.startedAt ?? 0)) < 2000
  }
  for (const { pid, group } of await livingProcesses(system)) {
    if (group !== record.pid) continue
    const environment =
      system.platform === 'linux'
        ? readProc(pid, 'environ')
        : await system.ask('ps', ['-Eww', '-o', 'command=', '-p', String(pid)])
    if (environment.includes(`${SCRATCH_VARIABLE}=${record.scratch}`)) return true
  }
  return false
}

export async function groupsBelow(leader: number, system: System = thisSystem): Promise<Set<number>> {
  const rows = system.platform === 'win32' ? [] : await livingProcesses(system)
  const family = new Set(rows.filter(({ group }) => group === leader))
  for (const member of family) for (const row of rows) if (row.parent === member.pid) family.add(row)
  return new Set([leader, ...[...family].map(({ group }) => group)])
}

/** A zombie answers signals, and in a container with no init it does so for ever. */
async function anyAlive(groups: Set<number>, system: System): Promise<boolean> {
  if (![...groups].some((group) => system.signal(-group, 0))) return false
  return (await livingProcesses(system)).some(({ group }) => groups.has(group))
}

async function livingProcesses(system: System): Promise<ProcessRow[]> {
  const lines =
    system.platform === 'linux'
      ? readdirSync('/proc')
          .filter((name) => /^\d+$/.test(name))
          .map((pid) => readProc(Number(pid), 'stat').replace(/\(.*\)/s, ''))
      : (await system.ask('ps', ['-A', '-o', 'pid=,state=,ppid=,pgid='])).split('\n')
  return lines.flatMap((line) => {
    const [pid, state, parent, group] = line.trim().split(/\s+/, 4)
    return state && !state.startsWith('Z') ? [{ pid: Number(pid), parent: Number(parent), group: Number(group) }] : []
  })
}

/** Empty for a process that has just exited, or is another user's. */
function readProc(pid: number, file: string): string {
  return readText(`/proc/${pid}/${file}`) ?? ''
}
