/**
 * Which files in the data folder the plugin made. The user may keep files of their own in the same folder, even under
 * the names that we use, so nothing there is deleted or replaced without this evidence.
 */
import {
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { basename, join } from 'node:path'
import { Fault } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'

export const LOG_HEADER = '# dsh-llm-local-agents\n'

/** The name of each kind of file that we write, and how its content begins. */
const SIGNATURES: [name: RegExp, start: RegExp][] = [
  [/^[\w-]+-(models|test)\.json$/, /^\{"setup":"[\da-f]{16}","fetchedAt":/],
  [/^[\w-]+-version\.json$/, /^\{"stamp":"[\da-f]{16}","version":/],
  [/^[\w-]+-launch-keys\.json$/, /^\[\{"(model|effort|system|cwd)":"/],
  [/^prompt-sizes\.json$/, /^\{"version":1,"prompts":/],
  [/^inspector\.json$/, /^\{"version":1,"port":\d+,"token":/],
  [/^inspector-url$/, /^http:\/\/127\.0\.0\.1:\d+\/[\w-]{32}\/\n$/],
  [/^[\da-f]{16}\.json$/, /^\{"version":[12],"backend":/],
  [/^checkpoint\.json$/, /^\{"format":1,"folder":/],
  [/^\d{4}(-\d\d){2}T(\d\d-){3}\d{3}Z-[\w-]*(\.failed)?\.json$/, /^\{"format":[12],"session":/],
  [/^wire-trace\.jsonl$/, /^\{"about":\{"format":2,"by":"dsh-llm-local-agents /],
  [/^wire-trace\.json$/, /^\{\s*"format": 1,\s*"about": "dsh-llm-local-agents /],
  [/^plugin\.log(\.1)?$/, new RegExp(`^${LOG_HEADER}`)],
  // Before 0.3, the log had no header.
  [
    /^plugin\.log(\.1)?$/,
    /^\S+Z (\S+ start \{"reason"|\S+-\S+ failed [A-Z_]+\n|error \w+ (at |\n)|.*; see \/agents\n)/,
  ],
]

/** A crash during an atomic write leaves the file under this further suffix. */
const DRAFT_SUFFIX = /\.[\da-f-]{36}\.tmp$/

export function isOurFile(file: string): boolean {
  const name = basename(file).replace(DRAFT_SUFFIX, '')
  return SIGNATURES.some(([ourName, ourStart]) => ourName.test(name) && ourStart.test(startOf(file)))
}

/** Whether writing to this path would destroy or change something of the user's. */
export function isTaken(file: string): boolean {
  return Boolean(lstatSync(file, { throwIfNoEntry: false })?.size) && !isOurFile(file)
}

export function requireUntaken(file: string): void {
  if (isTaken(file)) {
    throw new Fault('INVALID_CONFIG', say`${file} is not the plugin’s. Move it, or set dataDir to another folder.`)
  }
}

export function removeOurFile(file: string): void {
  if (isOurFile(file)) rmSync(file, { force: true })
}

/** The paths of a folder's entries. A folder that is missing or cannot be read has none. */
export function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name))
  } catch {
    return []
  }
}

const MARKER = '.made-by-dsh-llm-local-agents'

/** Makes a folder for another program to fill. A folder that was already there is used, but is not marked as ours. */
export function makeMarkedFolder(folder: string): string {
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) writeFileSync(join(folder, MARKER), '')
  return folder
}

export const isMarked = (folder: string): boolean => existsSync(join(folder, MARKER))

/** Empty for anything but a regular file that can be read. We never write links. */
function startOf(file: string): string {
  let descriptor: number | undefined
  try {
    if (!lstatSync(file).isFile()) return ''
    descriptor = openSync(file, 'r')
    const bytes = Buffer.alloc(256)
    return bytes.toString('utf8', 0, readSync(descriptor, bytes))
  } catch {
    return ''
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}
