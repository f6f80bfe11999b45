import { expect, it } from 'vitest'
import { WireTrace } from '../../src/doctor/wire-trace.ts'

function recorded(message) {
  const trace = new WireTrace()
  trace.record({ engine: 'v3' }, ['Tool Load'])('agent', message)
  return JSON.parse(trace.format('test').split('\n')[1]).msg
}

it('keeps nothing that a user, a model or a tool wrote, under any field or as a key', () => {
  const message = {
    rawInput: { type: 'canary', kind: ['canary'], nested: { source: 'builtin', name: 'canary' } },
    headers: [{ name: 'Authorization', value: 'canary' }],
    files: { '/home/canary/notes': 1 },
    tools: [
      { name: 'canary', source: 'mcp:canary' },
      { tag: '@canary/x', source: 'mcp' },
    ],
    configOptions: [{ id: 'mode', currentValue: 'canary', options: [{ value: 'canary' }] }],
    content: { type: 'text', text: 'canary' },
    reason: ['a canary in a sentence', 'https://host.test/canary', '/home/canary', 'home/canary'],
  }
  expect(JSON.stringify(recorded(message))).not.toContain('canary')
})

it('keeps the words of the protocol, and which strings are equal', () => {
  const words = {
    method: 'session/update',
    title: 'Tool Load',
    tags: [
      { source: 'builtin', tag: 'shell' },
      { source: 'mcp', tag: '@dsh/lookup' },
    ],
    configOptions: [{ id: 'model', currentValue: 'auto', options: [{ value: 'auto' }] }],
    usage: 0.25,
  }
  expect(recorded(words)).toEqual(words)
  expect(new Set(recorded(['one', 'two', 'one'])).size).toBe(2)
})
