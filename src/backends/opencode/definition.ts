import { type BackendDefinition, type Subcommand, defineBackend } from '../definition.ts'
import { type OpenCodeEnvironment, optionsSchema } from './options.ts'

const authCommand = (verb: 'login' | 'logout'): Subcommand<OpenCodeEnvironment> => ({
  name: verb,
  description: `run OpenCode's own ${verb} inside the isolated home`,
  passes: `passed to "opencode auth ${verb}"`,
  run: async (environment, args) => (await import('./commands.ts')).auth(environment, verb, args),
})

export const openCode: BackendDefinition = defineBackend({
  provider: 'opencode-cli',
  name: 'OpenCode CLI',
  section: 'opencode',
  schema: optionsSchema,
  programOption: 'opencodePath',
  form: {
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
      { key: 'freeOnly', control: 'switch', label: { en: 'Only models that cost nothing', zh: '仅使用免费模型' } },
      {
        key: 'modelAllowlist',
        control: 'list',
        label: { en: 'Allowed models, at any price (comma-separated)', zh: '允许使用的模型，不论是否收费（逗号分隔）' },
      },
    ],
    setUpHint: {
      en: 'Add a provider under opencode.providers in settings.yaml, or log in.',
      zh: '请在 settings.yaml 的 opencode.providers 下添加提供方，或先登录。',
    },
  },
  subcommands: [
    {
      name: 'install',
      description: 'download the managed copy of OpenCode',
      run: async (environment) => Boolean(await (await import('./commands.ts')).install(environment)),
    },
    authCommand('login'),
    authCommand('logout'),
  ],
  load: () => import('./index.ts'),
})
