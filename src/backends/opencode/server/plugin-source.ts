/** The code of our plugin for OpenCode. The build puts the text itself here, so that an upgrade cannot change it under a running DSH. */
import { readFileSync } from 'node:fs'

export const PLUGIN_SOURCE: string = readFileSync(
  new URL('../../../../dist/opencode-plugin.js', import.meta.url),
  'utf8',
)
