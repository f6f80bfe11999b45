import { describe, expect, it } from 'vitest'
import { ENGINES } from '../../support/stage.ts'
import { enter, until } from '../../support/world.ts'

const ids = async (adapter) => (await adapter.listModels('kiro')).map(({ id }) => id)
const efforts = async (adapter, id) =>
  (await adapter.resolveModel('kiro', id)).reasoning?.efforts.map((effort) => effort.id)

describe('Kiro’s catalog', () => {
  it('is fetched once for concurrent callers, after a login check, with windows, rates and efforts', async () => {
    const { adapter, kiro } = await enter('Kiro V3', { switches: { quickChecks: false } })
    const [, haiku] = await Promise.all([ids(adapter), adapter.resolveModel('kiro', 'claude-haiku-4.5'), ids(adapter)])
    expect(haiku).toMatchObject({ context: { contextWindow: 200_000 }, description: '0.4× credits · Simulated' })
    expect([await efforts(adapter, 'claude-haiku-4.5'), await efforts(adapter, 'claude-sonnet-5')]).toEqual([
      undefined,
      ['low', 'medium', 'high', 'xhigh', 'max'],
    ])
    expect(kiro.journal('run').map(({ args }) => args[0])).toEqual(['whoami', 'chat'])
  })

  it.each([
    ['/no/such/kiro', 'was not found at /no/such/kiro'],
    ['/bin/true', 'is not Kiro CLI'],
  ])('offers no model if the program is %s, and says why', async (cliPath, cause) => {
    const { adapter } = await enter('Kiro V3', { config: { kiro: { cliPath } } })
    await expect(ids(adapter)).rejects.toMatchObject({ failure: { message: expect.stringContaining(cause) } })
  })

  it('answers from the last good copy, also after a restart, while a refresh hangs', async () => {
    const { adapter, kiro, boot } = await enter('Kiro V3')
    await ids(adapter)
    kiro.set({ listModels: 'hang' })
    const restarted = boot({ kiro: { modelCacheTtlSeconds: 0 } }).adapter
    expect(await ids(restarted)).toContain('brand-new')
    await until(() => kiro.runs('chat').length === 2)
    expect(await ids(restarted)).toContain('brand-new')
  })

  it.each(['hang', 'fail'] as const)('falls back to the table when the CLI will only %s', async (listModels) => {
    const { adapter, kiro, processes } = await enter('Kiro V3', {
      switches: { listModels },
      config: { kiro: { requestTimeoutMs: 2000 } },
    })
    expect([await ids(adapter), await ids(adapter)]).toEqual(Array(2).fill(expect.arrayContaining(['auto', 'glm-5'])))
    await until(() => processes().length === 0)
    expect(kiro.runs('chat')).toHaveLength(1)
  })

  it.each(ENGINES)('learns a new model’s efforts from a session on %s', async (name) => {
    const { adapter, chat } = await enter(name)
    await chat({ model: 'brand-new' }).say('Go').step()
    expect(await efforts(adapter, 'brand-new')).toEqual(['low', 'high'])
  })

  it.each(ENGINES)('does not let %s ignore an unknown model or effort', async (name) => {
    const { chat, model } = await enter(name)
    expect((await chat({ model: 'nonesuch' }).say('Go').step()).code).toBe('MODEL_UNAVAILABLE')
    expect((await chat({ model: 'auto', reasoningEffort: 'max' }).say('Go').step()).code).toBe('UNSUPPORTED')
    expect(model.asked).toEqual([])
  })
})
