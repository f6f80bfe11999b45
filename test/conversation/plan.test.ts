import { describe, expect, it } from 'vitest'
import { checkpointOf, replayStateFor, resumePointOf } from '../../src/conversation/checkpoint.ts'
import { charactersOf, imagesOf } from '../../src/conversation/message.ts'
import { plan } from '../../src/conversation/plan.ts'
import { tool } from '../support/chat.ts'
import { CAPACITY, KEY, PICTURE, TRAITS, reply, request, result, user } from './samples.ts'

const SPOKEN = [user('one'), reply('two')]
const CALLED = [user('one'), reply('', 'a', 'b')]

const holding = (
  messages,
  { parked = false, key = {}, capacity = {}, stale = undefined, loaded = undefined } = {},
) => ({
  ledger: {
    key: { ...KEY, ...key },
    traits: { ...TRAITS, loaded, capacity: { ...CAPACITY, ...capacity } },
    reason: 'first' as const,
    messages,
  },
  parked,
  stale,
})
const rebuild = (reason) => ({ kind: 'rebuild', reason })

describe('the planner', () => {
  it('builds when there is no agent, and rebuilds a stale one whatever the request', () => {
    expect(plan({ ledger: undefined, stale: undefined, parked: false }, request(SPOKEN))).toEqual(rebuild('first'))
    expect(plan(holding(SPOKEN, { stale: 'died' }), request([...SPOKEN, user('x')]))).toEqual(rebuild('died'))
  })

  it('gives a new agent the whole history, and a warm one what is new', () => {
    expect(plan(holding([]), request(CALLED))).toEqual({
      kind: 'prompt',
      prompt: { messages: CALLED, interrupted: [] },
    })
    const news = [user('x'), user('y')]
    expect(plan(holding(SPOKEN), request([...structuredClone(SPOKEN), ...news]))).toEqual({
      kind: 'prompt',
      prompt: { messages: news, interrupted: [] },
    })
    expect(plan(holding([user('one')]), request([user('one'), ...news]))).toMatchObject({
      prompt: { messages: news, interrupted: [] },
    })
  })

  it('takes a reply as the same with or without its reasoning', () => {
    const sent = [user('one'), { ...reply('two'), reasoning: 'Hmm.' }, user('x')]
    expect(plan(holding(SPOKEN), request(sent)).kind).toBe('prompt')
  })

  it('does not read a message that it has seen before', () => {
    const unreadable = new Proxy(user('one'), { ownKeys: () => expect.unreachable() })
    expect(plan(holding([unreadable, reply('two')]), request([unreadable, reply('two'), user('x')])).kind).toBe(
      'prompt',
    )
  })

  it.each([
    ['an edit', SPOKEN, [user('uno'), reply('two'), user('x')]],
    ['an edited reply', SPOKEN, [user('one'), reply('due'), user('x')]],
    ['a reply with other calls', CALLED, [user('one'), reply('', 'a'), result('a'), result('b')]],
    ['a shorter history', SPOKEN, [user('one')]],
    ['nothing new', SPOKEN, SPOKEN],
    ['another provider’s turn', SPOKEN, [...SPOKEN, user('x'), reply('y'), user('z')]],
    ['a result for no call', SPOKEN, [...SPOKEN, result('a')]],
    ['a missing result', CALLED, [...CALLED, result('a'), user('x')]],
    ['a result twice', CALLED, [...CALLED, result('a'), result('a')]],
    ['a message between results', CALLED, [...CALLED, result('a'), user('x'), result('b')]],
  ])('rebuilds for %s', (_, seen, history) => {
    expect(plan(holding(seen), request(history))).toEqual(rebuild('history'))
  })

  it.each([
    [{ setup: 'x', model: 'x' }, rebuild('settings')],
    [{ system: 'x' }, rebuild('system')],
    [{ cwd: '/x' }, rebuild('system')],
    [{ tools: [tool('x')] }, rebuild('tools')],
    [{ model: 'x' }, { kind: 'retune', reason: 'model' }],
    [{ effort: 'high' }, { kind: 'retune', reason: 'effort' }],
    [{ model: 'x', system: 'x' }, rebuild('model')],
    [{ model: 'x', seesImages: false }, rebuild('model')],
  ])('answers a change of %o', (change, expected) => {
    expect(plan(holding(SPOKEN), request([...SPOKEN, user('x')], change))).toEqual(expected)
  })

  it('retunes only an idle agent with its history intact, to an explicit and listed value', () => {
    const next = request([...SPOKEN, user('x')], { effort: 'high' })
    const low = { key: { effort: 'low' } }
    expect(plan(holding(SPOKEN, low), next).kind).toBe('retune')
    expect([
      plan(holding(SPOKEN, { parked: true }), next),
      plan(holding(CALLED), next),
      plan(holding(SPOKEN), { ...next, listed: false }),
      plan(holding(SPOKEN, low), request([...next.messages])),
    ]).toEqual(Array(4).fill(rebuild('effort')))
  })

  it('resumes with results in any order, and the other messages behind the last', () => {
    expect(plan(holding(CALLED, { parked: true }), request([...CALLED, result('b'), result('a'), user('x')]))).toEqual({
      kind: 'resume',
      answers: [
        { result: result('b'), followUps: [] },
        { result: result('a'), followUps: [user('x')] },
      ],
    })
  })

  it('puts them behind a single result too', () => {
    const called = [user('one'), reply('', 'a')]
    expect(plan(holding(called, { parked: true }), request([...called, result('a'), user('x')]))).toMatchObject({
      answers: [{ followUps: [user('x')] }],
    })
  })

  it('sends results as a prompt once their turn has ended', () => {
    const messages = [result('a'), result('b')]
    expect(plan(holding(CALLED), request([...CALLED, ...messages]))).toEqual({
      kind: 'prompt',
      prompt: { messages, interrupted: reply('', 'a', 'b').calls },
    })
  })

  it.each([
    ['a result that just fits', [result('b', 'x'.repeat(1000))], {}, 'resume'],
    ['one that does not', [result('b', 'x'.repeat(1001))], {}, 'prompt'],
    ['a follow-up that just fits', [result('b', 'x'.repeat(400)), user('x'.repeat(400))], {}, 'resume'],
    ['one that does not', [result('b', 'x'.repeat(400)), user('x'.repeat(401))], {}, 'prompt'],
    ['an image', [result('b', PICTURE)], {}, 'resume'],
    ['text, for an agent that takes no images', [result('b', 'x')], { images: false }, 'resume'],
    ['an image, for such an agent', [result('b', PICTURE)], { images: false }, 'prompt'],
    ['an image in a follow-up, for such an agent', [result('b'), user(PICTURE)], { images: false }, 'prompt'],
    ['an image behind an error', [{ ...result('b'), isError: true }, user(PICTURE)], {}, 'prompt'],
  ])('carries %s', (_, tail, capacity, kind) => {
    expect(plan(holding(CALLED, { parked: true, capacity }), request([...CALLED, result('a'), ...tail])).kind).toBe(
      kind,
    )
  })
})

