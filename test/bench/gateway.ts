/** One step through OpenCode, beside OpenCode with no bridge to it, and beside DSH's own provider. */
import { copyFileSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { resolveConfig } from '../../src/backends/opencode/config/resolve.ts'
import { toGatewayMessages } from '../../src/backends/opencode/request/history.ts'
import { engineOptions, makeHome, withoutCatalog } from '../../src/backends/opencode/server/home.ts'
import { VERSION } from '../../src/backends/opencode/server/release.ts'
import { normalise } from '../../src/host/normalise.ts'
import { startChild } from '../../src/system/child.ts'
import { Scope } from '../../src/system/scope.ts'
import { Chat, tool } from '../support/chat.ts'
import { standInHost } from '../support/host.ts'
import { HOST_MODULES, OPENCODE } from '../support/paths.ts'
import { optionsIn } from '../support/settings.ts'
import { type Bench, compare, inTurns, onBench, timed } from './measure.ts'

/** Each history: its tool rounds, how one is added, and how many steps are timed. */
const HISTORIES: [label: string, rounds: number, add: (chat: Chat, n: number) => void, steps: number][] = [
  ['10 KB of history', 5, (chat, n) => addRound(chat, sourceCode(n, 40)), 120],
  ['1 MB of history', 500, (chat, n) => addRound(chat, sourceCode(n, 40)), 25],
  ['200 writes of 20 KB', 200, (chat, n) => addRound(chat, 'Written.', sourceCode(n, 400)), 25],
]

/** About as many as DSH has, and as long. */
const TOOLS = Array.from({ length: 25 }, (_, n) =>
  tool(`dsh_slot_${n}`, {
    description: 'Does one thing. '.repeat(50),
    parameters: { type: 'object', properties: { command: { type: 'string' } } },
  }),
)

export function addRound(chat: Chat, result: string, command = `cat ${chat.messages.length}`) {
  const n = chat.messages.length
  const call = {
    type: 'tool-call',
    id: `call_${n}`,
    name: TOOLS[0].name,
    arguments: JSON.stringify({ command }),
  }
  chat.add('assistant', [call], { kind: 'model', provider: 'other', model: 'other' })
  chat.result(call, result)
  return chat
}

/** Lines of 50 bytes, with quotes, line breaks and some Chinese. */
const sourceCode = (n: number, lines: number) =>
  Array.from({ length: lines }, (_, line) => `\tconst v${line} = "${n}" // 注释 `.padEnd(45, 'x')).join('\n')

function fill(chat: Chat, rounds: number, add) {
  chat.say('Go').options.tools = TOOLS
  for (let n = 0; n < rounds; n++) add(chat, n)
  return chat
}

async function ownProvider({ model }: Bench) {
  const { apply, Config } = await import(join(HOST_MODULES, '@deepseek-ai/dsh-llm-pi-ai/lib/index.js'))
  const { ctx, adapters } = standInHost({ credentials: { resolve: async () => ({ value: 'key' }) } })
  const own = {
    api: 'openai-completions',
    baseURL: `${model.url}/v1`,
    apiKeyEnv: 'KEY',
    models: [{ id: 'one', contextWindow: 1e7 }],
  }
  apply({ ...ctx, llm: { ...ctx.llm, registerModelDiscovery() {} } }, Config({ providers: { own } }))
  return () => new Chat(adapters.get('own'), { provider: 'own', model: 'one' })
}

/** OpenCode as we configure it, with `bare-opencode-plugin.js` in place of ours. */
export async function bareOpenCode(scope: Scope, { dataDir, opencode }: Bench) {
  const configuration = {
    env: process.env,
    keys: {},
    settings: { dataDir },
    options: optionsIn('opencode', { opencode }),
  }
  const home = makeHome(scope, resolveConfig(configuration as never))
  const plugins = join(home.scratch, 'config/opencode/plugins')
  mkdirSync(plugins, { recursive: true })
  copyFileSync(join(import.meta.dirname, 'bare-opencode-plugin.js'), join(plugins, 'bare.js'))
  const env = {
    ...home.env,
    ...withoutCatalog(home),
    ...engineOptions(VERSION),
    OPENCODE_SERVER_PASSWORD: 'bare',
    TOOLS: JSON.stringify(TOOLS),
  }
  const { stdout } = startChild(scope, {
    ...home,
    env,
    hasNothingToSave: true,
    program: OPENCODE,
    args: ['serve', '--stdio', '--port', '0'],
  })
  const lines = createInterface({ input: stdout })[Symbol.asyncIterator]()
  const next = async () => JSON.parse((await lines.next()).value)
  await fetch(`${(await next()).url}/api/plugin`, { headers: { authorization: `Basic ${btoa('opencode:bare')}` } })
  const { bare } = await next()
  return async ({ options, messages }: Chat) => {
    const history = await toGatewayMessages(normalise({ ...options, messages }).messages, {
      model: 'one',
      modelId: 'one',
      aliasOf: (name) => name,
      load: (parts) => parts,
    } as never)
    const body = JSON.stringify({ messages: history, model: { providerID: 'local', id: 'one' } })
    await fetch(`${bare}/hold`, { method: 'POST', body })
    return async () => {
      const end = await (await fetch(`${bare}/step`)).text()
      if (end !== 'session.step.ended') throw new Error(`Bare OpenCode: ${end}`)
    }
  }
}

const stepOf = (chat: Chat) => async () => {
  const { failure } = await chat.step()
  if (failure) throw new Error(failure.message)
  chat.messages.pop()
}

export function gateway() {
  return onBench('OpenCode', {}, (bench) =>
    new Scope(console.error).during(async (scope) => {
      const { model } = bench
      const [{ chat }, direct, hold] = [await bench.boot(), await ownProvider(bench), await bareOpenCode(scope, bench)]
      for (const [label, rounds, add, steps] of HISTORIES) {
        const session = fill(chat(), rounds, add)
        const sides = [stepOf(session), await hold(session), stepOf(fill(direct(), rounds, add))]
        async function once(step) {
          // DSH takes at least this long to run a tool.
          await sleep(40)
          const ms = await timed(step)
          const { results, tools } = model.asked.pop()
          if (results.length !== rounds || tools.length !== TOOLS.length) throw new Error('The requests differ')
          return ms
        }
        const [ours, bare, own] = await inTurns(
          steps,
          sides.map((side) => () => once(side)),
          10,
        )
        compare(`OpenCode step, ${label}`, ours, own, 'DSH’s own provider')
        compare('The same', ours, bare, 'OpenCode itself')
      }
    }),
  )
}
