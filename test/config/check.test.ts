import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { optionsOf, problemsOf } from '../../src/config/check.ts'
import { inEnglish } from '../../src/messages/text.ts'
import { SCHEMA, checked, optionsIn } from '../support/settings.ts'

const messages = (yaml) => checked(parse(yaml)).problems.map(({ message }) => inEnglish(message))

describe('settings', () => {
  it.each([
    ['kiro: { clipath: x }', '"kiro.clipath" is not a setting. Did you mean "kiro.cliPath"?'],
    ['opencod: {}', 'Did you mean "opencode"?'],
    ['cliPath: x', 'Did you mean "cliPath" under "kiro"?'],
    ['kiro: { settleMs: 1 }', 'Did you mean "settleMs" at the top level?'],
    ['kiro: { engine: vv3 }', 'kiro.engine must be one of auto, v2, v3, not the text "vv3". Did you mean "v3"?'],
    ['prewarm: maybe', 'prewarm must be true or false, not the text "maybe".'],
    ['settleMs: 5 ages', 'settleMs must be a whole number'],
    ['kiro: { maxSessions: 5m }', 'kiro.maxSessions must be a whole number'],
    ['settleMs: 1.5', 'settleMs must be a whole number'],
    ['parkTimeoutMs: .inf', 'parkTimeoutMs must be a whole number from 1 to 2147483647, not Infinity.'],
    ['settleMs: .nan', 'settleMs must be a whole number'],
    ['kiro: v3', 'kiro must be a section'],
    ['opencode: { modelAllowlist: { a: b } }', 'opencode.modelAllowlist must be a list'],
    ['opencode: { providers: [a] }', 'opencode.providers must be a section'],
    ['__proto__: 1', 'is not a setting'],
  ])('names the mistake in %s', (yaml, message) => {
    expect(messages(yaml)).toEqual([expect.stringContaining(message)])
  })

  it.each([
    [
      'kiro: { maxSessions: "4", engine: V3, maxPromptBytes: "1,000,000" }',
      { kiro: { maxSessions: 4, engine: 'v3', maxPromptBytes: 1e6 } },
    ],
    [
      'kiro: { engine: 2, modelCacheTtlSeconds: 1h, requestTimeoutMs: 10 min }',
      { kiro: { engine: 'v2', modelCacheTtlSeconds: 3600, requestTimeoutMs: 600_000 } },
    ],
    [
      '{ prewarm: no, keepTranscripts: "False", kiro: off, inspector: on }',
      { prewarm: false, keepTranscripts: false, kiro: { enabled: false }, inspector: { enabled: true } },
    ],
    [
      'opencode: { modelAllowlist: a/b, passEnv: "A, B" }',
      { opencode: { modelAllowlist: ['a/b'], passEnv: ['A', 'B'] } },
    ],
  ])('takes what has one clear meaning: %s', (yaml, valid) => {
    expect(checked(parse(yaml))).toMatchObject({ valid, problems: [] })
  })

  it('never quotes what may be a key', () => {
    expect(messages('opencode: { passEnv: [KEY=canary], providers: canary }').join()).toMatch(
      /^(?!.*canary).*such as \[MY_API_KEY/,
    )
  })

  it('takes an empty key or section as its default, keeps the good values, and expands ~', () => {
    const { settings, problems } = checked(
      parse('kiro:\nsettleMs:\nparkTimeoutMs: -1\ndataDir: ~/data\nprewarm: false'),
    )
    expect(settings).toMatchObject({
      settleMs: 400,
      parkTimeoutMs: 120_000,
      dataDir: `${homedir()}/data`,
      prewarm: false,
    })
    expect(problems).toHaveLength(1)
    expect(optionsIn('kiro', parse('kiro:'))).toMatchObject({ cliPath: 'kiro-cli', maxSessions: 8 })
  })

  it('does not hold one backend up for the other’s mistake', () => {
    const both = checked({ opencode: { freeonly: false }, inspector: { port: -1 }, setle: 1 })
    expect(['kiro', 'opencode'].map((section) => problemsOf(both, section).map(({ key }) => key))).toEqual([
      ['setle'],
      ['opencode.freeonly', 'setle'],
    ])
  })
})

describe('the docs', () => {
  const read = (file) => readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8')

  it('list every option with its default, and no other', () => {
    const rows = [...read('docs/configuration.md').matchAll(/^\| `([\w.]+)` \| `(.*?)` \|/gm)]
    expect(Object.fromEntries(rows.map(([, key, value]) => [key, parse(value)]))).toEqual(
      Object.fromEntries(optionsOf(SCHEMA).map(([key, { meta }]) => [key, meta.default])),
    )
  })

  it.each(['README.md', 'README.zh.md', 'docs/configuration.md', 'docs/opencode.md'])(
    'give only valid examples in %s',
    (file) => {
      const examples = [...read(file).matchAll(/```yaml\n([^]*?)```/g)].map(([, yaml]) => parse(yaml))
      const configs = examples.flatMap(
        (example) => example['llm-local-agents'] ?? (example[0]?.id === 'llm-local-agents' ? example[0].config : []),
      )
      expect(configs.length).toBeGreaterThan(0)
      expect(configs.flatMap((config) => checked(config).problems)).toEqual([])
    },
  )
})
