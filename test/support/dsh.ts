/** A real DSH in a scratch home. */
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { stringify } from 'yaml'
import { CACHE, HOST_MODULES, TARBALL } from './paths.ts'

const BIN = join(HOST_MODULES, '@deepseek-ai/dsh/lib/bin.js')

export function launch(program, args, options) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name]?.setEncoding('utf8').on('data', (text) => (output[name] += text))
  return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) }
}

export async function eventually<Value>(
  check: () => Value | Promise<Value>,
  what: string,
  ms = 40_000,
): Promise<Value> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(25)) {
    const value = await check()
    if (value) return value
  }
  throw new Error(`Timed out waiting for ${what}`)
}

export function realDsh({ root, project, env: base, model }) {
  const home = join(root, 'dsh')
  const env = {
    ...base,
    PATH: [join(HOST_MODULES, '.bin'), base.PATH].join(delimiter),
    DSH_HOME: home,
    TMPDIR: join(root, 'tmp'), // DSH leaves a folder there at each start.
    DSH_TELEMETRY_DISABLED: '1',
    ...(model && { DEEPSEEK_BASE_URL: model.url, DEEPSEEK_SEARCH_BASE_URL: model.url }),
    NODE_COMPILE_CACHE: join(CACHE, 'compiled'),
    pnpm_config_update_notifier: 'false',
  }
  for (const folder of [home, env.TMPDIR]) mkdirSync(folder, { recursive: true })
  // DSH's own check of the chunk grammar, which is off by default.
  const checker = ['@deepseek-ai/dsh-invariants', '@deepseek-ai/dsh-llm/invariant'].map((name, at) => ({
    id: `checker-${at}`,
    name,
  }))
  writeFileSync(join(home, 'cordis.patch.yml'), stringify([{ insert: checker }]))

  const start = (args, more = {}) =>
    launch(process.execPath, [BIN, ...args], { cwd: project, env: { ...env, ...more } })
  const run = (...args) => start(args).done
  return {
    home,
    env,
    start,
    run,
    async add(profile, spec = [TARBALL], more = {}) {
      const { code, stdout, stderr } = await start(['plugin', '--profile', profile, 'add', ...spec], more).done
      if (code !== 0) throw new Error(`dsh plugin add failed:\n${stdout}${stderr}`)
    },
    configure: (selection, config, more = {}) =>
      writeFileSync(
        join(home, 'settings.yaml'),
        stringify({ 'agent-default-model': selection, 'llm-local-agents': config, ...more }),
      ),
    task: (words) => run('--profile', 'headless', words),
    async web(port = '0') {
      const { child, output, done } = start(['web', '--no-open', '--port', port])
      const [url] = await eventually(() => {
        if (child.exitCode !== null) throw new Error(`DSH did not boot:\n${output.stderr}`)
        return /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout)
      }, 'DSH to listen')
      const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
        child.kill(signal)
        return done
      }
      return { url, stop, ...webApi(url, project) }
    },
  }
}

function webApi(url, cwd) {
  async function call(method, payload) {
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload })
    const response = await fetch(`${url}/api/${method}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    })
    const { result } = await response.json()
    if (!result.ok) throw new Error(`${method}: ${JSON.stringify(result.error)}`)
    return result.value
  }

  function attach(sessionId) {
    const events = async (type) =>
      (await call('session.history', { sessionId, maxMessages: 1000 })).events
        .map(({ event }) => event)
        .filter((event) => !type || event.type === type)
    const send = (text, mode = 'queue', ...more) =>
      call('session.prompt', { sessionId, mode, content: [{ type: 'text', text }, ...more] })
    /** Runs `act`, and waits for the end of the turn. */
    async function during(act, ms = undefined) {
      const { length } = await events('turn/end')
      await act()
      return (await eventually(async () => (await events('turn/end'))[length], 'the turn to end', ms)).data.reason
    }
    return {
      sessionId,
      events,
      send,
      during,
      turn: (text, ...more) => during(() => send(text, 'queue', ...more)),
      cancel: () => call('session.cancel', { sessionId }),
      select: (selection) => call('session.selectModel', { sessionId, ...selection }),
      command: async (line) =>
        (await call('commands/execute', { args: { agentId: sessionId, line, images: [] } })).result,
    }
  }
  return { call, attach, open: async (more = {}) => attach((await call('session.create', { cwd, ...more })).sessionId) }
}
