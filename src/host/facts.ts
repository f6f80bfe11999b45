/** The facts about DSH, as a plugin finds them. */
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type HostFacts, policiesIn } from '../runtime/host-facts.ts'
import { profileAt } from '../system/commands.ts'
import { readYamlFile } from '../system/yaml.ts'
import { labelOf } from './chats.ts'
import type { Context } from './dsh.ts'

export function hostFacts(ctx: Context): HostFacts {
  const folder = ctx.baseUrl?.startsWith('file:') ? fileURLToPath(ctx.baseUrl) : ''
  const hasSettingsFile = (): boolean => ctx.get('settings')?.register !== undefined
  return {
    profile: profileAt(folder),
    readKey: async (name) => (await ctx.get('credentials')?.resolve(name))?.value,
    settingsFile: () => (hasSettingsFile() ? ctx.get('settings')?.documentPath : undefined),
    labelOf: (id) => labelOf(ctx, id),
    // The same release took the settings file away.
    reservesCompactionHeadroom: () => ctx.get('settings') !== undefined && !hasSettingsFile(),
    compactionPolicies: () =>
      policiesIn(folder && ['.', '../..'].map((place) => readYamlFile(join(folder, place, 'cordis.patch.yml')))),
  }
}
