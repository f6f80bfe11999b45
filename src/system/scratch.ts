/** Private folders that end with their scope, and the reaping of those that a killed DSH left behind. */
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { Fault, messageOf } from '../conversation/failure.ts'
import { endIfOurs, thisSystem } from './process-tree.ts'
import type { Scope } from './scope.ts'

/** With the time, since a DSH in a container has the same process id at every start. */
const OWNER = `${process.pid}-${Math.round(performance.timeOrigin).toString(36)}-`

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 5 })

export function makeScratch(scope: Scope, dataDir: string): string {
  scope.signal.throwIfAborted()
  const root = join(dataDir, 'scratch')
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 })
    const path = mkdtempSync(join(root, OWNER))
    scope.defer(() => remove(path))
    return path
  } catch (error) {
    throw new Fault(
      'INVALID_CONFIG',
      `Cannot write to ${root} (${messageOf(error)}). Set dataDir to a writable folder.`,
    )
  }
}

export function recordProcess(scratch: string, pid: number): void {
  writeFileSync(join(scratch, `group-${pid}`), '')
}

export async function reap(dataDir: string): Promise<void> {
  const root = join(dataDir, 'scratch')
  const names = await readdir(root).catch(() => [])
  await Promise.all(names.filter(isOrphan).map((name) => reapFolder(join(root, name))))
}

function isOrphan(name: string): boolean {
  const owner = Number(/^(\d+)-[\da-z]+-\w{6}$/.exec(name)?.[1])
  if (!owner) return false
  return owner === process.pid ? !name.startsWith(OWNER) : !thisSystem.signal(owner, 0)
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
