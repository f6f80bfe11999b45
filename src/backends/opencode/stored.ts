/** What this backend keeps in the data folder, for `uninstall --delete-data`. */
import { lstatSync } from 'node:fs'
import { join } from 'node:path'
import { dataFolder } from '../../config/paths.ts'
import type { Settings } from '../../config/schema.ts'
import { isMarked } from '../../system/ownership.ts'
import { keptRoot, loginFiles, loginStamp } from './login/database.ts'
import { managedProgram } from './server/release.ts'

/** The folders under `opencode/` that OpenCode fills. */
export const KEPT_FOLDERS = ['home', 'cache', 'DSH'] as const

/** The paths that we can show to be ours. `opencode/` itself may be the folder of the user's own OpenCode. */
export function storedPaths(settings: Settings): string[] {
  const { dataDir } = settings
  // Versions before 0.3 marked no folder, but the default data folder is the plugin's alone.
  const isOurPlace = dataDir === dataFolder('')
  const folders = KEPT_FOLDERS.map((name) => join(keptRoot(settings), name))
  const program = managedProgram(dataDir)
  const hasOurStamp = lstatSync(loginStamp(settings), { throwIfNoEntry: false })?.size === 0
  return [
    ...(lstatSync(program, { throwIfNoEntry: false })?.isFile() ? [program] : []),
    ...folders.filter((folder) => isOurPlace || isMarked(folder)),
    ...(isOurPlace || hasOurStamp ? loginFiles(settings) : []),
  ]
}
