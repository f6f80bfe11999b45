import fc from 'fast-check'
import { expect, it } from 'vitest'
import {
  blockedReason,
  unmatched,
  withFreeOnly,
  withTicks,
  without,
} from '../../../src/backends/opencode/models/allowlist.ts'
import { readProvider } from '../../../src/backends/opencode/config/provider-entry.ts'
import { isForwarded } from '../../../src/backends/opencode/models/forwarding.ts'
import { toEntries } from '../../../src/backends/opencode/models/entries.ts'
import { inEnglish } from '../../../src/messages/text.ts'
import { optionsIn } from '../../support/settings.ts'

const tier = (prices = {}, cache = {}) => ({ input: 0, output: 0, ...prices, cache: { read: 0, write: 0, ...cache } })
const at = (baseURL) => ({ id: 'x', cost: [], settings: { baseURL } })
const LOOPBACK = 'http://127.0.0.1:1/v1'

function allowed(model, section = {}) {
  const settings = optionsIn('opencode', { opencode: section })
  const [entry] = toEntries(
    [{ id: 'x-free', providerID: 'p', capabilities: { input: ['text'], output: ['text'] }, cost: [tier()], ...model }],
    Object.entries(settings.providers).map(([name, typed]) => readProvider(name, typed, String)),
  )
  return entry !== undefined && blockedReason(entry, settings) === undefined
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
  ['no price, on the local network', at('http://192.168.1.20:1/v1'), true],
  ['no tool calls', { capabilities: { tools: false, input: ['text'], output: ['text'] } }, false],
  ['no price, on ::1', at('http://[::1]:1/v1'), true],
  ['no price, on loopback, with a cloud tag', { ...at(LOOPBACK), id: 'glm-5:cloud' }, false],
  ['no price, on a name that only looks local', at('https://127.0.0.1.example.test/v1'), false],
  ['no price and no address', at(undefined), false],
  ['deprecation', { status: 'deprecated' }, false],
  ['no text output', { capabilities: { input: ['text'], output: ['image'] } }, false],
])('allows a model only on evidence that it is free: %s', (_, model, expected) => {
  expect(allowed(model)).toBe(expected)
})

it.each([
  ['other', 'smart', 'anthropic', true],
  ['other', 'anthropic/anything', 'anthropic', true],
  ['other', 'us.anthropic.claude-opus-5', 'me', true],
  ['ollama', 'smart', 'anthropic', true],
  ['ollama', 'anthropic/claude-sonnet-4', 'anthropic', true],
  ['other', 'openai/gpt-oss-20b', 'me', false],
  ['other', 'Qwen3-Claude-4-Distill', undefined, false],
  ['other', 'deepseek-r1-distill', 'user', false],
  ['ollama', 'hf.co/google/gemma-3:q4', 'google', false],
  ['ollama', 'claude-opus-5:latest', 'library', false],
  ['llamacpp', 'gpt-4', 'llamacpp', false],
] as const)('on a server of kind %s, takes %s of %s as forwarded: %s', (kind, id, owner, expected) => {
  const offer = { id, owner, callsTools: true }
  expect(isForwarded(id, offer, { kind, address: LOOPBACK, models: [offer] })).toBe(expected)
})

it('takes the user’s word for a price of 0', () => {
  const providers = { p: { models: { plan: { cost: { input: 0, output: 0 } }, other: {} } } }
  expect([allowed({ id: 'plan' }, { providers }), allowed({ id: 'other' }, { providers })]).toEqual([true, false])
})

it('lets the allow-list override everything but the hosted free tier', () => {
  const paid = { cost: [tier({ input: 9 })], status: 'deprecated' }
  expect(allowed(paid, { modelAllowlist: ['p/x-free'] })).toBe(true)
  const covering = ['p/*', 'p', '*free', 'free', 'p/other', 'p/x.free*', 'q/*']
  expect(covering.filter((item) => allowed({}, { modelAllowlist: item }))).toEqual(covering.slice(0, 4))
  expect(allowed({ cost: [tier({ input: 9 })] }, { modelAllowlist: 'free' })).toBe(false)
  for (const providerID of ['opencode', 'opencode-go']) {
    expect(allowed({ providerID }, { modelAllowlist: [`${providerID}/x-free`], freeOnly: false })).toBe(false)
  }
})

