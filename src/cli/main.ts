#!/usr/bin/env node
/** The `dsh-llm-local-agents` command. */
import { Argument, Command } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import type { Environment } from '../backends/backend.ts'
import { auth, install } from '../backends/opencode/commands.ts'
import { BACKENDS } from '../backends/registry.ts'
import { problemsOf } from '../config/check.ts'
import { messageOf } from '../conversation/failure.ts'
import { loadTrace } from '../inspector/trace.ts'
import { Scope } from '../system/scope.ts'
import { type DoctorOptions, doctor } from './doctor.ts'
import { withRuntime } from './lifetime.ts'
import { readSettings } from './settings.ts'

type Place = Pick<DoctorOptions, 'profile' | 'dataDir'>

const withPlace = (command: Command): Command =>
  command
    .option('--data-dir <folder>', 'the data folder (default: as set in DSH)')
    .option('--profile <name>', 'the DSH profile whose config is read (default: the current one, else web)')

function inOpenCodeHome(
  { profile, dataDir }: Place,
  use: (environment: Environment) => Promise<unknown>,
): Promise<void> {
  const checked = readSettings(profile, { dataDir })
  const [problem] = problemsOf(checked, 'opencode')
  if (problem) throw new Error(problem.message)
  return withRuntime({ checked: () => checked }, async (runtime) => {
    if (!(await use(runtime))) process.exitCode = 1
  })
}

const program = new Command(manifest.name).description(manifest.description).version(manifest.version)

withPlace(program.command('doctor'))
  .description('check the set-up; without --live it sends no prompt and spends nothing')
  .addArgument(new Argument('[backend]', 'check only this one').choices(BACKENDS.map(({ section }) => section)))
  .option('--cli-path <program>', 'the Kiro CLI to check, or with "opencode" the OpenCode')
  .option('--json', 'print the report as JSON')
  .option('--live', 'also hold a short real conversation, which spends credits (default backend: kiro)')
  .option('--slow', 'with --live, also hold a tool past the deadline (about 5 minutes)')
  .option('--model <id>', 'with --live, the model to talk to')
  .action(async (backend: string | undefined, options: DoctorOptions) => {
    if (!(await doctor(backend, options))) process.exitCode = 1
  })

const opencode = program.command('opencode').description('manage the isolated OpenCode')

withPlace(opencode.command('install'))
  .description('download the managed copy of OpenCode')
  .action((place: Place) => inOpenCodeHome(place, install))

for (const verb of ['login', 'logout'] as const) {
  withPlace(opencode.command(verb))
    .description(`run OpenCode's own ${verb} inside the isolated home`)
    .argument('[arguments...]', `passed to "opencode auth ${verb}"`)
    .allowUnknownOption()
    .action((args: string[], place: Place) => inOpenCodeHome(place, (environment) => auth(environment, verb, args)))
}

program
  .command('inspect')
  .description('step through a saved trace in the browser')
  .argument('<trace>', 'a file from the data folder\'s "traces"')
  .action(async (file: string) => {
    const trace = loadTrace(file)
    const { serveInspector } = await import('../inspector/server.ts')
    const source = { traces: () => [trace], listen: () => () => {} }
    const url = await serveInspector(new Scope(console.error), { source, port: 0, replay: true })
    console.log(`Open ${url}\nPress Ctrl-C to stop.`)
  })

await program.parseAsync().catch((error: unknown) => {
  console.error(messageOf(error))
  process.exitCode = 1
})
