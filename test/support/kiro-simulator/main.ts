/** A stand-in for kiro-cli, written from public descriptions of it. It asks a scripted model what to say. */
import { spawn } from 'node:child_process'
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { serveAcp } from './acp.ts'
import { MODELS } from './models.ts'
import { readSwitches, record } from './switches.ts'
import { transcriptOf } from './transcript.ts'

const switches = readSwitches()
const version = switches.version ?? '3.5.0'
const signedIn = !switches.signedOut && !(switches.loginNeedsOwnHome && process.env.KIRO_HOME)
const args = process.argv.slice(2)

function fail(message, code): never {
  process.stderr.write(`error: ${message}\n`)
  process.exit(code)
}

function parse() {
  const text = [
    'agent',
    'model',
    'effort',
    'trust-tools',
    'agent-engine',
    'auth-method',
    'format',
    'delete-session',
    'session-source',
  ]
  const options = Object.fromEntries([
    ...text.map((name) => [name, { type: 'string' }]),
    ...['version', 'list-models', 'trust-all-tools'].map((name) => [name, { type: 'boolean' }]),
  ])
  try {
    return parseArgs({ args, options, allowPositionals: true }) as {
      values: Record<string, string>
      positionals: string[]
    }
  } catch (error) {
    return fail(`unexpected argument: ${error.message}`, 2)
  }
}

const { values: flags, positionals } = parse()
const wait = () => setTimeout(() => {}, 120_000)

const commands = {
  whoami() {
    console.log(
      signedIn
        ? '{"accountType":"SocialGoogle","provider":"Google","email":"user@example.com"}\n\nProfile:\ndefault'
        : '{"account":null}',
    )
    process.exitCode = signedIn ? 0 : 1
  },
  chat() {
    if (!signedIn) {
      record('browser opened')
      console.log('Opening browser... Logging in...')
      return wait()
    }
    if (flags['delete-session']) return rmSync(transcriptOf(flags['delete-session']), { force: true })
    if (switches.listModels === 'hang') return wait()
    if (switches.listModels === 'fail') fail('dispatch failure', 1)
    const models = MODELS.map(({ id, window, rate }) => ({
      model_id: id,
      model_name: id,
      description: 'Simulated',
      context_window_tokens: window,
      rate_multiplier: rate,
      rate_unit: 'Credit',
    }))
    console.log(`Fetching models\n${JSON.stringify({ models, default_model: 'auto' })}\nDone`)
  },
  acp() {
    const v2Flag = ['agent', 'model', 'effort', 'trust-all-tools', 'trust-tools'].find((name) => name in flags)
    const v3 = (flags['agent-engine'] ?? (v2Flag || version.startsWith('2.') ? 'v2' : 'v3')) === 'v3'
    if (v3 && v2Flag) fail(`the following arguments are not supported with --agent-engine=v3: --${v2Flag}`, 2)
    if (!v3 && flags['auth-method']) fail('--auth-method is only supported with --agent-engine=v3', 2)
    if (!v3 && switches.noV2) fail("invalid value 'v2' for '--agent-engine <ENGINE>'", 2)
    if (!signedIn) fail('You are not logged in, please log in with kiro-cli login', 1)
    if (v3 && flags['auth-method'] !== 'cli') return wait()
    const crashed = join(process.env.KIRO_SIMULATOR, 'crashed')
    if (v3 && (switches.noV3 === 'crashes' || (switches.noV3 === 'crashes once' && !existsSync(crashed)))) {
      writeFileSync(crashed, '')
      process.exit(134)
    }
    if (v3 && switches.noV3 === 'dies') {
      process.stderr.write("node: /lib64/libc.so.6: version `GLIBC_2.28' not found (required by node)\n")
      process.exit(1)
    }
    if (!switches.launcher || process.env.KIRO_SIMULATOR_CHILD) {
      return serveAcp(v3 && switches.noV3 !== 'answersAsV2', flags.agent, switches)
    }

    if (switches.stubborn) process.on('SIGTERM', () => {})
    const env = { ...process.env, KIRO_SIMULATOR_CHILD: '1' }
    spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit', env }).on('exit', (code) =>
      process.exit(code ?? 1),
    )
  },
}

record('run', { args, env: process.env, cwd: process.cwd() })
if (flags.version) console.log(`kiro-cli ${version}`)
else (commands[positionals[0]] ?? (() => fail(`unrecognized subcommand '${positionals[0]}'`, 2)))()
