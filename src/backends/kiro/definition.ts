import { type BackendDefinition, defineBackend } from '../definition.ts'
import { API_KEY, ENGINES, optionsSchema } from './options.ts'

export const kiro: BackendDefinition = defineBackend({
  provider: 'kiro',
  name: 'Kiro CLI',
  section: 'kiro',
  schema: optionsSchema,
  keyNames: () => [API_KEY],
  programOption: 'cliPath',
  fields: [
    { key: 'enabled', control: 'switch', label: { en: 'Use Kiro CLI', zh: '启用 Kiro CLI' } },
    { key: 'cliPath', control: 'text', label: { en: 'Program', zh: '程序路径' } },
    { key: 'engine', control: [...ENGINES], label: { en: 'Engine', zh: '引擎' } },
    { key: 'maxSessions', control: 'count', label: { en: 'Sessions kept warm', zh: '常驻会话数' } },
    {
      key: API_KEY,
      control: 'key',
      label: { en: 'API key (instead of a login)', zh: 'API 密钥（可代替登录）' },
    },
  ],
  // Kiro has said that V2 will be removed, but not when.
  alternative: { question: 'starts the V2 engine', options: { engine: 'v2' } },
  load: () => import('./index.ts'),
})
