/** What is known of a backend before its code is loaded. DSH's boot reads only this much. */
import type Schema from '@deepseek-ai/schemastery'
import type { Checked } from '../config/check.ts'
import type { Field } from '../config/form.ts'
import type { CommonOptions, Settings } from '../config/schema.ts'
import type { Backend, Environment } from './backend.ts'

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
  run(environment: Given, args: string[]): Promise<boolean>
}

/** An environment as the runtime has it. The definition adds the backend's own options, typed. */
export type SharedEnvironment = Omit<Environment<never>, 'options'> & { checked: () => Checked }

export interface BackendDefinition extends Identity {
  schema: Schema
  options(checked: Checked): CommonOptions
  create(environment: SharedEnvironment): Promise<Backend>
  subcommands: Subcommand<SharedEnvironment>[]
}

interface Declaration<Options> extends Identity {
  schema: Schema & ((raw: never) => Options)
  load: () => Promise<{ createBackend: (environment: Environment<Options>) => Backend }>
  subcommands?: Subcommand<Environment<Options>>[]
}

export function defineBackend<Options extends CommonOptions>(declaration: Declaration<Options>): BackendDefinition {
  const { section, schema, load, subcommands = [] } = declaration
  const parsed = new WeakMap<Checked, Options>()

  function options(checked: Checked): Options {
    const known: Options = parsed.get(checked) ?? schema(structuredClone(checked.valid[section]))
    parsed.set(checked, known)
    return known
  }

  const withOptions = (shared: SharedEnvironment): Environment<Options> => ({
    ...shared,
    options: () => options(shared.checked()),
  })

  return {
    ...declaration,
    options,
    create: async (shared) => (await load()).createBackend(withOptions(shared)),
    subcommands: subcommands.map((each) => ({ ...each, run: (shared, args) => each.run(withOptions(shared), args) })),
  }
}
