// Every npm script but the build: each sets up what it needs, then runs.
import { spawn } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { delimiter, join, resolve } from 'node:path'
import { buildAll, findNode, install, root, run } from './set-up.mjs'

const [task, ...args] = process.argv.slice(2)
const node = findNode()

const CONFIG = ['--config', 'test/vitest.config.ts']

const tool = (path, ...rest) => run(node, [`test/node_modules/${path}`, ...rest, ...args])
const script = (path, ...flags) => run(node, ['--disable-warning=ExperimentalWarning', ...flags, path, ...args])

function vitest(env, ...filter) {
  Object.assign(process.env, { ...env, ...process.env })
  tool('vitest/vitest.mjs', 'run', ...CONFIG, ...filter)
}

async function withHost(then) {
  install('test/support/dsh-host')
  install('test/support/later-host')
  await buildAll()
  then()
}

/** A million sequences, shared out among the cores, each with its own seed. */
function soak() {
  const cores = availableParallelism()
  const sequences = Math.ceil(Number(process.env.SEQUENCES ?? 1_000_000) / cores)
  for (let core = 0; core < cores; core++) {
    const env = { ...process.env, SEQUENCES: sequences, SEED: Number(process.env.SEED ?? 1) + core }
    const shard = spawn(node, ['test/node_modules/vitest/vitest.mjs', 'run', ...CONFIG, 'test/model/composed'], {
      cwd: root,
      env,
      stdio: 'inherit',
    })
    shard.on('exit', (code) => (process.exitCode ||= code ?? 1))
  }
}

const tasks = {
  setup() {
    script('scripts/build.mjs')
    run(node, ['dist/cli.js', 'install'])
  },
  format: () => tool('prettier/bin/prettier.cjs', '--write', '--log-level=warn', '.'),
  start: () => withHost(() => script('test/demo/main.ts')),
  test: () => withHost(() => vitest({})),
  // With `--watch`, it runs again at each change.
  quick() {
    process.env.SEQUENCES ??= '1000'
    tool('vitest/vitest.mjs', args.includes('--watch') ? 'watch' : 'run', '--config', 'test/quick.config.ts')
  },
  slow: () => withHost(() => vitest({ SLOW: '1' }, 'test/e2e/slow-tool')),
  bench: () => withHost(() => script('test/bench/main.ts', '--expose-gc')),
  soak,
  replay() {
    if (args.length !== 1) {
      console.error('Give one trace, as in: npm run replay -- trace.json')
      process.exit(2)
    }
    // npm runs a script in the project's folder, and leaves the user's own in this variable.
    process.env.TRACE = resolve(process.env.INIT_CWD ?? '.', args.pop())
    tool('vitest/vitest.mjs', 'run', '--config', 'test/replay/config.ts')
  },
  mutation: () => tool('@stryker-mutator/core/bin/stryker.js', 'run'),
  lint() {
    tool('oxlint/bin/oxlint', '--type-aware', '--deny-warnings')
    tool('prettier/bin/prettier.cjs', '--check', '--log-level=warn', '.')
  },
  typecheck: () => run(node, ['node_modules/typescript/bin/tsc', ...args]),
  diagrams() {
    install('visualizations/renderer')
    script('visualizations/generate.ts')
  },
}

install('.')
if (task !== 'setup') install('test')
// The linter looks for its type checker on PATH.
process.env.PATH = join(root, 'test/node_modules/.bin') + delimiter + process.env.PATH
await tasks[task]()
