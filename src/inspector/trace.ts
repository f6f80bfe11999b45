/** Saved traces, for a bug report. */
import { existsSync, readFileSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { messageOf } from '../conversation/failure.ts'
import { keepNewest, writePrivate } from '../system/files.ts'
import { isOurFile, pathsIn } from '../system/ownership.ts'
import { type Trace, parseTrace } from './entry.ts'

const KEPT_TRACES = 20

export function saveTrace(dataDir: string, trace: Trace): string {
  const folder = join(dataDir, 'traces')
  const time = new Date().toISOString().replaceAll(/[:.]/g, '-')
  const file = join(folder, `${time}-${trace.session.replaceAll(/[^\w-]/g, '_').slice(0, 60)}.json`)
  writePrivate(file, JSON.stringify(trace))
  keepNewest(pathsIn(folder).filter(isOurFile), KEPT_TRACES)
  return file
}

/** A path, a name in the traces folder, or with no name the newest there. */
export function findTrace(name: string | undefined, dataDir: () => string): string {
  // "dsh plugin exec" runs us in the profile's folder, and leaves the user's own in the shell's variables.
  const folders = [process.cwd(), process.env.INIT_CWD, process.env.PWD, process.env.OLDPWD].filter(
    (each) => each !== undefined,
  )
  const given = name && folders.map((folder) => resolve(folder, name)).find((file) => existsSync(file))
  if (given) return given
  const folder = join(dataDir(), 'traces')
  // The names of our traces begin with their time.
  const saved = pathsIn(folder).filter((file) => file.endsWith('.json'))
  const found =
    name === undefined
      ? saved.filter(isOurFile).sort().at(-1)
      : saved.find((file) => [name, `${name}.json`].includes(basename(file)))
  if (found) return found
  throw new Error(
    name === undefined
      ? `There is no trace in ${folder}. Type "/agents trace" in a chat to save one.`
      : `Cannot open ${name}: there is no such file, nor such a trace in ${folder}. Give no name to open the newest.`,
  )
}

export function loadTrace(file: string): Trace {
  try {
    return parseTrace(new TextDecoder().decode(readFileSync(file)))
  } catch (error) {
    throw new Error(`Cannot open ${file}: ${messageOf(error)}.`, { cause: error })
  }
}
