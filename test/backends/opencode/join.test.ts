import { describe, expect, it } from 'vitest'
import { readProvider } from '../../../src/backends/opencode/config/provider-entry.ts'
import { toEntries } from '../../../src/backends/opencode/models/entries.ts'
import { joinModels, listingAddressOf } from '../../../src/backends/opencode/models/join.ts'

const LOOPBACK = 'http://127.0.0.1:1/v1'
const HOSTED = 'https://api.example.test/v1'
const ANTHROPIC = { npm: '@ai-sdk/anthropic' }

interface Case {
  name?: string
  /** The provider's entry in our settings. `null` if only the user's own OpenCode has the provider. */
  typed?: object | null
  /** What OpenCode lists, each over a model `m` with no price. */
  known?: object[]
  /** What the server lists, each over a model `m` that calls tools. `null` if it has not answered. */
  listed?: object[] | null
  kind?: string
  address?: string
}

function sourcesOf({ name = 'p', typed = {}, known = [], listed = [{}], kind = 'other', address = LOOPBACK }: Case) {
  const declared = typed ? readProvider(name, { baseURL: address, ...typed }, String) : undefined
  const capabilities = { input: ['text'], output: ['text'] }
  const usual = { id: 'm', providerID: name, capabilities, cost: [], settings: { baseURL: address } }
  const entries = toEntries(
    known.map((each) => ({ ...usual, ...each })),
    declared ? [declared] : [],
  )
  const models = listed?.map((each) => ({ id: 'm', callsTools: true, ...each }))
  return [name, declared, entries, models && ({ kind, address, models } as never)] as const
}

const join = (given: Case) => joinModels(...sourcesOf(given))
const fromCatalog = { cost: [{ input: 0, output: 0 }], limit: { context: 90_000 } }
const stated = { limit: { context: 20_000 } }
const declaring = (model = {}) => ({ models: { m: model } })

it('describes a model that only its server lists', () => {
  const offer = { id: 'dir/m.gguf', output: 7, largest: 9000, bytes: 5, isUnloaded: true, takesDefault: true }
  expect(join({ kind: 'ollama', listed: [{ ...offer, defaultWindow: 4096 }] })).toEqual([
    {
      id: 'p/dir/m.gguf',
      provider: 'p',
      modelId: 'dir/m.gguf',
      name: 'm.gguf (p)',
      description: '',
      contextWindow: 9000,
      windowFrom: 'assumed',
      server: 'ollama',
      servedAt: LOOPBACK,
      seesImages: false,
      efforts: [],
      billing: 'own-server',
      prices: [],
      usable: true,
      callsTools: true,
      hosted: false,
      takesMaxTokens: true,
      takesTemperature: true,
      isMistralApi: false,
      isFromCatalog: false,
      maxOutputTokens: 7,
      largestWindow: 9000,
      bytes: 5,
      isUnloaded: true,
      takesDefault: true,
      defaultWindow: 4096,
    },
  ])
})

it.each<[string, Case, string[]]>([
  ['both sources, each once', { known: [{}], listed: [{ id: 'n' }, {}] }, ['p/m', 'p/n']],
  ['a name without its default tag', { kind: 'ollama', known: [{}], listed: [{ id: 'm:latest' }] }, ['p/m']],
  ['any name for llama.cpp’s one model', { kind: 'llamacpp', known: [{}], listed: [{ id: 'n' }] }, ['p/m']],
  [
    'every model of llama.cpp’s router',
    { kind: 'llamacpp', known: [{}], listed: [{ id: 'n' }, { id: 'o' }] },
    ['p/m', 'p/n', 'p/o'],
  ],
  ['an unlisted model of an unknown server', { known: [{}], listed: [{ id: 'n' }] }, ['p/m', 'p/n']],
  ['no model that LM Studio has not downloaded', { kind: 'lmstudio', known: [{}], listed: [] }, []],
  ['the same with no entry of ours', { kind: 'lmstudio', typed: null, known: [{}], listed: [] }, []],
  ['no model that the entry hides', { typed: { blacklist: ['m'] }, listed: [{}, { id: 'n' }] }, ['p/n']],
  ['only what the user’s own OpenCode names', { typed: null, known: [{}], listed: [{}, { id: 'n' }] }, ['p/m']],
  ['all of Ollama’s there', { name: 'ollama', typed: null, listed: [{ id: 'n' }] }, ['ollama/n']],
  ['OpenCode’s models while the server is silent', { known: [{}], listed: null }, ['p/m']],
  ['only OpenCode’s models under another protocol', { typed: ANTHROPIC, known: [{}], listed: [{ id: 'n' }] }, ['p/m']],
])('lists %s', (_, given, ids) => {
  expect(join(given).map(({ id }) => id)).toEqual(ids)
})

