import fc from 'fast-check'
import { expect, it } from 'vitest'
import type { Part } from '../../src/conversation/message.ts'
import { splitPrompt } from '../../src/conversation/split.ts'
import { PICTURE } from './samples.ts'

const text = (content): Part => ({ type: 'text', text: content })
const flat = (parts: Part[]) => parts.map((part) => (part.type === 'text' ? part.text : '\uFFFC')).join('')
const bytes = (parts: Part[]) => Buffer.byteLength(flat(parts.filter(({ type }) => type === 'text')))
const content = (pieces: Part[][]) =>
  pieces.map((piece, at) => piece.slice(1, at === pieces.length - 1 ? undefined : -1))

it('leaves alone a prompt that is just within the limit, counted in bytes', () => {
  const prompt = [text('文'.repeat(1000)), PICTURE]
  expect([splitPrompt(prompt, 3000, 'm'), splitPrompt(prompt, 2999, 'm').length]).toEqual([[prompt], 2])
})

it('loses nothing, keeps each part within the limit, and cuts no character', () => {
  const words = fc.array(fc.tuple(fc.constantFrom('a', '文', '😀', '\n'), fc.nat(1500)), { minLength: 1 })
  const part = fc.oneof(
    words.map((runs) => text(runs.map(([each, count]) => each.repeat(count + 1)).join(''))),
    fc.constant(PICTURE),
  )
  fc.assert(
    fc.property(fc.array(part), (parts) => {
      const prompt = [text('x'.repeat(2600)), ...parts]
      const pieces = splitPrompt(prompt, 2500, 'm')
      expect(flat(content(pieces).flat())).toBe(flat(prompt))
      expect(pieces.filter((piece) => bytes(piece) > 2500 || !flat(piece).isWellFormed())).toEqual([])
      expect(pieces.flat().filter((each) => flat([each]) === '')).toEqual([])
    }),
  )
})

it('cuts at the end of a line if one is near', () => {
  const lengths = (line) =>
    content(splitPrompt([text(`${'a'.repeat(line)}\n${'b'.repeat(3000)}`)], 3000, 'm')).map(bytes)
  expect([lengths(1500), lengths(999)]).toEqual([
    [1501, 2000, 1000],
    [2000, 2000],
  ])
})

it('begins each part with a note of DSH’s, and asks for an answer to the last alone', () => {
  const [first, last] = splitPrompt([text('/clear'.repeat(600))], 3000, 'm').map(flat)
  expect(first).toMatch(
    /^<context-m source="dsh">\nThis is part 1 of 2 .*\n<\/context-m>\n\/clear[^]*\n<context-m [^]*only "OK"\.\n<\/context-m>\n$/,
  )
  expect(last).toMatch(
    /^<context-m source="dsh">\nThis is part 2 of 2 .*Answer the whole message now.*\n<\/context-m>\n[^<]*$/,
  )
})
