import { say } from '../../messages/text.ts'
import type { Configuration } from '../backend.ts'
import { type BackendDefinition, type Subcommand, defineBackend } from '../definition.ts'
import { LABELS, type OpenCodeOptions, optionsSchema, variablesOf } from './config/options.ts'

const authCommand = (verb: 'login' | 'logout'): Subcommand<Configuration<OpenCodeOptions>> => ({
  name: verb,
  description: `run OpenCode's own ${verb} inside the isolated home`,
  passes: `passed to "opencode auth ${verb}"`,
  run: async (configuration, scope, args) =>
    (await import('./login/commands.ts')).auth(configuration, scope, verb, args),
})

export const openCode: BackendDefinition = defineBackend({
  provider: 'opencode-cli',
  name: 'OpenCode CLI',
  section: 'opencode',
  schema: optionsSchema,
  keyNames: variablesOf,
  programOption: 'opencodePath',
  fields: [
    { key: 'enabled', control: 'switch', label: LABELS.enabled },
    { key: 'opencodePath', control: 'text', label: LABELS.opencodePath, hint: say`Empty to find or download it` },
    { key: 'useOwnSetup', control: 'switch', label: LABELS.useOwnSetup },
    { key: 'freeOnly', control: 'switch', label: LABELS.freeOnly },
  ],
  subcommands: [
    {
      name: 'install',
      description: 'download the managed copy of OpenCode',
      run: async ({ settings }, scope) => Boolean(await (await import('./login/commands.ts')).install(settings, scope)),
    },
    authCommand('login'),
    authCommand('logout'),
  ],
  storedPaths: async (settings) => (await import('./stored.ts')).storedPaths(settings),
  load: () => import('./index.ts'),
})
