/** The `opencode` section of the settings. A `comment` is what the message for a bad value says is expected. */
import Schema from '@deepseek-ai/schemastery'
import { type Parsed, commonOptions } from '../../../config/schema.ts'
import type { Environment } from '../../backend.ts'

export const optionsSchema = Schema.object({
  ...commonOptions,
  opencodePath: Schema.string().default(''),
  useOwnSetup: Schema.boolean().default(false),
  freeOnly: Schema.boolean().default(true),
  modelAllowlist: Schema.array(Schema.string()).default([]).comment('a list, such as [local/my-model]'),
  // It may hold API keys, which DSH must not send to the browser.
  providers: Schema.dict(Schema.any())
    .default({})
    .role('secret')
    .comment('a section with a line for each provider, such as "local: http://127.0.0.1:8080"'),
  passEnv: Schema.array(Schema.string().pattern(/^[A-Za-z_]\w*$/))
    .default([])
    .comment('a list of variable names, without values, such as [MY_API_KEY]'),
})

export type OpenCodeOptions = Parsed<typeof optionsSchema>

export type OpenCodeEnvironment = Environment<OpenCodeOptions>
