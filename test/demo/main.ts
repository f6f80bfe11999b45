/** `npm start`: installs the plugin into a scratch DSH, and has it do a task. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command, Option } from 'commander'
import { realDsh } from '../support/dsh.ts'
import { type Stage, mergeConfig, setStage } from '../support/stage.ts'
import { watchSlowly } from './inspect.ts'

const program = new Command('npm start --')
  .addOption(new Option('--backend <name>').choices(['kiro', 'opencode']).default('kiro'))
  .addOption(new Option('--engine <name>', 'Kiro’s engine').choices(['auto', 'v2', 'v3']).default('auto'))
  .addOption(
    new Option('--live <task>', 'use your real kiro-cli, in this folder; it spends credits').conflicts([
      'backend',
      'inspect',
    ]),
  )
  .option('--model <id>', 'with --live, the model', 'auto')
  .option('--inspect', 'run a slow session to watch in the inspector')
const { backend, engine, live, model: liveModel, inspect } = program.parse().opts()

async function scriptedTask(stage: Stage, dsh) {
  const { model, project } = stage
  writeFileSync(join(project, 'apples.txt'), '12 apples\n')
  writeFileSync(join(project, 'pears.txt'), '30 pears\n')
  const total = ({ results }) =>
    results.slice(0, 2).reduce((sum, result) => sum + Number(/(\d+) (apples|pears)/.exec(result)[1]), 0)
  const lines = [
    () => ({ calls: ['apples.txt', 'pears.txt'].map((file_path) => ['read', { file_path }]) }),
    (asked) => ({ calls: [['bash', { command: `echo ${total(asked)} > total.txt`, description: 'Write the total' }]] }),
    (asked) => ({ text: `There are ${total(asked)} pieces of fruit. I wrote that to total.txt.` }),
  ]
  const narrated = (line) => (asked) => {
    const reply = line(asked)
    for (const [name, input] of reply.calls ?? []) console.log(`  DSH runs ${name} ${JSON.stringify(input)}`)
    return reply
  }
  model.will(...lines.map(narrated))
  const task = 'Add up the fruit in apples.txt and pears.txt, and write the total to total.txt.'
  console.log(`\nTask: ${task}`)
  const { code, stdout, stderr } = await dsh.task(task)
  console.log(`Answer: ${stdout}${stderr}`)
  if (code === 0) console.log(`total.txt holds ${readFileSync(join(project, 'total.txt'), 'utf8')}`)
  return code
}

async function liveTask(stage: Stage) {
  console.log('Using your real kiro-cli and its login. This spends credits; see "The vendors’ terms" in README.md.\n')
  const dsh = realDsh({
    root: stage.root,
    project: process.env.INIT_CWD ?? process.cwd(),
    env: process.env,
    model: stage.model,
  })
  dsh.configure({ provider: 'kiro', model: liveModel }, { dataDir: stage.dataDir, kiro: { engine } })
  const { code, stdout, stderr } = await dsh.task(live)
  console.log(stdout + stderr)
  return code
}

const stage = await setStage(backend === 'opencode' ? 'OpenCode' : 'Kiro V3')
// Ctrl-C reaches DSH too, and the clean-up below runs once it has ended.
process.on('SIGINT', () => {})
try {
  const dsh = realDsh(stage)
  console.log('Adding the packed plugin to a real DSH in a scratch folder.')
  await dsh.add(inspect ? 'web' : 'headless')
  if (live !== undefined) process.exitCode = await liveTask(stage)
  else {
    console.log(
      backend === 'opencode'
        ? 'OpenCode is real; the language model is simulated.'
        : 'kiro-cli and the language model are simulated. For your real kiro-cli: npm start -- --live "task"',
    )
    const config = { kiro: { engine }, ...(inspect && { inspector: { enabled: true }, parkTimeoutMs: 10_000 }) }
    dsh.configure({ provider: stage.provider, model: stage.modelId }, mergeConfig(stage.config, config))
    process.exitCode = await (inspect ? watchSlowly(stage, dsh) : scriptedTask(stage, dsh))
  }
} finally {
  await stage.strike()
}
