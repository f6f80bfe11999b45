import fc from 'fast-check'
import { expect, it } from 'vitest'
import { CallMarkerFilter } from '../../src/conversation/call-marker.ts'

const MARKER = '<｜DSML｜function_calls'

function filtered(text, size, isBeforeCall) {
  const filter = new CallMarkerFilter()
  const pieces = text.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? []
  return pieces.map((piece) => filter.pass(piece)).join('') + filter.end(isBeforeCall) + filter.end(false)
}

const texts = fc.string({ unit: fc.constantFrom('<', '<｜DSML', 'a', '\n', `${MARKER} is it`, `${MARKER}x>`) })
const sizes = fc.integer({ min: 1, max: 40 })

it('drops the marker before a call, wherever the pieces end, and nothing else', () => {
  fc.assert(
    fc.property(texts, sizes, fc.constantFrom('', MARKER, `${MARKER}>\n `), (text, size, marker) => {
      expect([filtered(text + marker, size, true), filtered(text + marker, size, false)]).toEqual([text, text + marker])
    }),
  )
})

it('holds back no text that cannot be the marker', () => {
  expect(['a < b', 'a <', 'plain'].map((text) => new CallMarkerFilter().pass(text))).toEqual(['a < b', 'a ', 'plain'])
})