describe('a model’s window', () => {
  const shown = [{ window: 50_000 }]
  const ollama = { kind: 'ollama', listed: shown }
  it.each<[string, Case, [number, string, number?]]>([
    ['is the server’s', { listed: shown }, [50_000, 'server']],
    ['is where Ollama truncates', ollama, [50_000, 'server', 50_000]],
    ['is where LM Studio truncates', { ...ollama, kind: 'lmstudio' }, [50_000, 'server', 50_000]],
    ['is assumed on your own server', { kind: 'ollama' }, [32_768, 'assumed']],
    ['is assumed on a hosted one', { address: HOSTED }, [128_000, 'assumed']],
    ['is the provider’s', { typed: { contextWindow: 20_000 }, listed: shown }, [20_000, 'stated']],
    ['is the server’s if that is the same', { typed: { contextWindow: 50_000 }, listed: shown }, [50_000, 'server']],
    ['is stated, for Ollama too', { kind: 'ollama', typed: { contextWindow: 20_000 } }, [20_000, 'stated', 20_000]],
    ['is the catalog’s on an unknown server', { known: [fromCatalog] }, [90_000, 'stated']],
    ['is not the catalog’s on LM Studio', { kind: 'lmstudio', known: [fromCatalog] }, [32_768, 'assumed']],
    [
      'is the user’s, over the catalog’s',
      { ...ollama, typed: declaring({ contextWindow: 20_000 }), known: [fromCatalog] },
      [20_000, 'stated', 50_000],
    ],
    ['is that of the user’s own OpenCode', { ...ollama, typed: null, known: [stated] }, [20_000, 'stated', 50_000]],
    ['is that of a declared Ollama', { ...ollama, name: 'ollama', known: [stated] }, [20_000, 'stated', 50_000]],
    [
      'is not what OpenCode found for Ollama by itself',
      { ...ollama, name: 'ollama', typed: null, known: [stated] },
      [50_000, 'server', 50_000],
    ],
  ])('%s', (_, given, [window, from, truncation]) => {
    const [{ contextWindow, windowFrom, truncatesAt }] = join(given)
    expect([contextWindow, windowFrom, truncatesAt]).toEqual([window, from, truncation])
  })
})

const noTools = [{ callsTools: false }]
const priced = { id: 'n', cost: [{ input: 1, output: 1 }] }
const declaresPrice = { models: { n: { cost: { input: 1, output: 1 } } } }

it.each<[string, Case, object]>([
  ['a hosted server’s model has an unknown price', { address: HOSTED }, { billing: 'unknown' }],
  ['so has a forwarded one', { listed: [{ owner: 'anthropic' }] }, { billing: 'unknown' }],
  [
    'so has one beside a catalog’s model',
    { known: [{ id: 'n', ...fromCatalog }, { id: 'o' }] },
    { billing: 'unknown' },
  ],
  ['so has one beside a priced model', { typed: declaresPrice, known: [priced] }, { billing: 'unknown' }],
  ['but not beside one with no price', { known: [{ id: 'n' }] }, { billing: 'own-server' }],
  ['nor on a server that we recognise', { kind: 'vllm', known: [priced] }, { billing: 'own-server' }],
  ['a stated price stays', { known: [{ ...priced, id: 'm' }], listed: [{ isHosted: true }] }, { billing: 'priced' }],
  [
    'an unlisted model of a gateway may be forwarded',
    { known: [{}], listed: [{ id: 'claude-5' }] },
    { billing: 'unknown', server: 'other', servedAt: LOOPBACK },
  ],
  [
    'a declared model that the server lacks is marked',
    { kind: 'ollama', typed: declaring(), known: [{}], listed: [] },
    { isAbsent: true, servedAt: LOOPBACK },
  ],
  ['OpenCode’s own service is marked', { name: 'opencode' }, { hosted: true }],
  ['the server says what takes images', { listed: [{ seesImages: true }] }, { seesImages: true }],
  ['and what takes a temperature', { listed: [{ takesTemperature: false }] }, { takesTemperature: false }],
  [
    'the user overrules it',
    {
      typed: declaring({ temperature: true, limit: { output: 9 } }),
      listed: [{ takesTemperature: false, output: 7, callsTools: false }],
    },
    { takesTemperature: true, maxOutputTokens: 9, callsTools: true },
  ],
  ['the server says what calls tools', { listed: noTools }, { callsTools: false }],
  ['nobody overrules Ollama on that', { kind: 'ollama', typed: declaring(), listed: noTools }, { callsTools: false }],
])('%s', (_, given, expected) => {
  expect(join(given).find(({ modelId }) => modelId === 'm')).toMatchObject(expected)
})

it.each<[string, Case, string | undefined]>([
  ['a declared address', { address: HOSTED }, HOSTED],
  ['one on your network, in your own OpenCode', { typed: null, known: [{}] }, LOOPBACK],
  ['no hosted one there', { typed: null, known: [{}], address: HOSTED }, undefined],
  ['none with a query', { address: `${HOSTED}?key=1` }, undefined],
  ['another protocol on your network', { typed: ANTHROPIC }, LOOPBACK],
  ['no other protocol elsewhere', { typed: ANTHROPIC, address: HOSTED }, undefined],
])('asks for a listing at %s', (_, given, address) => {
  const [, declared, entries] = sourcesOf(given)
  expect(listingAddressOf(declared, entries)).toBe(address)
})
