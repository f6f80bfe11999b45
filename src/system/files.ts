/** Small private files. `readJson` and `writeJson` are for caches, which are done without if they fail. */
import { randomUUID } from 'node:crypto'
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { removeOurFile, requireUntaken } from './ownership.ts'

export function readText(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return undefined
  }
}

export function readJson<Value>(file: string, schema: { parse(value: unknown): Value }): Value | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')))
  } catch {
    return undefined
  }
}

/** Atomic, since several DSH processes may share the folder. Returns whether it was written. */
export function writeJson(file: string, value: unknown): boolean {
  try {
    writeData(file, JSON.stringify(value))
    return true
  } catch {
    return false
  }
}

/** Writes a file in the data folder, unless the user has one of that name. */
export function writeData(file: string, text: string): void {
  requireUntaken(file)
  writePrivate(file, text)
}

export function writePrivate(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${randomUUID()}.tmp`
  try {
    writeFileSync(draft, text, { mode: 0o600 })
    renameSync(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
}

/** Deletes all but the newest of these files. A file that is not ours is never deleted. */
export function keepNewest(files: string[], count: number): void {
  if (files.length <= count) return
  const dated = files.map((file) => ({ file, at: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
  for (const { file } of dated.sort((a, b) => b.at - a.at).slice(count)) removeOurFile(file)
}
