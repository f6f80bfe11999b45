import { expect, it } from 'vitest'
import { objection, toEntries } from '../../../src/backends/opencode/models.ts'
import { checkSettings } from '../../../src/config/check.ts'

const tier = (prices = {}, cache = {}) => ({ input: 0, output: 0, ...prices, cache: { read: 0, write: 0, ...cache } })
const at = (baseURL) => ({ cost: [], settings: { baseURL } })

function allowed(model, settings = {}) {
  const [entry] = toEntries([
    { id: 'x-free', providerID: 'p', capabilities: { input: ['text'], output: ['text'] }, cost: [tier()], ...model },
  ])
  return (
    objection(entry?.id ?? 'p/x-free', entry, checkSettings({ opencode: settings }).settings.opencode) === undefined
  )
}

it.each([
  ['every price at 0', {}, true],
  ['an input price', { cost: [tier({ input: 1 })] }, false],
  ['an output price', { cost: [tier({ output: 1 })] }, false],
  ['a cache read price', { cost: [tier({}, { read: 1 })] }, false],
  ['a cache write price', { cost: [tier({}, { write: 1 })] }, false],
  ['a paid second tier', { cost: [tier(), tier({ input: 1 })] }, false],
  ['a price that cannot be read', { cost: 'free' }, false],
  ['a price, on loopback', { ...at('http://localhost:1/v1'), cost: [tier({ input: 1 })] }, false],
  ['no price, on 127.0.0.1', at('http://127.0.0.1:11434/v1'), true],
  ['no price, on ::1', at('http://[::1]:1/v1'), true],
  ['no price, on a name that only looks local', at('https://127.0.0.1.example.test/v1'), false],
  ['no price and no address', at(undefined), false],
  ['deprecation', { status: 'deprecated' }, false],
  ['no text output', { capabilities: { input: ['text'], output: ['image'] } }, false],
])('decides by price whether a model is free: %s', (_, model, expected) => {
  expect(allowed(model)).toBe(expected)
})

it('lets the allow-list override everything but the hosted free tier', () => {
  expect(allowed({ cost: [tier({ input: 9 })], status: 'deprecated' }, { modelAllowlist: ['p/x-free'] })).toBe(true)
  expect(allowed({}, { modelAllowlist: ['p/other'] })).toBe(false)
  expect(allowed({ providerID: 'opencode' }, { modelAllowlist: ['opencode/x-free'], freeOnly: false })).toBe(false)
})
