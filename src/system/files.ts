/** Small private files. `readJson` and `writeJson` are for caches, which are done without if they fail. */
import { randomUUID } from 'node:crypto'
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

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
    writePrivate(file, JSON.stringify(value))
    return true
  } catch {
    return false
  }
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

export async function writePrivateAsync(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${randomUUID()}.tmp`
  await writeFile(draft, text, { mode: 0o600 })
    .then(() => rename(draft, file))
    .finally(() => rm(draft, { force: true }))
}

export function keepNewest(folder: string, count: number): void {
  const age = (file: string): number => -(statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0)
  const files = readdirSync(folder).map((name) => ({ file: join(folder, name), age: age(join(folder, name)) }))
  for (const { file } of files.sort((a, b) => a.age - b.age).slice(count)) {
    rmSync(file, { force: true, recursive: true })
  }
}
