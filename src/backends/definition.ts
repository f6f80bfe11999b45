/** What is known of a backend before its code is loaded. DSH's boot reads only this much. */
import { isDeepStrictEqual } from 'node:util'
import type Schema from '@deepseek-ai/schemastery'
import type { Checked } from '../config/check.ts'
import type { Field } from '../config/form.ts'
import type { CommonOptions, Settings } from '../config/schema.ts'
import type { Scope } from '../system/scope.ts'
import type { Backend, Configuration, Services } from './backend.ts'

interface Identity {
  /** DSH's provider id. */
  provider: string
  name: string
  /** Its section of the settings, and its name on the command line. */
  section: string
  /** The option that names its program, which `doctor --cli-path` overrides. */
  programOption: string
  /** Its options on the settings page. */
  fields: Field[]
  /** `doctor --live` also tries a start with these options, and reports the answer to the question. */
  alternative?: { question: string; options: object }
  /** The backend's own files and folders in the data folder, which `uninstall --delete-data` deletes. */
  storedPaths?: (settings: Settings) => Promise<string[]>
}

/** `dsh-llm-local-agents <section> <name>`. `run` returns whether it succeeded. */
export interface Subcommand<Given> {
  name: string
  description: string
  /** Describes the further arguments, if it takes any. */
  passes?: string
  run(given: Given, scope: Scope, args: string[]): Promise<boolean>
}

/** Where a backend's settings come from. */
export interface SettingsSource {
  checked: () => Checked
  readKey: (name: string) => Promise<string | undefined>
  env: NodeJS.ProcessEnv
  profile: string | undefined
}

/** A backend with the settings that it was configured from. */
export interface Configured {
  backend: Backend
  checked: Checked
  options: CommonOptions
}

export interface BackendDefinition extends Identity {
  schema: Schema
  options(checked: Checked): CommonOptions
  /** Loads the backend's code. The function that it returns gives the same value until the settings change. */
  create(services: Services, source: SettingsSource): Promise<() => Promise<Configured>>
  subcommands: Subcommand<SettingsSource>[]
}

interface Declaration<Options> extends Identity {
  schema: Schema & ((raw: never) => Options)
  /** The variables that it takes keys from. */
  keyNames: (options: Options) => string[]
  /** `createBackend` makes what outlives a change of the settings. The function that it returns is called for each change. */
  load: () => Promise<{ createBackend: (services: Services) => (configuration: Configuration<Options>) => Backend }>
  subcommands?: Subcommand<Configuration<Options>>[]
}

export function defineBackend<Options extends CommonOptions>(declaration: Declaration<Options>): BackendDefinition {
  const { section, schema, keyNames, load, subcommands = [] } = declaration
  const parsed = new WeakMap<Checked, Options>()

  function optionsIn(checked: Checked): Options {
    const options: Options = parsed.get(checked) ?? schema(structuredClone(checked.valid[section]))
    parsed.set(checked, options)
    return options
  }

  /** Keys are read each time, since DSH's store can change without a change of the settings. */
  async function read(checked: Checked, { readKey, env, profile }: SettingsSource): Promise<Configuration<Options>> {
    const options = optionsIn(checked)
    const keys = keyNames(options).map(async (name) => [name, (await readKey(name)) || env[name] || undefined])
    return { settings: checked.settings, options, keys: Object.fromEntries(await Promise.all(keys)), env, profile }
  }

  async function create(services: Services, source: SettingsSource): Promise<() => Promise<Configured>> {
    const configure = (await load()).createBackend(services)
    let last: (Configured & Pick<Configuration<Options>, 'keys'>) | undefined
    return async () => {
      const checked = source.checked()
      const configuration = await read(checked, source)
      const { options, keys } = configuration
      if (last?.checked === checked && isDeepStrictEqual(last.keys, keys) && !last.backend.isOutdated?.()) return last
      last?.backend.retire?.()
      return (last = { backend: configure(configuration), checked, options, keys })
    }
  }

  return {
    ...declaration,
    options: optionsIn,
    create,
    subcommands: subcommands.map((each) => ({
      ...each,
      run: async (source, scope, args) => each.run(await read(source.checked(), source), scope, args),
    })),
  }
}
