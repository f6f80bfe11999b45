import fc from 'fast-check'
import { expect, it } from 'vitest'
import { lineReader } from '../../src/system/lines.ts'

it('gives the same lines however the bytes are split', () => {
  const line = fc.string({ unit: 'grapheme' }).filter((each) => !each.includes('\n'))
  fc.assert(
    fc.property(fc.array(line), fc.array(fc.nat(200)), (lines, cuts) => {
      const bytes = Buffer.from(lines.map((each) => `${each}\n`).join(''))
      const bounds = [0, ...cuts.sort((a, b) => a - b), Infinity]
      const read = lineReader()
      expect(bounds.slice(1).flatMap((end, at) => read(bytes.subarray(bounds[at], end)))).toEqual(lines)
    }),
  )
})

it('takes lines up to the limit, and refuses a longer one before it ends', () => {
  const read = lineReader(4)
  expect(['12', '34\n12', '34\n', '1234'].flatMap((piece) => read(Buffer.from(piece)))).toEqual(['1234', '1234'])
  expect(() => read(Buffer.from('5'))).toThrow('a line of over')
})
