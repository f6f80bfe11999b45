#!/usr/bin/env node
/** The `dsh-llm-local-agents` command. */
import { Argument, Command } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import type { BackendDefinition, SettingsSource, Subcommand } from '../backends/definition.ts'
import { BACKENDS } from '../backends/registry.ts'
import { problemsOf } from '../config/check.ts'
import { describeError } from '../conversation/failure.ts'
import { newToken } from '../inspector/address.ts'
import { findTrace, loadTrace } from '../inspector/trace.ts'
import { inEnglish } from '../messages/text.ts'
import { Scope } from '../system/scope.ts'
import { type DoctorOptions, doctor } from './doctor.ts'
import type { UninstallOptions } from './install.ts'
import { withRuntime } from './lifetime.ts'
import { type ConfigLocation, readDsh } from './settings.ts'

const withPlace = (command: Command): Command =>
  command
    .option('--data-dir <folder>', 'the data folder (default: as set in DSH)')
    .option('--profile <name>', 'the DSH profile whose config is read (default: the current one, else web)')

async function runSubcommand(
  backend: BackendDefinition,
  subcommand: Subcommand<SettingsSource>,
  command: Command,
): Promise<void> {
  const { settingsWith, host } = readDsh(BACKENDS, command.opts<ConfigLocation>())
  const checked = settingsWith()
  const [problem] = problemsOf(checked, backend.section)
  if (problem) throw new Error(inEnglish(problem.message))
  const succeeded = await withRuntime({ checked: () => checked, host }, (runtime) =>
    subcommand.run(runtime.settingsSource, runtime.scope, command.args).catch((error: unknown) => {
      throw new Error(runtime.show(describeError(error)))
    }),
  )
  if (!succeeded) process.exitCode = 1
}

const program = new Command(manifest.name).description(manifest.description).version(manifest.version)

program
  .command('install')
  .description('add this version of the plugin to every profile of DSH, or upgrade it there')
  .action(async () => {
    if (!(await (await import('./install.ts')).install())) process.exitCode = 1
  })

withPlace(program.command('uninstall'))
  .description('remove the plugin from every profile of DSH')
  .option('--delete-data', 'also delete the managed OpenCode, its login, transcripts and traces')
  .action(async (options: UninstallOptions) => {
    if (!(await (await import('./install.ts')).uninstall(BACKENDS, options))) process.exitCode = 1
  })

withPlace(program.command('doctor'))
  .description('check the set-up; without --live it sends no prompt and spends nothing')
  .addArgument(new Argument('[backend]', 'check only this one').choices(BACKENDS.map(({ section }) => section)))
  .option('--cli-path <program>', `the backend's program (default backend: ${BACKENDS[0]?.section})`)
  .option('--json', 'print the report as JSON')
  .option(
    '--live',
    `also hold a short real conversation, which spends credits (default backend: ${BACKENDS[0]?.section})`,
  )
  .option('--slow', 'with --live, also hold a tool past the deadline (about 5 minutes)')
  .option('--model <id>', 'with --live, the model to talk to')
  .action(async (backend: string | undefined, options: DoctorOptions) => {
    if (!(await doctor(BACKENDS, backend, options))) process.exitCode = 1
  })

for (const backend of BACKENDS.filter(({ subcommands }) => subcommands.length > 0)) {
  const parent = program.command(backend.section).description(`manage the plugin's own ${backend.name}`)
  for (const subcommand of backend.subcommands) {
    const command = withPlace(parent.command(subcommand.name)).description(subcommand.description)
    if (subcommand.passes) command.argument('[arguments...]', subcommand.passes).allowUnknownOption()
    command.action(() => runSubcommand(backend, subcommand, command))
  }
}

withPlace(program.command('inspect'))
  .description('step through a saved trace in the browser')
  .argument('[trace]', 'a file, or a name from the data folder\'s "traces" (default: the newest)')
  .action(async (name: string | undefined, place: ConfigLocation) => {
    const trace = loadTrace(findTrace(name, () => readDsh(BACKENDS, place).settingsWith().settings.dataDir))
    const { serveInspector } = await import('../inspector/server.ts')
    const source = { traces: () => [trace], listen: () => () => {} }
    const url = await serveInspector(new Scope(console.error), { source, port: 0, token: newToken() })
    console.log(`Open ${url}\nPress Ctrl-C to stop.`)
  })

await program.parseAsync().catch((error: unknown) => {
  console.error(inEnglish(describeError(error)))
  process.exitCode = 1
})
