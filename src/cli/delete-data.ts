/** `uninstall --delete-data`. The data folder may be one that the user also uses, so only what we made is deleted. */
import { rmdir } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { sweepTranscripts } from '../actors/agent/transcripts.ts'
import type { BackendDefinition } from '../backends/definition.ts'
import type { Settings } from '../config/schema.ts'
import { isOurFile, pathsIn } from '../system/ownership.ts'
import { reap, remove } from '../system/scratch.ts'

/** The folders in which we write single files. */
const FILE_FOLDERS = ['.', 'cache', 'chats', 'traces']

/** Returns the function that deletes the data. A backend's code is loaded now, since an uninstall removes its files. */
export async function prepareDeletion(
  backends: readonly BackendDefinition[],
  settings: Settings,
): Promise<() => Promise<void>> {
  const ofBackends = await Promise.all(backends.map(async ({ storedPaths }) => storedPaths?.(settings) ?? []))
  return () => deleteData(settings.dataDir, ofBackends.flat())
}

async function deleteData(dataDir: string, ofBackends: string[]): Promise<void> {
  await reap(dataDir)
  await sweepTranscripts({ dataDir, keepTranscripts: false })
  const files = FILE_FOLDERS.flatMap((name) => pathsIn(join(dataDir, name))).filter(isOurFile)
  const paths = [...files, ...ofBackends]
  for (const path of paths) await remove(path)

  const folders = ['scratch', 'transcripts'].map((name) => join(dataDir, name))
  for (const folder of new Set([...paths.map(dirname), ...folders])) await removeIfEmpty(folder, dataDir)

  const left = pathsIn(dataDir).map((path) => relative(dataDir, path))
  console.log(`✓ the plugin's data in ${dataDir} is deleted`)
  if (left.length > 0) console.log(`  Kept, because the plugin cannot show that it made them: ${listOf(left)}`)
}

/** Also removes the parents that this leaves empty, up to the data folder. A link is never removed. */
async function removeIfEmpty(folder: string, dataDir: string): Promise<void> {
  await rmdir(folder).catch(() => {})
  if (folder !== dataDir) await removeIfEmpty(dirname(folder), dataDir)
}

const listOf = (names: string[]): string =>
  names.slice(0, 10).join(', ') + (names.length > 10 ? `, and ${names.length - 10} more` : '')
