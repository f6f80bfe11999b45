/** The command line reads the same settings as the plugin, so that a login or a check lands where DSH will look. */
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { spawnSync } from 'cross-spawn'
import * as z from 'zod'
import type { BackendDefinition } from '../backends/definition.ts'
import { type Checked, checkSettings, isMapping } from '../config/check.ts'
import { expandHome } from '../config/paths.ts'
import { NAMESPACE, schemaFor } from '../config/schema.ts'
import { messageOf } from '../conversation/failure.ts'
import { IN_TERMINAL } from '../messages/reader.ts'
import { type HostFacts, policiesIn } from '../runtime/host-facts.ts'
import { profileAt, shellWord } from '../system/commands.ts'
import { COMPUTED, parseYaml, readYamlFile } from '../system/yaml.ts'
import { readKey } from './keys.ts'

const ourRow = z.object({ id: z.literal(NAMESPACE), config: z.unknown() })

export interface ConfigLocation {
  profile?: string
  dataDir?: string
}

export interface Dsh {
  /** Our settings there, with any overrides on top. */
  settingsWith: (overrides?: object) => Checked
  host: HostFacts
}

/** Absolute, since pnpm is given paths in it from another folder. */
export const dshHome = (): string => resolve(expandHome(process.env.DSH_HOME || join(homedir(), '.dsh')))

export function readDsh(backends: readonly BackendDefinition[], { profile: named, dataDir }: ConfigLocation): Dsh {
  const home = dshHome()
  const stored = readYamlFile(join(home, 'settings.yaml'))
  const profile = findProfile(home, named)
  const rows = profile === undefined ? [] : rowsOf(profile)
  const base = rows.flatMap((row) => ourRow.safeParse(row).data ?? []).at(-1)?.config
  const configured = merge(base, isMapping(stored) ? stored[NAMESPACE] : undefined)
  // Guessing at one of these would put a login, or look for a program, in the wrong place.
  const programs = backends.map(({ programOption }) => [programOption, '--cli-path to the doctor'] as const)
  const flags = new Map<string, string>([['dataDir', '--data-dir'], ...programs])
  return {
    settingsWith: (overrides) =>
      checkSettings(
        schemaFor(backends),
        withoutComputed(merge(configured, { dataDir, ...overrides }), 'config', flags),
      ),
    host: {
      profile,
      reader: () => IN_TERMINAL,
      readKey: async (name) => readKey(home, name),
      // It has just been read.
      settingsFile: () => undefined,
      version: dshVersion,
      labelOf: () => undefined,
      reservesCompactionHeadroom: () =>
        profile !== undefined && dshVersion().localeCompare('0.1.7', 'en', { numeric: true }) >= 0,
      compactionPolicies: () => policiesIn(rows),
    },
  }
}

function findProfile(home: string, named: string | undefined): string | undefined {
  const exists = (name: string | undefined): name is string => !!name && existsSync(join(home, 'profiles', name))
  // "dsh plugin --profile … exec" runs us in the profile's folder.
  const profile = (named ? [named] : [profileAt(process.cwd()), 'web']).find(exists)
  if (named && !profile) throw new Error(`DSH has no profile "${named}" in ${home}.`)
  return profile
}

/** The rows, as DSH composes them from a profile's bundles and patches. */
function rowsOf(profile: string): unknown[] {
  const { status, stdout, error } = spawnSync('dsh', ['--profile', profile, '--dump-config'], { encoding: 'utf8' })
  if (error) throw new Error(`Cannot ask DSH for its config (${messageOf(error)}). Put "dsh" on PATH.`)
  // DSH's own message may quote a line that holds a key.
  if (status !== 0) {
    throw new Error(`DSH cannot read its config. Run "dsh --profile ${shellWord(profile)} --dump-config" to see why.`)
  }
  return z.array(z.unknown()).parse(parseYaml(stdout))
}

const dshVersion = (): string =>
  /\d+\.\d+\.\d+/.exec(spawnSync('dsh', ['--version'], { encoding: 'utf8' }).stdout)?.[0] ?? ''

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
