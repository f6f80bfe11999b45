import { describe, expect, it, vi } from 'vitest'
import { objection, toEntries } from '../../../src/backends/opencode/models.ts'
import { optionsIn } from '../../support/settings.ts'
import { enter } from '../../support/world.ts'

const tier = (prices = {}, cache = {}) => ({ input: 0, output: 0, ...prices, cache: { read: 0, write: 0, ...cache } })
const at = (baseURL) => ({ id: 'x', cost: [], settings: { baseURL } })
const LOOPBACK = 'http://127.0.0.1:1/v1'

async function allowed(model, section = {}) {
  const settings = optionsIn('opencode', { opencode: section })
  const [entry] = await toEntries(
    [{ id: 'x-free', providerID: 'p', capabilities: { input: ['text'], output: ['text'] }, cost: [tier()], ...model }],
    settings.providers,
  )
  return objection(entry?.id ?? 'p/x-free', entry, settings) === undefined
}

it.each([
  ['marked free, with every price at 0', {}, true],
  ['every price at 0, and no mark', { id: 'auto' }, false],
  ['"free" inside its name', { id: 'freedom-7b' }, false],
  ['a mark on its alias only', { modelID: 'auto' }, false],
  ['marked free, with no price', { cost: [] }, false],
  ['an input price', { cost: [tier({ input: 1 })] }, false],
  ['an output price', { cost: [tier({ output: 1 })] }, false],
  ['a cache read price', { cost: [tier({}, { read: 1 })] }, false],
  ['a cache write price', { cost: [tier({}, { write: 1 })] }, false],
  ['a paid second tier', { cost: [tier(), tier({ input: 1 })] }, false],
  ['a price that cannot be read', { cost: 'free' }, false],
  ['a price, on loopback', { ...at('http://localhost:1/v1'), cost: [tier({ input: 1 })] }, false],
  ['the catalog’s zeros, behind a proxy on loopback', { ...at(LOOPBACK), cost: [tier()] }, false],
  ['no price, on 127.0.0.1', at(LOOPBACK), true],
  ['no price, on ::1', at('http://[::1]:1/v1'), true],
  ['no price, on loopback, with a cloud tag', { ...at(LOOPBACK), id: 'glm-5:cloud' }, false],
  ['no price, on a name that only looks local', at('https://127.0.0.1.example.test/v1'), false],
  ['no price and no address', at(undefined), false],
  ['deprecation', { status: 'deprecated' }, false],
  ['no text output', { capabilities: { input: ['text'], output: ['image'] } }, false],
])('allows a model only on evidence that it is free: %s', async (_, model, expected) => {
  expect(await allowed(model)).toBe(expected)
})

it('takes the user’s word for a price of 0', async () => {
  const providers = { p: { models: { plan: { cost: { input: 0, output: 0 } }, other: {} } } }
  expect([await allowed({ id: 'plan' }, { providers }), await allowed({ id: 'other' }, { providers })]).toEqual([
    true,
    false,
  ])
})

it('lets the allow-list override everything but the hosted free tier', async () => {
  const paid = { cost: [tier({ input: 9 })], status: 'deprecated' }
  expect(await allowed(paid, { modelAllowlist: ['p/x-free'] })).toBe(true)
  expect(await allowed({}, { modelAllowlist: ['p/other'] })).toBe(false)
  for (const providerID of ['opencode', 'opencode-go']) {
    expect(await allowed({ providerID }, { modelAllowlist: [`${providerID}/x-free`], freeOnly: false })).toBe(false)
  }
})

describe('what real OpenCode lists', () => {
  const described = async (adapter) =>
    Object.fromEntries((await adapter.listModels('opencode-cli')).map(({ id, description }) => [id, description]))

  it('has no router, plan or unpriced model of its catalog as free', async () => {
    const { boot, opencode } = await enter('OpenCode', { catalog: true })
    // The key is a dummy, and no request is made.
    const keyed = ['kilo', 'llmgateway', 'nano-gpt', 'orcarouter', 'anyapi', 'alibaba-token-plan', 'lynkr', 'zai']
    const providers = Object.fromEntries(keyed.map((name) => [name, { options: { apiKey: 'none' } }]))
    vi.stubEnv('OPENROUTER_API_KEY', 'none')
    const section = { providers, passEnv: [...opencode.passEnv, 'OPENROUTER_API_KEY'] }

    const all = await described(boot({ opencode: { ...section, freeOnly: false } }).adapter)
    for (const id of [
      ...['auto', 'fusion', 'pareto-code', 'bodybuilder'].map((name) => `openrouter/openrouter/${name}`),
      'kilo/openrouter/auto',
      'llmgateway/auto',
      'nano-gpt/auto-model',
      'orcarouter/orcarouter/auto',
      'anyapi/xai/grok-4.3',
      'alibaba-token-plan/qwen3.7-max',
      'lynkr/lynkr-auto',
    ]) {
      expect([id, all[id]]).toEqual([id, 'Price unknown'])
    }
    const free = await described(boot({ opencode: section }).adapter)
    expect(free).toMatchObject({ 'openrouter/openrouter/free': 'Free', 'local/one': 'On your own server' })
    expect(
      Object.keys(free)
        .filter((id) => !/^local\/|free$/.test(id))
        .sort(),
    ).toEqual(['4.5', '4.6v', '4.7'].map((version) => `zai/glm-${version}-flash`))
  })

  it('has none of Ollama’s cloud models as the user’s own, whatever their names', async () => {
    const { boot, model } = await enter('OpenCode')
    const details = { format: 'gguf', family: 'f', parameter_size: '1B', quantization_level: 'Q4' }
    const tag = (name, more = {}) => ({ name, model: name, modified_at: '', size: 1, digest: name, details, ...more })
    const remote = { remote_host: 'https://ollama.test' }
    model.ollamaTags = [tag('small:1b'), tag('big:120b-cloud', remote), tag('copied:latest', remote)]
    const { adapter, chat } = boot({ opencode: { providers: { ollama: { options: { baseURL: `${model.url}/v1` } } } } })
    expect(Object.entries(await described(adapter)).filter(([id]) => id.startsWith('ollama/'))).toEqual([
      ['ollama/small:1b', 'On your own server'],
    ])
    expect((await chat({ model: 'ollama/copied:latest' }).say('Go').step()).failure.message).toContain('may cost money')
    expect(model.asked).toEqual([])
  })
})
