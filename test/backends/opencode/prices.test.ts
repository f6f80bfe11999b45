import { expect, it } from 'vitest'
import { billingOf, billingSchema, costOf, pricesSchema } from '../../../src/backends/opencode/models/prices.ts'

const LOOPBACK = 'http://127.0.0.1:1/v1'
const usage = { inputTokens: 1e6, outputTokens: 2e6, cacheReadTokens: 3e6, cacheWriteTokens: 4e6 }
const base = { input: 1, output: 10 }

it.each<[string, string, object[], number | undefined]>([
  ['own-server', 'ollama', [], 0],
  ['own-server', 'other', [], undefined],
  ['free', 'other', [], 0],
  ['unknown', 'ollama', [base], undefined],
  ['priced', 'other', [], undefined],
  ['priced', 'other', [{ ...base, cache: { read: 100, write: 1000 } }], 4321],
  ['priced', 'other', [{ ...base, cache: { read: 0, write: 0 } }], 28],
  ['priced', 'other', [base, { input: 2, output: 20, tier: { size: 8e6 } }], 28],
  ['priced', 'other', [base, { input: 2, output: 20, tier: { size: 8e6 - 1 } }], 56],
])('prices a step of a %s model on a server of kind %s at %j', (billing, server, prices, dollars) => {
  const model = { billing: billingSchema.parse(billing), server, prices: pricesSchema.parse(prices) }
  expect(costOf(model, usage)).toBe(dollars)
})

it('prices the output of a step whose prompt was not counted', () => {
  expect(costOf({ billing: 'priced', server: 'other', prices: [base] }, { inputTokens: 0, outputTokens: 1e6 })).toBe(10)
})

it.each<[string, object, string]>([
  ['p/m', { prices: [0, 1] }, 'priced'],
  ['p/m', { declared: true }, 'free'],
  ['p/m', { declared: true, prices: [] }, 'unknown'],
  ['p/m:free', {}, 'free'],
  ['p/m:free', { prices: [] }, 'unknown'],
  ['p/m-free-trial', {}, 'unknown'],
  ['nvidia/llama', {}, 'free'],
  ['modelscope/qwen', {}, 'free'],
  ['zai/glm-4.5-flash', {}, 'free'],
  ['zai/glm-4.5-flashx', {}, 'unknown'],
  ['router/nvidia/llama', {}, 'unknown'],
  ['p/m', { address: LOOPBACK, prices: [] }, 'own-server'],
  ['p/m:cloud', { address: LOOPBACK, prices: [] }, 'unknown'],
  ['p/m-cloud-tuned', { address: LOOPBACK, prices: [] }, 'own-server'],
  ['lynkr/m', { address: LOOPBACK }, 'unknown'],
  ['lmstudio/m', { address: LOOPBACK }, 'own-server'],
  ['atomic-chat/m', { address: LOOPBACK }, 'own-server'],
  ['qvac/m', { address: LOOPBACK }, 'own-server'],
])('bills %s with %j as %s', (name, more, billing) => {
  const [provider, ...id] = name.split('/')
  const evidence = { provider, id: id.join('/'), address: undefined, prices: [0, 0], declared: false, ...more }
  expect(billingOf(evidence)).toBe(billing)
})
