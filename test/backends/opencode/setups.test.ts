/** Each set-up in docs/opencode.md, as it is printed. Only the server's host and port are replaced. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, vi } from 'vitest'
import { parse } from 'yaml'
import { put } from '../../support/command-line.ts'
import { llamaCpp, lmStudio, ollama, openAiServer, vllm } from '../../support/local-servers.ts'
import { ROOT } from '../../support/paths.ts'
import { DSH_SIZED, bareOpenCode } from './support.ts'

const SAMPLES = new Map(
  readFileSync(join(ROOT, 'docs/opencode.md'), 'utf8')
    .split(/^#+ /m)
    .flatMap((section) =>
      [...section.matchAll(/```yaml\n([^]*?)```/g)].map(([, yaml]) => [section.split('\n')[0], yaml] as const),
    ),
)

const KEY = 'stored-key-canary'

/** In the form of OpenCode's catalog, with the stand-in as each provider's address. */
function catalogAt(api) {
  const model = (id, price) => ({
    id,
    name: id,
    release_date: '2026-01-01',
    attachment: false,
    reasoning: false,
    temperature: true,
    tool_call: true,
    modalities: {
      input: ['text'],
      output: ['text'],
    },
    limit: {
      context: 163840,
      output: 8192,
    },
    cost: {
      input: price,
      output: price,
    },
  })
  const provider = (id, env, npm, ...models) => ({
    id,
    name: id,
    env: [env],
    npm,
    api,
    models: Object.fromEntries(models.map((each) => [each.id, each])),
  })
  return {
    openrouter: provider(
      'openrouter',
      'OPENROUTER_API_KEY',
      '@openrouter/ai-sdk-provider',
      model('qwen/coder:free', 0),
      model('qwen/coder', 1),
    ),
    deepseek: provider(
      'deepseek',
      'DEEPSEEK_API_KEY',
      '@ai-sdk/openai-compatible',
      model('deepseek-chat', 1),
      model('deepseek-reasoner', 2),
    ),
  }
}

const hosted = (...ids) =>
  openAiServer(
    ids.map((id) => ({ id })),
    { key: KEY },
  )

const SET_UPS = {
  'Your own OpenCode': [vllm('m', 50_000), { 'mine/m': 50_000 }],
  Ollama: [
    ollama(
      {
        'qwen3:8b': {},
        'plain:1b': { capabilities: ['completion'] },
        'big:cloud': { remote: true },
        'copy:latest': { remote: true },
      },
      40_960,
    ),
    { 'ollama/qwen3:8b': 40_960 },
  ],
  'LM Studio': [
    lmStudio({ 'qwen/qwen3-8b': { window: 20_000 }, plain: { window: 20_000, tools: false } }),
    { 'lmstudio/qwen/qwen3-8b': 20_000 },
  ],
  vLLM: [vllm('Qwen/Qwen3-8B', 64_000), { 'vllm/Qwen/Qwen3-8B': 64_000 }],
  'llama.cpp': [llamaCpp('qwen3.gguf', 16_384), { 'llama/qwen3.gguf': 16_384 }],
  'A server on your network': [
    openAiServer([{ id: 'coder' }, { id: 'bge-embedding' }], { key: KEY }),
    { 'gpu/coder': 65_536 },
  ],
  OpenRouter: [hosted('qwen/coder:free', 'qwen/coder'), { 'openrouter/qwen/coder:free': 163_840 }],
  'A paid key': [hosted('deepseek-chat', 'deepseek-reasoner'), { 'deepseek/deepseek-chat': 163_840 }],
  'Declaring models': [openAiServer([{ id: 'qwen3-coder' }]), { 'local/qwen3-coder': 131_072 }],
} as const

it('has a test for every sample', () => {
  expect([...SAMPLES.keys()]).toEqual(Object.keys(SET_UPS))
})

it.each(Object.entries(SET_UPS))('runs a tool, and passes the doctor: %s', async (heading, [server, windows]) => {
  const resolve = async (name) => (name.endsWith('_KEY') ? { value: KEY, source: 'file' } : undefined)
  const { use, model, home, root } = await bareOpenCode({ services: { credentials: { resolve } } })
  model.front = server.front
  put(`${root}/catalog.json`, JSON.stringify(catalogAt(`${model.url}/v1`)))
  vi.stubEnv('OPENCODE_MODELS_PATH', `${root}/catalog.json`)
  const options = { baseURL: `${model.url}/v1` }
  const unused = Object.fromEntries(
    ['ollama', 'lmstudio', 'vllm'].map((name) => [name, { options: { baseURL: 'http://127.0.0.1:9/v1' } }]),
  )
  put(
    `${home}/.config/opencode/opencode.json`,
    JSON.stringify({ provider: { ...unused, mine: { npm: '@ai-sdk/openai-compatible', options, models: { m: {} } } } }),
  )

  const sample = SAMPLES.get(heading).replaceAll(/\d+(\.\d+){3}:\d+/g, new URL(model.url).host)
  const { chat, windows: listed, doctor, host } = use(parse(sample)[0].config.opencode)
  const [[id, window]] = Object.entries(windows)
  model.will({ calls: [['bash', {}]] }, { text: 'Ran it.' })
  const session = chat({ model: id, ...DSH_SIZED }).say('Go')
  expect([await session.turn(), session.ran.length]).toMatchObject([{ failure: undefined, text: 'Ran it.' }, 1])
  expect((await host.command('', session.options.sessionId)).text).toContain(`of ${window.toLocaleString('en')} tokens`)
  expect(await listed()).toEqual(windows)
  expect(await doctor()).toMatch(/^All checks passed/)
  expect(model.asked).toHaveLength(2)
})
