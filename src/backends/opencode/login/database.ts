/** The login that OpenCode keeps in the data folder. It is an SQLite database, and we never read its rows. */
import { once } from 'node:events'
import { existsSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import * as z from 'zod'
import type { Settings } from '../../../config/schema.ts'
import { type Text, advice, say } from '../../../messages/text.ts'
import { requireUntaken } from '../../../system/ownership.ts'

export const keptRoot = ({ dataDir }: Settings): string => join(dataDir, 'opencode')

export const loginDatabase = (settings: Settings): string => join(keptRoot(settings), 'login.db')

/** Touched by each login and logout, since the database itself changes with every session. */
export const loginStamp = (settings: Settings): string => join(keptRoot(settings), 'last-login')

export const damagedLogin = (settings: Settings): Text =>
  say`The login in ${loginDatabase(settings)} is damaged, and is not used. ${advice(say`Sign in again to replace it.`, say`Run "dsh-llm-local-agents opencode login" to replace it.`)}`

const BUSY_TIMEOUT_MS = 5000

/** SQLITE_CORRUPT and SQLITE_NOTADB, in the low byte of an extended code. */
const DAMAGE_CODES = [11, 26]

const damaged = new Set<string>()

/** The last result of `isDamaged`. */
export const wasDamaged = (file: string): boolean => damaged.has(file)

export async function isDamaged(file: string): Promise<boolean> {
  const result = existsSync(file) && (await failsCheck(file))
  damaged[result ? 'add' : 'delete'](file)
  return result
}

/** Makes sure that a login can be stored. Returns whether a damaged database had to be set aside for that. */
export async function prepareDatabase(settings: Settings): Promise<boolean> {
  const database = loginDatabase(settings)
  requireUntaken(loginStamp(settings))
  if (!(await isDamaged(database))) return false
  for (const file of filesOf(database)) renameSync(file, `${database}.damaged${file.slice(database.length)}`)
  return true
}

async function failsCheck(file: string): Promise<boolean> {
  const { row, code, message } = await runSql(file, ['PRAGMA quick_check(1)'])
  if (message && !DAMAGE_CODES.includes(Number(code) % 256)) throw new Error(message)
  return row?.quick_check !== 'ok'
}

/** A deleted row's bytes stay in the file until it is compacted. */
export async function compact(file: string): Promise<void> {
  const { message } = existsSync(file) ? await runSql(file, ['VACUUM', 'PRAGMA wal_checkpoint(TRUNCATE)']) : {}
  if (message) throw new Error(message)
}

const WORKER_SOURCE = `
  const { parentPort, workerData: { file, statements, timeout } } = process.getBuiltinModule('node:worker_threads')
  const database = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(file, { timeout })
  try {
    parentPort.postMessage({ row: statements.map((sql) => database.prepare(sql).get()).at(-1) })
  } catch ({ errcode, message }) {
    parentPort.postMessage({ code: errcode, message })
  } finally {
    database.close()
  }`

const sqlResult = z.object({
  row: z.record(z.string(), z.unknown()).optional(),
  code: z.number().optional(),
  message: z.string().optional(),
})

/** Node's SQLite blocks its thread, for seconds if another process holds the file. So it runs in a worker, and not in DSH's. */
async function runSql(file: string, statements: string[]): Promise<z.infer<typeof sqlResult>> {
  const worker = new Worker(WORKER_SOURCE, { eval: true, workerData: { file, statements, timeout: BUSY_TIMEOUT_MS } })
  const [[result]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')])
  return sqlResult.parse(result)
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
