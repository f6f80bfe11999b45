// Every npm script but the build: each sets up what it needs, then runs.
import { buildAll, findNode, install, run } from './set-up.mjs'

const [task, ...args] = process.argv.slice(2)
const node = findNode()

const tool = (path, ...rest) => run(node, [`node_modules/${path}`, ...rest, ...args])
const script = (path, ...flags) => run(node, ['--disable-warning=ExperimentalWarning', ...flags, path, ...args])

function vitest(env, ...filter) {
  Object.assign(process.env, { ...env, ...process.env })
  tool('vitest/vitest.mjs', 'run', ...filter)
}

async function withHost(then) {
  install('test/support/dsh-host')
  await buildAll()
  then()
}

const tasks = {
  start: () => withHost(() => script('test/demo/main.ts')),
  test: () => withHost(() => vitest({})),
  slow: () => withHost(() => vitest({ SLOW: '1' }, 'test/e2e/slow-tool')),
  bench: () => withHost(() => script('test/bench/main.ts', '--expose-gc')),
  soak: () => vitest({ SEQUENCES: '1000000' }, 'test/model/composed'),
  mutation: () => tool('@stryker-mutator/core/bin/stryker.js', 'run'),
  lint() {
    tool('oxlint/bin/oxlint', '--type-aware', '--deny-warnings')
    tool('prettier/bin/prettier.cjs', '--check', '--log-level=warn', '.')
  },
  typecheck: () => tool('typescript/bin/tsc'),
  diagrams() {
    install('visualizations/renderer')
    script('visualizations/generate.ts')
  },
}

install('.')
await tasks[task]()
