import { say } from '../../messages/text.ts'
import { type BackendDefinition, defineBackend } from '../definition.ts'
import { API_KEY, ENGINES, LABELS, optionsSchema } from './options.ts'

export const kiro: BackendDefinition = defineBackend({
  provider: 'kiro',
  name: 'Kiro CLI',
  section: 'kiro',
  schema: optionsSchema,
  keyNames: () => [API_KEY],
  programOption: 'cliPath',
  fields: [
    { key: 'enabled', control: 'switch', label: LABELS.enabled },
    { key: 'cliPath', control: 'text', label: LABELS.cliPath },
    { key: 'engine', control: [...ENGINES], label: LABELS.engine },
    { key: 'maxSessions', control: 'count', label: LABELS.maxSessions },
    { key: API_KEY, control: 'key', label: say`API key (instead of a login)` },
  ],
  // Kiro has said that V2 will be removed, but not when.
  alternative: { question: 'starts the V2 engine', options: { engine: 'v2' } },
  load: () => import('./index.ts'),
})
