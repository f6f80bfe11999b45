/** The facts about DSH, as a plugin finds them. */
import { realpathSync } from 'node:fs'
import { findPackageJSON } from 'node:module'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import * as z from 'zod/mini'
import type { Reader } from '../messages/reader.ts'
import { type HostFacts, policiesIn } from '../runtime/host-facts.ts'
import { profileAt } from '../system/commands.ts'
import { readJson } from '../system/files.ts'
import { readYamlFile } from '../system/yaml.ts'
import { labelOf } from './chats.ts'
import type { Context } from './dsh.ts'

export function hostFacts(ctx: Context, reader: () => Reader): HostFacts {
  const folder = ctx.baseUrl?.startsWith('file:') ? fileURLToPath(ctx.baseUrl) : ''
  const hasSettingsFile = (): boolean => ctx.get('settings')?.register !== undefined
  return {
    profile: profileAt(folder),
    reader,
    version: hostVersion,
    readKey: async (name) => (await ctx.get('credentials')?.resolve(name))?.value,
    settingsFile: () => (hasSettingsFile() ? ctx.get('settings')?.documentPath : undefined),
    labelOf: (id) => labelOf(ctx, id),
    // The same release took the settings file away.
    reservesCompactionHeadroom: () => ctx.get('settings') !== undefined && !hasSettingsFile(),
    compactionPolicies: () =>
      policiesIn(folder && ['.', '../..'].map((place) => readYamlFile(join(folder, place, 'cordis.patch.yml')))),
  }
}

const hostManifest = z.object({ name: z.string().check(z.startsWith('@deepseek-ai/')), version: z.string() })

/** DSH has no service for this, so it is read from the package of the script that this process runs. */
function hostVersion(): string {
  try {
    const manifest = findPackageJSON(pathToFileURL(realpathSync(process.argv[1] ?? '')))
    return readJson(manifest ?? '', hostManifest)?.version ?? 'unknown'
  } catch {
    return 'unknown'
  }
}
