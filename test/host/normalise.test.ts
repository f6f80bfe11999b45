import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import * as host from '../../src/host/normalise.ts'
import { text, tool } from '../support/chat.ts'

const normalise = (options) => host.normalise({ model: 'm', ...options })
const hello = { role: 'user', content: [text('hi')] }
const parts = fc.array(fc.string().map(text), { minLength: 1, maxLength: 3 })
const call = fc.record({ id: fc.string(), name: fc.string(), arguments: fc.json() }, { noNullPrototype: true })
const message = fc.oneof(
  fc.record({ role: fc.constant('user'), source: fc.constantFrom('user', 'goal'), parts }),
  fc.record({
    role: fc.constant('assistant'),
    text: fc.string(),
    reasoning: fc.constant('hm'),
    calls: fc.array(call, { maxLength: 3 }),
  }),
  fc.record({ role: fc.constant('tool'), callId: fc.string(), isError: fc.boolean(), parts }),
)

function asSent(each, generation) {
  if (each.role === 'user') return { role: 'user', content: each.parts, source: { kind: each.source } }
  if (each.role === 'assistant') {
    return {
      role: 'assistant',
      content: [
        { type: 'reasoning', text: 'hm' },
        text(each.text),
        ...each.calls.map((made) => ({ type: 'tool-call', ...made })),
      ],
    }
  }
  const body = { toolCallId: each.callId, isError: each.isError, content: each.parts }
  return generation === 'new'
    ? { role: 'tool', ...body }
    : { id: 'x', role: 'user', content: [{ type: 'tool-result', ...body }] }
}

describe('the normaliser', () => {
  it('reads both generations of a conversation as the same', () => {
    fc.assert(
      fc.property(fc.string({ minLength: 1 }), fc.array(message, { minLength: 1 }), (system, messages) => {
        const expected = { model: 'm', system, tools: [], messages }
        expect(normalise({ system, messages: messages.map((each) => asSent(each, 'old')) })).toEqual(expected)
        expect(
          normalise({
            messages: [{ role: 'system', content: [text(system)] }, ...messages.map((each) => asSent(each, 'new'))],
          }),
        ).toEqual(expected)
      }),
    )
  })

  it('throws nothing but a coded refusal, whatever it is given', () => {
    const block = fc.record({
      type: fc.constantFrom('text', 'image', 'tool-call', 'tool-result'),
      text: fc.anything(),
      content: fc.jsonValue(),
    })
    const odd = fc.record({ role: fc.constantFrom('user', 'assistant', 'tool', 'system'), content: fc.array(block) })
    const codeOf = (messages) => {
      try {
        return normalise({ messages }) && 'read'
      } catch (error) {
        return error.code
      }
    }
    fc.assert(
      fc.property(fc.oneof(fc.jsonValue(), fc.array(odd)), (messages) =>
        ['read', 'INVALID_REQUEST'].includes(codeOf(messages)),
      ),
    )
  })

  it('joins every section of the system prompt, and keeps a developer’s words but not its tool changes', () => {
    const messages = [
      { role: 'system', content: [text('a'), text('b')] },
      { role: 'developer', content: [{ type: 'tool-addition', name: 'x' }] },
      { role: 'developer', content: [text('note')] },
      { role: 'system', content: [text('c')] },
    ]
    expect(normalise({ messages })).toMatchObject({
      system: 'a\n\nb\n\nc',
      messages: [{ source: 'developer', parts: [text('note')] }],
    })
  })

  it('puts text in place of an offloaded image or an unknown block', () => {
    const content = [
      { type: 'image', offloaded: true, attachment: {} },
      { type: 'future', value: 1 },
    ]
    expect(normalise({ messages: [{ role: 'user', content }] }).messages[0]).toMatchObject({
      parts: [text(expect.stringContaining('image was left out')), text('{"type":"future","value":1}')],
    })
  })

  it('gives the same object for a frozen message, and reads a changeable one again', () => {
    const [frozen, loose] = [Object.freeze({ ...hello }), { ...hello }]
    const before = normalise({ messages: [frozen, loose] }).messages
    loose.content = [text('changed')]
    const after = normalise({ messages: [frozen, loose] }).messages
    expect(after[0]).toBe(before[0])
    expect(after[1]).toMatchObject({ parts: [text('changed')] })
  })

  it('passes on the options, and the replayState of a reply', () => {
    const options = {
      sessionId: 's',
      purpose: 'compaction',
      temperature: 0,
      stop: ['x'],
      maxTokens: 64,
      tools: [tool('a')],
    }
    const reply = (replayState) => ({ role: 'assistant', content: [], source: { kind: 'model', replayState } })
    expect(
      normalise({ ...options, reasoningEffort: 'low', messages: [reply({ response: 1 }), reply('odd')] }),
    ).toMatchObject({
      ...options,
      effort: 'low',
      messages: [{ replayState: 1 }, { replayState: undefined }],
    })
  })
})
