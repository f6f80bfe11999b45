import type { Configuration } from '../backend.ts'
import { type BackendDefinition, type Subcommand, defineBackend } from '../definition.ts'
import { type OpenCodeOptions, optionsSchema, variablesOf } from './config/options.ts'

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
    { key: 'enabled', control: 'switch', label: { en: 'Use OpenCode', zh: '启用 OpenCode' } },
    {
      key: 'opencodePath',
      control: 'text',
      label: { en: 'Program (empty: find or download it)', zh: '程序路径（留空则自动查找或下载）' },
    },
    {
      key: 'useOwnSetup',
      control: 'switch',
      label: { en: 'Use the providers and logins of my own OpenCode', zh: '使用我自己的 OpenCode 中的提供方和登录' },
    },
    {
      key: 'freeOnly',
      control: 'switch',
      label: { en: 'Allow no paid model unless it is ticked', zh: '付费模型须勾选后才可使用' },
    },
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
