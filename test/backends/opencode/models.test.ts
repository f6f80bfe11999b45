import { describe, expect, it, vi } from 'vitest'
import { enter } from '../../support/world.ts'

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
      ...['auto'].map((name) => `openrouter/openrouter/${name}`),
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
})
