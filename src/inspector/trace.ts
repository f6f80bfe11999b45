/** Saved traces, for a bug report. */
import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { messageOf } from '../conversation/failure.ts'
import { keepNewest, writePrivate } from '../system/files.ts'
import { isOurFile, pathsIn, removeOurFile } from '../system/ownership.ts'
import { type Trace, parseTrace } from './entry.ts'

const KEPT_FAILURES = 20

const FAILURE_SUFFIX = '.failed.json'

/** Saves a trace that the user asked for. It stays until the user deletes it. */
export function saveTrace(dataDir: string, trace: Trace, suffix = '.json'): string {
  const time = new Date().toISOString().replaceAll(/[:.]/g, '-')
  const file = join(dataDir, 'traces', time + nameOf(trace) + suffix)
  writePrivate(file, JSON.stringify(trace))
  return file
}

/** Saves the trace of a failed step. It replaces the session's earlier one, so that DSH's retries crowd out no other chat's. */
export function saveFailure(dataDir: string, trace: Trace): void {
  const file = saveTrace(dataDir, trace, FAILURE_SUFFIX)
  const failures = (): string[] => pathsIn(dirname(file)).filter((each) => each.endsWith(FAILURE_SUFFIX))
  for (const earlier of failures()) {
    if (earlier !== file && earlier.endsWith(`Z${nameOf(trace)}${FAILURE_SUFFIX}`)) removeOurFile(earlier)
  }
  keepNewest(failures().filter(isOurFile), KEPT_FAILURES)
}

const nameOf = ({ session }: Trace): string => `-${session.replaceAll(/[^\w-]/g, '_').slice(0, 60)}`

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
