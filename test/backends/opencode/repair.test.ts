import fc from 'fast-check'
import { expect, it } from 'vitest'
import { Calls } from '../../../src/backends/opencode/plugin/calls.ts'
import { Repair } from '../../../src/backends/opencode/plugin/repair.ts'

type Delta = [index: number | undefined, id: string | undefined, name: string | undefined, json: unknown]

const [A, B, _] = ['{"n":"a"}', '{"n":"b"}', undefined]

function assemble(deltas: Delta[]): any[] {
  const calls = new Calls()
  for (const [index, id, name, json] of deltas) calls.add({ index, id, function: { name, arguments: json } })
  return calls.assemble()
}

it.each<[string, Delta[], string[]]>([
  [
    'a call is sent again with other spacing',
    [
      [0, 'x', 'f', '{"n": "a"}'],
      [0, 'x', 'f', A],
    ],
    ['f{"n": "a"}'],
  ],
  [
    'two calls at one index are both sent again',
    [
      [0, 'x', 'f', A],
      [0, 'y', 'f', B],
      [0, 'x', 'f', A],
      [0, 'y', 'f', B],
    ],
    [`f${A}`, `f${B}`],
  ],
  [
    'a call is opened with {}',
    [
      [0, 'x', 'f', '{}'],
      [0, 'x', 'f', A],
    ],
    [`f${A}`],
  ],
  [
    'calls have no ids and one index',
    [
      [0, _, 'f', ''],
      [0, _, _, A],
      [0, _, 'f', ''],
      [0, _, _, B],
    ],
    [`f${A}`, `f${B}`],
  ],
  [
    'calls are opened first, at one index',
    [
      [0, 'x', 'f', ''],
      [0, 'y', 'f', ''],
      [0, 'x', _, A],
      [0, 'y', _, B],
    ],
    [`f${A}`, `f${B}`],
  ],
  [
    'bad JSON is followed by a good call at its index',
    [
      [0, 'x', 'f', '{"n":'],
      [0, 'y', 'f', B],
    ],
    ['f{"n":', `f${B}`],
  ],
  [
    'the same call is made twice, with two ids',
    [
      [0, 'x', 'f', A],
      [0, 'y', 'f', A],
    ],
    [`f${A}`, `f${A}`],
  ],
  [
    'calls have no indexes',
    [
      [_, 'x', 'f', ''],
      [_, 'y', 'f', ''],
      [_, _, _, B],
    ],
    ['f', `f${B}`],
  ],
  [
    'calls of two tools alternate at one index',
    [
      [0, _, 'f', A],
      [0, _, 'g', ''],
      [0, _, 'f', B],
    ],
    [`f${A}`, 'g', `f${B}`],
  ],
  [
    'two calls are interleaved',
    [
      [0, 'x', 'f', '{"n"'],
      [1, 'y', 'f', '{"n"'],
      [0, _, _, ':"a"}'],
      [1, '', _, ':"b"}'],
    ],
    [`f${A}`, `f${B}`],
  ],
  [
    'the index counts the deltas',
    [
      [0, 'x', 'f', '{"n"'],
      [1, 'x', _, ':"a"}'],
    ],
    [`f${A}`],
  ],
  [
    'the name comes in pieces',
    [
      [0, 'x', 'read', ''],
      [0, _, '_file', ''],
      [0, _, _, A],
    ],
    [`read_file${A}`],
  ],
  [
    'the name and the id come late',
    [
      [0, _, _, '{"n"'],
      [0, 'x', 'f', ':"a"}'],
    ],
    [`f${A}`],
  ],
  ['the arguments are an object', [[0, 'x', 'f', { n: 'a' }]], [`f${A}`]],
  [
    'an empty delta follows',
    [
      [0, 'x', 'f', A],
      [1, _, _, null],
    ],
    [`f${A}`],
  ],
])('gives each call once, as it was written, when %s', (_name, deltas, expected) => {
  const calls = assemble(deltas)
  expect(calls.map((call) => call.function.name + call.function.arguments)).toEqual(expected)
  expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length)
})

it('gives back any calls, however they are cut into deltas and whatever the server repeats', () => {
  const call = fc.record({
    name: fc.constantFrom('f', 'g'),
    input: fc.object({ maxDepth: 2 }),
    size: fc.integer({ min: 1, max: 9 }),
  })
  fc.assert(
    fc.property(fc.array(call, { maxLength: 4 }), fc.boolean(), fc.boolean(), (calls, repeatsName, hasIds) => {
      const written = calls.map(({ name, input }) => [name, JSON.stringify(input)])
      const deltas = written.flatMap(([name, json], index) =>
        json
          .match(new RegExp(`.{1,${calls[index].size}}`, 'gs'))
          .map((piece, at): Delta => [index, hasIds ? `id${index}` : _, at === 0 || repeatsName ? name : _, piece]),
      )
      expect(assemble(deltas).map((each) => [each.function.name, each.function.arguments])).toEqual(written)
    }),
    { numRuns: 1000 },
  )
})

function repaired(...chunks) {
  const written = []
  const repair = new Repair((data) => written.push(data))
  for (const choice of chunks) repair.read(JSON.stringify({ choices: [choice] }))
  repair.read('[DONE]')
  const choices = written.slice(0, -1).map((data) => JSON.parse(data).choices[0])
  return { text: choices.map(({ delta }) => delta.content ?? '').join(''), ...choices.at(-1) }
}

it('does not double a reply that the last chunk repeats', () => {
  expect(repaired({ delta: { content: 'Hi.' } }, { message: { content: 'Hi.' }, finish_reason: 'stop' }).text).toBe(
    'Hi.',
  )
})

it('keeps two equal calls of one chunk apart, with their signatures', () => {
  const call = { function: { name: 'f', arguments: A }, extra_content: 'signed' }
  expect(repaired({ delta: { tool_calls: [call, call] }, finish_reason: 'tool_calls' }).delta.tool_calls).toMatchObject(
    [call, call],
  )
})

it('never reports a reply as complete once the server has said that it was cut off', () => {
  const finish = (...reasons) =>
    repaired(...reasons.map((finish_reason) => ({ delta: {}, finish_reason }))).finish_reason
  expect([finish('MAX_TOKENS', 'stop'), finish('tool_calls', 'length'), finish('', null)]).toEqual([
    'length',
    'length',
    undefined,
  ])
})