it('measures a message by its text and its arguments, and finds its images', () => {
  expect([reply('abc', 'a', 'b'), user('ab', PICTURE, 'c')].map(charactersOf)).toEqual([7, 3])
  expect([reply('abc'), user('ab', PICTURE)].map(imagesOf)).toEqual([[], [expect.objectContaining({ id: 'i' })]])
})

describe('a checkpoint', () => {
  const earlier = [user('one', PICTURE), reply('', 'a'), result('a', 'ok')]
  const checkpoint = checkpointOf(KEY, [...earlier, reply('two')])
  const saved = [...earlier, { ...reply('two'), reasoning: 'Hm.', replayState: replayStateFor(checkpoint) }]
  const next = [...saved, user('x')]
  const changed = (at, change) => request(next.with(at, { ...next[at], ...change }))

  it('is found in equal copies of the history, in a format that later releases must read', () => {
    expect(resumePointOf(request(structuredClone(next)))).toEqual({ checkpoint, messages: saved })
    expect(replayStateFor(checkpoint)).toEqual({ version: 1, checkpoint: '31bb6b63945ff203' })
  })

  it.each([
    ['a message is edited', changed(0, user('One', PICTURE))],
    ['an image is replaced', changed(0, user('one', { type: 'image', image: { id: 'j' } } as never))],
    ['its source differs', changed(0, { source: 'plugin' })],
    ['a call differs', changed(1, { calls: [{ id: 'a', name: 'read', arguments: '[]' }] })],
    ['a result is pruned', changed(2, result('a', 'o'))],
    ['a result is an error', changed(2, { isError: true })],
    ['the reply is edited', changed(3, { text: 'Two' })],
    ['the state is of another version', changed(3, { replayState: { version: 2, checkpoint } })],
    ['there is no state', changed(3, { replayState: undefined })],
    ['nothing follows it', request(saved)],
    ['a later turn was stopped', request([...next, reply('half'), user('y')])],
    ['a result follows it', request([...saved, result('b'), user('y')])],
    ['there is no reply', request([user('x')])],
    ...Object.entries({
      model: 'n',
      effort: 'low',
      system: '',
      tools: [tool('t')],
      cwd: '/',
      seesImages: false,
      setup: '',
    }).map(([field, value]): [string, any] => [`the key has another ${field}`, request(next, { [field]: value })]),
  ])('is void when %s', (_, asked) => {
    expect(resumePointOf(asked)).toBeUndefined()
  })

  it('has a loaded agent sent only what is new, and rebuilt if it holds anything else', () => {
    const prompt = { kind: 'prompt', prompt: { messages: [user('x')], interrupted: [] } }
    expect(plan(holding([], { loaded: checkpoint }), request(next))).toEqual(prompt)
    expect(plan(holding(saved, { loaded: 'earlier' }), request(next))).toEqual(prompt)
    expect(plan(holding([], { loaded: 'other' }), request(next))).toEqual(rebuild('history'))
    expect(plan(holding([], { loaded: checkpoint }), request([user('x')]))).toEqual(rebuild('history'))
    expect(plan(holding([], { loaded: checkpoint }), request(next, { model: 'n' }))).toEqual(rebuild('model'))
  })

  it('is loaded rather than replayed to a retuned spare', () => {
    const kinds = [[], saved].map((messages) => plan(holding(messages, { key: { model: 'n' } }), request(next)).kind)
    expect(kinds).toEqual(['rebuild', 'retune'])
  })
})
