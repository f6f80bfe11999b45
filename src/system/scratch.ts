/** Private folders that end with their scope, and the reaping of those that a killed DSH left behind. */
import { mkdirSync, mkdtempSync, readlinkSync, writeFileSync } from 'node:fs'
import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { digest } from '../conversation/digest.ts'
import { Fault, isDiskFull, messageOf } from '../conversation/failure.ts'
import { endIfOurs, thisSystem } from './process-tree.ts'
import type { Scope } from './scope.ts'

/** Where a process id means something: on one computer, and on Linux in one container of it. */
const PID_SPACE = digest(hostname(), process.platform === 'linux' && readlinkSync('/proc/self/ns/pid')).slice(0, 8)

/** With the start time, since a DSH in a container has the same process id at every start. */
const OWNER = `${process.pid}-${Math.round(performance.timeOrigin).toString(36)}.${PID_SPACE}-`

const FOLDER_NAME = /^(?<pid>\d+)-[\da-z]+(\.(?<space>\w+))?-\w{6}$/

/** An owner elsewhere cannot be seen, so it shows that it is alive by touching its folders. */
const TOUCH_INTERVAL_MS = 600_000
const ABANDONED_AFTER_MS = 24 * 3_600_000

export const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 5 })

export const scratchRoot = (dataDir: string): string => join(dataDir, 'scratch')

export function makeScratch(scope: Scope, dataDir: string): string {
  return makeOwnedFolder(scope, scratchRoot(dataDir))
}

/** Its name says which process owns it, so it also serves as a lock that a crash cannot leave shut. */
export function makeOwnedFolder(scope: Scope, root: string): string {
  scope.signal.throwIfAborted()
  const path = makeFolder(root)
  const touch = (): void => void utimes(path, new Date(), new Date()).catch(() => {}) // It is being removed.
  const toucher = setInterval(touch, TOUCH_INTERVAL_MS).unref()
  scope.defer(() => {
    clearInterval(toucher)
    return remove(path)
  })
  return path
}

function makeFolder(root: string): string {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 })
    return mkdtempSync(join(root, OWNER))
  } catch (error) {
    if (isDiskFull(error)) throw error
    throw new Fault(
      'INVALID_CONFIG',
      `Cannot write to ${root} (${messageOf(error)}). Set dataDir to a writable folder.`,
    )
  }
}

export function recordProcess(scratch: string, pid: number): void {
  writeFileSync(join(scratch, `group-${pid}`), '')
}

/** How many folders in `root` have a living owner. */
export async function countOwners(root: string): Promise<number> {
  const names = await readdir(root).catch(() => [])
  const orphans = await Promise.all(names.map((name) => isOrphan(root, name)))
  return names.length - orphans.filter(Boolean).length
}

export async function reap(dataDir: string): Promise<void> {
  const root = scratchRoot(dataDir)
  const names = await readdir(root).catch(() => [])
  await Promise.all(names.map(async (name) => (await isOrphan(root, name)) && reapFolder(join(root, name))))
}

async function isOrphan(root: string, name: string): Promise<boolean> {
  const { pid, space } = FOLDER_NAME.exec(name)?.groups ?? {}
  if (!pid) return false
  if (space === PID_SPACE) {
    return Number(pid) === process.pid ? !name.startsWith(OWNER) : !thisSystem.signal(Number(pid), 0)
  }
  const touched = await stat(join(root, name)).catch(() => undefined) // Its owner has just removed it.
  return touched !== undefined && Date.now() - touched.mtimeMs > ABANDONED_AFTER_MS
}

async function reapFolder(scratch: string): Promise<void> {
  for (const name of await readdir(scratch)) {
    const pid = Number(/^group-(\d+)$/.exec(name)?.[1])
    if (!(pid > 1)) continue
    const { mtimeMs: startedAt } = await stat(join(scratch, name))
    await endIfOurs({ pid, scratch, startedAt })
  }
  await remove(scratch)
}
