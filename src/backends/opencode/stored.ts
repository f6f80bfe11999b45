/** What this backend keeps in the data folder, for `uninstall --delete-data`. */
import { lstatSync } from 'node:fs'
import { basename, join } from 'node:path'
import { dataFolder } from '../../config/paths.ts'
import type { Settings } from '../../config/schema.ts'
import { isMarked } from '../../system/ownership.ts'
import manifest from '../../../package.json' with { type: 'json' }
import { keptRoot, loginFiles, loginStamp } from './login/database.ts'
import { managedProgram } from './server/release.ts'

/** The folders under `opencode/` that OpenCode fills. */
export const KEPT_FOLDERS = ['home', 'cache', 'DSH'] as const

/** The paths that we can show to be ours. `opencode/` itself may be the folder of the user's own OpenCode. */
export function storedPaths(settings: Settings): string[] {
  const { dataDir } = settings
  // Versions before 0.3 marked no folder. Only we have a reason to run OpenCode in a folder that is named after us.
  const isOurPlace = dataDir === dataFolder('') || basename(dataDir) === manifest.name
  const folders = KEPT_FOLDERS.map((name) => join(keptRoot(settings), name))
  const hasOurStamp = lstatSync(loginStamp(settings), { throwIfNoEntry: false })?.size === 0
  return [
    managedProgram(dataDir),
    ...folders.filter((folder) => isOurPlace || isMarked(folder)),
    ...(isOurPlace || hasOurStamp ? loginFiles(settings) : []),
  ]
}
