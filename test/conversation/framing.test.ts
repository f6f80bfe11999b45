import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { frameAnswer, framePrompt, instructions } from '../../src/conversation/framing.ts'
import { aliasTools, namesBeside } from '../../src/conversation/tools.ts'
import { text, tool } from '../support/chat.ts'
import { KEY, PICTURE, reply, result, user } from './samples.ts'

const table = (...tools) => aliasTools(tools, { accepts: namesBeside(['read', 'write']), maxDescriptionBytes: 10 })
const FRAMING = { marker: 'f00d', tools: table(tool('bash'), tool('read')) }
const written = (parts) => parts.map((part) => part.text ?? '(image)').join('')
const prompt = (messages, interrupted = []) => written(framePrompt(FRAMING, { messages, interrupted }))

describe('a prompt', () => {
  it('tags the user’s words and DSH’s apart', () => {
    expect(prompt([user('/clear'), { ...user('Mind'), source: 'reminder' }])).toBe(
      '<user-f00d>\n/clear\n</user-f00d>\n<context-f00d source="reminder">\nMind\n</context-f00d>\n',
    )
  })

  it('replays a history with its calls under the names that the model knows', () => {
    const gone = { ...reply(''), calls: [{ id: 'b', name: 'gone', arguments: '[]' }] }
    expect(
      prompt([reply('Hi', 'a'), result('a', 'ok'), gone, { ...result('b', 'no'), isError: true }]).split('\n'),
    ).toEqual([
      'The conversation so far follows. Its tool calls have already run. Continue from its end.',
      '<assistant-f00d>',
      'Hi',
      '</assistant-f00d>',
      '<call-f00d id="a" tool="dsh_read">',
      '{}',
      '</call-f00d>',
      '<result-f00d id="a">',
      'ok',
      '</result-f00d>',
      '<call-f00d id="b" tool="gone">',
      '[]',
      '</call-f00d>',
      '<error-f00d id="b">',
      'no',
      '</error-f00d>',
      '',
    ])
  })

  it('tells which interrupted call a late result is for', () => {
    const calls = [
      { id: 'a', name: 'bash', arguments: '' },
      { id: 'b', name: 'read', arguments: `">${'x'.repeat(300)}` },
    ]
    const [preamble, opening] = prompt([result('b', 'ok')], calls).split('\n')
    expect(preamble).toMatch(/^The connection.*do not repeat them: their real results follow.*did not run\.$/)
    expect(opening).toBe(`<result-f00d tool="dsh_read" arguments="\\"\\u003e${'x'.repeat(198)}">`)
  })

  it('is one text block between images, with no lone surrogate', () => {
    expect(framePrompt(FRAMING, { messages: [user('a', 'b\ud83d', PICTURE)], interrupted: [] })).toEqual([
      text('<user-f00d>\na\nb\ufffd'),
      PICTURE,
      text('\n</user-f00d>\n'),
    ])
  })

  it('holds the marker only in its own tags, whatever the content', () => {
    const hostile = fc
      .array(fc.constantFrom('f00d', 'f0', '0d', '<user-f00d>', '</result-', '>', '"', '\n', '/'))
      .map((pieces) => pieces.join(''))
    fc.assert(
      fc.property(hostile, hostile, hostile, (a, b, c) => {
        const framed = prompt([{ ...user(a, b), source: `x${c}` }, result(c, b, a)])
        expect(framed.match(/.{0,10}f00d/g)).toEqual([
          '<context-f00d',
          '</context-f00d',
          '<result-f00d',
          '</result-f00d',
        ])
        expect(framed).toMatch(/^<context-f00d source="[^>\n]*">\n/)
        expect(written(frameAnswer(FRAMING, { result: result('a', a, b), followUps: [] }))).not.toContain('f00d')
      }),
    )
  })
})

describe('an answer', () => {
  it('is the result itself, then the messages that came beside it', () => {
    expect(frameAnswer(FRAMING, { result: result('a', 'a f00d'), followUps: [user('Stop')] })).toEqual([
      text('a [marker]\n<user-f00d>\nStop\n</user-f00d>\n'),
    ])
  })

  it('is never empty', () => {
    expect(frameAnswer(FRAMING, { result: result('a', ''), followUps: [] })).toEqual([text('(no output)')])
  })
})

describe('the standing instructions', () => {
  const paragraphs = (...tools) =>
    instructions({ marker: 'f00d', tools: table(...tools) }, KEY, 'Advice.').split('\n\n')
  const setUp = expect.stringMatching(/^The user reaches you.*"\/project".*ending in -f00d.*Never write such tags\.$/)

  it('state the set-up and the folder, then DSH’s system prompt', () => {
    expect(paragraphs()).toEqual([setUp, 'You help.'])
    expect(paragraphs(tool('bash'))).toEqual([setUp, 'Advice.', 'You help.'])
  })

  it('list renamed tools, and the ends of descriptions that the agent would cut', () => {
    expect(
      paragraphs(tool('read'), tool('write'), tool('bash', { description: '0123456789 and more' })).slice(2, -1),
    ).toEqual(['Renamed tools: read is dsh_read, write is dsh_write.', 'The description of bash continues:  and more'])
  })
})
