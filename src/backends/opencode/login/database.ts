/** The login that OpenCode keeps in the data folder. It is a database, of which we read no row. */
import { existsSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Settings } from '../../../config/schema.ts'

export const keptRoot = ({ dataDir }: Settings): string => join(dataDir, 'opencode')

export const loginDatabase = (settings: Settings): string => join(keptRoot(settings), 'login.db')

/** Touched by each login and logout, since the database itself changes with every session. */
export const loginStamp = (settings: Settings): string => join(keptRoot(settings), 'last-login')

export function lastLogin(settings: Settings): number | undefined {
  return statSync(loginStamp(settings), { throwIfNoEntry: false })?.mtimeMs
}

export const damagedLogin = (settings: Settings): string =>
  `The login in ${loginDatabase(settings)} is damaged, and is not used. Run "dsh-llm-local-agents opencode login" to replace it.`

const BUSY_TIMEOUT_MS = 5000

/** SQLITE_CORRUPT and SQLITE_NOTADB, in the low byte of an extended code. */
const DAMAGE_CODES = [11, 26]

const damaged = new Set<string>()

/** As `isDamaged` last found it. */
export const wasDamaged = (file: string): boolean => damaged.has(file)

export async function isDamaged(file: string): Promise<boolean> {
  const result = await failsCheck(file)
  damaged[result ? 'add' : 'delete'](file)
  return result
}

async function failsCheck(file: string): Promise<boolean> {
  if (!existsSync(file)) return false
  const { DatabaseSync } = await import('node:sqlite')
  const database = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS })
  try {
    return database.prepare('PRAGMA quick_check(1)').get()?.quick_check !== 'ok'
  } catch (error) {
    if (error instanceof Error && 'errcode' in error && DAMAGE_CODES.includes(Number(error.errcode) % 256)) return true
    throw error
  } finally {
    database.close()
  }
}

/** A deleted row's bytes stay in the file until it is compacted. */
export async function compact(file: string): Promise<void> {
  if (!existsSync(file)) return
  const { DatabaseSync } = await import('node:sqlite')
  const database = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS })
  try {
    database.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)')
  } finally {
    database.close()
  }
}

export const filesOf = (database: string): string[] =>
  ['', '-wal', '-shm'].map((suffix) => database + suffix).filter((file) => existsSync(file))

export function loginFiles(settings: Settings): string[] {
  const database = loginDatabase(settings)
  return [loginStamp(settings), ...filesOf(database), ...filesOf(`${database}.damaged`)]
}

export function forgetLogin(settings: Settings): void {
  for (const file of loginFiles(settings)) rmSync(file, { force: true })
}
