import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { aliasTools, namesBeside } from '../../src/conversation/tools.ts'
import { tool } from '../support/chat.ts'

const RULES = { accepts: namesBeside(['read']), maxDescriptionBytes: 20 }
const aliases = (...names) =>
  aliasTools(
    names.map((name) => tool(name)),
    RULES,
  ).map(({ alias }) => alias)
const refusal = (message) =>
  expect.objectContaining({ code: 'INVALID_REQUEST', message: expect.stringContaining(message) })

describe('tool aliases', () => {
  it('are safe, distinct and stable for any names', () => {
    const name = fc.oneof(
      fc.string({ unit: 'binary', maxLength: 80 }),
      fc.stringMatching(/^(dsh_)*(read|Read|a[._-]b|x{52,58})$/),
    )
    fc.assert(
      fc.property(fc.uniqueArray(name), (names) => {
        const made = aliases(...names)
        for (const alias of made) expect(alias).toMatch(/^(?!read$)[a-z]\w{0,55}$/i)
        expect(new Set(made).size).toBe(names.length)
        expect(aliases(...names)).toEqual(made)
      }),
    )
  })

  it('keep a safe name, and stay readable otherwise', () => {
    expect(aliases('bash', 'X', 'x'.repeat(56), 'Read', 'a.b.c', '9', `${'y'.repeat(51)}.`)).toEqual([
      'bash',
      'X',
      'x'.repeat(56),
      'dsh_Read',
      'dsh_a_b_c',
      'dsh_9',
      `dsh_${'y'.repeat(51)}_`,
    ])
    expect(aliases('read', 'dsh_read', 'x'.repeat(57))).toEqual([
      expect.stringMatching(/^dsh_read_[\da-f]{8}$/),
      'dsh_read',
      expect.stringMatching(/^dsh_x{43}_[\da-f]{8}$/),
    ])
  })
})

describe('a tool table', () => {
  it('has a description for every tool, cut between characters', () => {
    const table = aliasTools([tool('a', { description: ' ' }), tool('b', { description: '汉'.repeat(8) })], RULES)
    expect(table).toMatchObject([
      { description: 'The a tool.', overflow: '' },
      { description: '汉'.repeat(6), overflow: '汉汉' },
    ])
    expect(aliasTools([tool('a')], { ...RULES, maxDescriptionBytes: Infinity })[0].description).toBe('Runs a')
  })

  it('passes schemas through, as objects', () => {
    const table = aliasTools(
      [tool('a', { parameters: { 'x-own': 1 } }), tool('b', { parameters: { type: ['object', 'null'] } })],
      RULES,
    )
    expect(table.map(({ inputSchema }) => inputSchema)).toEqual([{ 'x-own': 1, type: 'object' }, { type: 'object' }])
  })

  it('is refused, with the cause, when an agent would drop part of it', () => {
    const many = (count) => Array.from({ length: count }, (_, n) => `t${n}`)
    expect(aliases(...many(512))).toHaveLength(512)
    expect(() => aliases(...many(513))).toThrow(refusal('513 tools; the limit is 512'))
    expect(() => aliases('twin', 'twin')).toThrow(refusal('"twin"'))
    expect(() => aliasTools([tool('odd', { parameters: { type: 'string' } })], RULES)).toThrow(refusal('"odd"'))
  })
})
