/** The `dsh-llm-local-agents` command, with a world's settings in DSH's home. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { eventually, launch } from './dsh.ts'
import { CLI } from './paths.ts'
import { mergeConfig } from './stage.ts'

export function put(file, content) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content, { mode: 0o755 })
}

export function commandLineOf(world, config = {}) {
  put(join(world.home, '.dsh/settings.yaml'), stringify({ 'llm-local-agents': mergeConfig(world.config, config) }))
  const run = (args, env = {}) =>
    launch(process.execPath, [CLI, ...args], { env: { ...world.env, ...env }, cwd: world.project }).done
  async function doctor(...args) {
    const { code, stdout, stderr } = await run(['doctor', '--json', ...args])
    const { checks } = JSON.parse(stdout)
    const failed = checks.filter(({ status }) => status === 'failed').map((check) => `${check.name}: ${check.detail}`)
    return { code, stderr, failed, details: Object.fromEntries(checks.map((check) => [check.name, check.detail])) }
  }
  return { run, doctor }
}

/** Runs a command that asks one question on a terminal, which script(1) provides. */
export async function answer(command, question: RegExp, keys, { env, cwd = undefined }) {
  const options = { env: { ...env, TERM: 'xterm' }, cwd, stdio: 'pipe' }
  const { child, output, done } = launch('script', ['-qec', `stty cols 100 rows 30; ${command}`, '/dev/null'], options)
  const timer = setTimeout(() => child.kill(), 30_000)
  await eventually(() => question.test(output.stdout) || child.killed || child.exitCode !== null, `${question}`)
  child.stdin.on('error', () => {}).write(`${keys}\r`)
  const { code } = await done
  clearTimeout(timer)
  if (code !== 0 || child.killed) throw new Error(`${command} failed:\n${output.stdout}`)
}

export const typeKey = (command, key, place) => answer(command, /API key/i, key, place)
