/** The command line reads the same settings as the plugin, so that a login or a check lands where DSH will look. */
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { spawnSync } from 'cross-spawn'
import { YAMLParseError, parse } from 'yaml'
import { z } from 'zod'
import type { BackendDefinition } from '../backends/definition.ts'
import { type Checked, checkSettings, isMapping } from '../config/check.ts'
import { expandHome } from '../config/paths.ts'
import { NAMESPACE, schemaFor } from '../config/schema.ts'
import { messageOf } from '../conversation/failure.ts'

const ourRow = z.object({ id: z.literal(NAMESPACE), config: z.unknown() })

/** A `!!js` value, which only DSH can work out. */
const COMPUTED = Symbol('computed')
const customTags = [{ tag: 'tag:yaml.org,2002:js', resolve: () => COMPUTED }]

export interface Place {
  profile?: string
  dataDir?: string
}

/** Asks DSH once. The result gives the settings, with any overrides on top. */
export function readSettings(
  backends: readonly BackendDefinition[],
  { profile, dataDir }: Place,
): (overrides?: object) => Checked {
  const home = expandHome(process.env.DSH_HOME || join(homedir(), '.dsh'))
  const stored = readSettingsFile(join(home, 'settings.yaml'))
  const base = rowConfig(home, profile)
  const configured = merge(base, isMapping(stored) ? stored[NAMESPACE] : undefined)
  // Guessing at one of these would put a login, or look for a program, in the wrong place.
  const programs = backends.map(({ programOption }) => [programOption, '--cli-path to the doctor'] as const)
  const flags = new Map<string, string>([['dataDir', '--data-dir'], ...programs])
  return (overrides) =>
    checkSettings(schemaFor(backends), withoutComputed(merge(configured, { dataDir, ...overrides }), 'config', flags))
}

/** Our row's config, as DSH composes it from a profile's bundles and patches. */
function rowConfig(home: string, named: string | undefined): unknown {
  // "dsh plugin --profile … exec" runs us in the profile's folder.
  const current = /[\\/]profiles[\\/]([^\\/]+)$/.exec(process.cwd())?.[1]
  const exists = (name: string | undefined): name is string => !!name && existsSync(join(home, 'profiles', name))
  const profile = (named ? [named] : [current, 'web']).find(exists)
  if (named && !profile) throw new Error(`DSH has no profile "${named}" in ${home}.`)
  if (!profile) return undefined
  const { status, stdout, error } = spawnSync('dsh', ['--profile', profile, '--dump-config'], { encoding: 'utf8' })
  if (error) throw new Error(`Cannot ask DSH for its config (${messageOf(error)}). Put "dsh" on PATH.`)
  // DSH's own message may quote a line that holds a key.
  if (status !== 0) {
    throw new Error(`DSH cannot read its config. Run "dsh --profile ${profile} --dump-config" to see why.`)
  }
  const rows = z.array(z.unknown()).parse(parseYaml(stdout))
  return rows.flatMap((row) => ourRow.safeParse(row).data ?? []).at(-1)?.config
}

const parseYaml = (text: string): unknown => parse(text, { logLevel: 'error', customTags })

function readSettingsFile(file: string): unknown {
  try {
    return existsSync(file) ? parseYaml(readFileSync(file, 'utf8')) : undefined
  } catch (error) {
    // The parser's own message quotes the line, which may hold a key.
    const cause =
      error instanceof YAMLParseError
        ? `line ${error.linePos?.[0].line} is not valid YAML (${error.code})`
        : messageOf(error)
    throw new Error(`Cannot read ${file}: ${cause}. Repair it first.`, { cause: error })
  }
}

function merge(under: unknown, over: unknown): unknown {
  if (!isMapping(over)) return over ?? under
  // A section that is no section stays, to be reported.
  if (!isMapping(under)) return under ?? merge({}, over)
  const merged = Object.entries(over).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, merge(under[key], value)]],
  )
  return { ...under, ...Object.fromEntries(merged) }
}

function withoutComputed(value: unknown, key: string, flags: Map<string, string>): unknown {
  if (value === COMPUTED && flags.has(key)) {
    throw new Error(`${key} is a !!js expression, which only DSH can work out. Pass ${flags.get(key)}.`)
  }
  if (!isMapping(value)) return value === COMPUTED ? undefined : value
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, withoutComputed(inner, name, flags)]))
}
