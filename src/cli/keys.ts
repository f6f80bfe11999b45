/** A variable that is not in the environment, from where DSH would take it. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { valueAt } from '../config/change.ts'
import { readYamlFile } from '../system/yaml.ts'

export function readKey(dshHome: string, name: string): string | undefined {
  const store = readYamlFile(join(dshHome, '.credentials.yaml'))
  // From 0.1.1, DSH files its keys under `refs`.
  const stored = valueAt(store, ['refs', name]) ?? valueAt(store, [name])
  const dotenv = join(dshHome, '.env')
  if (process.env[name]) return process.env[name]
  if (typeof stored === 'string') return stored
  return existsSync(dotenv) ? parseEnv(readFileSync(dotenv, 'utf8'))[name] : undefined
}
