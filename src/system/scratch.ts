/** Private folders that end with their scope, and the reaping of those that a killed DSH left behind. */
import { mkdirSync, mkdtempSync, readlinkSync, writeFileSync } from 'node:fs'
import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { hostname } from 'node:os'
import { basename, join } from 'node:path'
import { digest } from '../conversation/digest.ts'
import { Fault, isDiskFull, messageOf } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'
import { pathsIn } from './ownership.ts'
import { endIfOurs, thisSystem } from './process-tree.ts'
import type { Scope } from './scope.ts'

/** Where a process id means something: on one computer, and on Linux in one container of it. */
const PID_SPACE = digest(hostname(), process.platform === 'linux' && readlinkSync('/proc/self/ns/pid')).slice(0, 8)

/** With the start time, since a DSH in a container has the same process id at every start. */
const OWNER = `${process.pid}-${Math.round(performance.timeOrigin).toString(36)}.${PID_SPACE}-`

/** The process id, the start time, the id space and six random characters. Version 0.1 left out the id space. */
const FOLDER_NAME = /^(?<pid>\d+)-[\da-z]{8,9}(\.(?<space>[\da-f]{8}))?-[\dA-Za-z]{6}$/

const PROCESS_RECORD = /^group-(\d+)$/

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
      say`Cannot write to ${root} (${messageOf(error)}). Set dataDir to a writable folder.`,
    )
  }
}

export function recordProcess(scratch: string, pid: number): void {
  writeFileSync(join(scratch, `group-${pid}`), '')
}

/** How many of our folders in `root` have a living owner. */
export async function countOwners(root: string): Promise<number> {
  const orphans = await Promise.all(ownedFoldersIn(root).map(isOrphan))
  return orphans.filter((orphan) => !orphan).length
}

export async function reap(dataDir: string): Promise<void> {
  const folders = ownedFoldersIn(scratchRoot(dataDir))
  await Promise.all(folders.map(async (folder) => (await isOrphan(folder)) && reapFolder(folder)))
}

/** A name with no id space could be one of the user's, such as "2026-meetings-backup", so it needs a process record too. */
function ownedFoldersIn(root: string): string[] {
  return pathsIn(root).filter((folder) => {
    const { pid, space } = FOLDER_NAME.exec(basename(folder))?.groups ?? {}
    return pid && (space || pathsIn(folder).some((file) => PROCESS_RECORD.test(basename(file))))
  })
}

async function isOrphan(folder: string): Promise<boolean> {
  const name = basename(folder)
  const { pid, space } = FOLDER_NAME.exec(name)?.groups ?? {}
  if (space === PID_SPACE) {
    return Number(pid) === process.pid ? !name.startsWith(OWNER) : !thisSystem.signal(Number(pid), 0)
  }
  const touched = await stat(folder).catch(() => undefined) // Its owner has just removed it.
  return touched !== undefined && Date.now() - touched.mtimeMs > ABANDONED_AFTER_MS
}

async function reapFolder(scratch: string): Promise<void> {
  for (const name of await readdir(scratch)) {
    const pid = Number(PROCESS_RECORD.exec(name)?.[1])
    if (!(pid > 1)) continue
    const { mtimeMs: startedAt } = await stat(join(scratch, name))
    await endIfOurs({ pid, scratch, startedAt })
  }
  await remove(scratch)
}