it('changes, by a tick, that model and no other, whatever the allowlist was', () => {
  const served = (providerID, id, input) => ({
    providerID,
    id,
    capabilities: { input: [], output: ['text'] },
    cost: [tier({ input })],
  })
  const entries = toEntries(
    ['p', 'q'].flatMap((name) => [served(name, 'a-free', 0), served(name, 'b-free', 0), served(name, 'c', 1)]),
    [],
  )
  const ids = entries.map(({ id }) => id)
  const lists = fc.subarray([...ids, 'free', 'p/*', 'q', '!p/a-free', '!q/*', '!*'])
  fc.assert(
    fc.property(
      lists,
      fc.boolean(),
      fc.dictionary(fc.constantFrom(...ids), fc.boolean()),
      (modelAllowlist, freeOnly, ticks) => {
        const before = optionsIn('opencode', { opencode: { modelAllowlist, freeOnly } })
        const after = { ...before, modelAllowlist: withTicks(before, entries, ticks) }
        expect(entries.map((entry) => !blockedReason(entry, after))).toEqual(
          entries.map((entry) => ticks[entry.id] ?? !blockedReason(entry, before)),
        )
      },
    ),
    { numRuns: 2000 },
  )
})

it('allows no more once a provider’s entries are taken off the list', () => {
  const modelAllowlist = without(['gone/x', '!q/y'], (item) => item.startsWith('gone/'))
  expect(allowed({ cost: [tier({ input: 9 })] }, { modelAllowlist, freeOnly: false })).toBe(false)
})

const entryOf = (id, more = {}) =>
  ({ id, provider: id.split('/')[0], billing: 'free', callsTools: true, usable: true, ...more }) as never
const options = (modelAllowlist, freeOnly = true) => ({ modelAllowlist, freeOnly }) as never

it.each<[string, object, string[], string | undefined]>([
  ['p/m', { callsTools: false }, [], '"p/m" cannot call tools'],
  ['p/m', { usable: false }, ['p'], '"p/m" is deprecated'],
  ['p/m', { billing: 'priced' }, [], 'set opencode.modelAllowlist to [free, "p/m"]'],
  ['p/m', { hosted: true }, ['p/m'], 'only in OpenCode itself'],
  ['p/m', {}, ['q'], '"p/m" is not allowed. Add it to opencode.modelAllowlist'],
  ['p/m', {}, ['p', '!p/*'], 'is not allowed'],
  ['p/m', {}, ['!q', 'q/m'], 'is not allowed'],
  ['p/m', {}, ['!q'], undefined],
  ['p/m', {}, ['p', 'xp'], undefined],
  ['p/m:latest', { billing: 'priced' }, ['p/m'], undefined],
  ['p/m.1+x', { billing: 'priced' }, ['p/*.1+*'], undefined],
  ['p/m', {}, ['*/', 'm*'], 'is not allowed'],
])('says why %s with %j is not allowed by %j', (id, more, list, reason) => {
  const found = blockedReason(entryOf(id, more), options(list))
  expect(found && inEnglish(found)).toEqual(reason && expect.stringContaining(reason))
})

it('allows a paid model without freeOnly', () => {
  expect(blockedReason(entryOf('p/m', { billing: 'priced' }), options([], false))).toBeUndefined()
})

it('finds the entries of a list that match no model', () => {
  const entries = ['p/m', 'q/m'].map((id) => entryOf(id, { billing: 'priced' }))
  expect(unmatched(options(['free', '!r', 'p/*', 'q/typo']), entries)).toEqual(['q/typo'])
})

it('takes entries off a list, with or without their "!"', () => {
  const lists = [['a', '!a', 'b'], ['a'], ['!a', '!b'], ['b!a', 'a!']]
  expect(lists.map((list) => without(list, (item) => item === 'a'))).toEqual([['b'], ['!*'], ['!b'], ['b!a', 'a!']])
})

it.each<[string[], Record<string, boolean>, string[]]>([
  [['gone/m', 'p/m'], { 'gone/m': false }, ['p/m']],
  [['gone/m', 'p/m'], { 'gone/m': true }, ['gone/m', 'p/m']],
  [['p/*'], { 'p/*': false, 'p/m': true }, ['p/*']],
  [[], { 'p/m': true }, []],
  [[], { 'q/paid': true }, ['free', 'q/paid']],
])('changes %j by the ticks %j to %j', (list, ticks, changed) => {
  const entries = [entryOf('p/m'), entryOf('q/paid', { billing: 'priced' })]
  expect(withTicks(options(list), entries, ticks)).toEqual(changed)
})

it.each([
  [[], false, []],
  [['!p/x'], false, ['!p/x']],
  [['free', 'p/m', '!p/x'], false, ['*', 'p/m', '!p/x']],
  [['!*'], false, ['*']],
  [['p/m'], true, ['p/m']],
  [['*', 'p/m'], true, ['free', 'p/m']],
])('edits the list %j when freeOnly becomes %s, and only then', (list, freeOnly, expected) => {
  const before = { ...options(list), freeOnly: !freeOnly }
  expect(withFreeOnly(before, freeOnly)).toMatchObject({ freeOnly, modelAllowlist: expected })
  expect(withFreeOnly(before, !freeOnly)).toEqual(before)
})
