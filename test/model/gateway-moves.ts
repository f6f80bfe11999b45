/** All that DSH, the user, OpenCode, a provider and time can do. A line of these moves begins with `gateway`. */
import assert from 'node:assert/strict'
import { vi } from 'vitest'
import type { GatewaySystem } from './gateway-system.ts'
import { type Moves, durationOf } from './notation.ts'

type Scene = ReturnType<GatewaySystem['sceneIn']> & { variant?: string }

const AGES = ['newest', 'oldest']

export const ERRORS = {
  server: [500, 'Oops'],
  throttled: [429, 'Slow down'],
  overflow: [400, "This model's maximum context length is 100 tokens"],
}

const always = () => true
const posted = ({ post }: Scene) => post
const hasProcess = ({ outside }: Scene) => outside.living.length > 0
const hasListing = ({ outside }: Scene) => outside.listings.length > 0
const processIn = ({ outside, variant }: Scene) => outside.living.at(variant === 'newest' ? -1 : 0)
const takeListing = ({ outside, variant }: Scene) =>
  variant === 'newest' ? outside.listings.pop() : outside.listings.shift()

/** All that is waiting to be done before a request is sent gets done. */
async function finishStarts({ outside }: Pick<Scene, 'outside'>) {
  for (let round = 0; round < 12; round++) {
    for (const process of outside.living) process.advance()
    for (const listing of outside.listings.splice(0)) listing.answer()
    await vi.advanceTimersByTimeAsync(0)
  }
}

function reply({ outside, post }: Pick<Scene, 'outside' | 'post'>) {
  outside.speak(post)
  outside.finish(post)
}

function refuse({ outside }: Scene, refusal: [number, string]) {
  outside.refusal = refusal
  for (const post of outside.openPosts) outside.fail(post, refusal)
}

export const GATEWAY_MOVES: Moves<Scene> = {
  send: { weight: 5, when: always, act: ({ system, chat }) => system.begin({ sessionId: chat }) },
  title: {
    weight: 1,
    when: always,
    act: ({ system, chat }) => system.begin({ sessionId: chat, purpose: 'session-title' }),
  },
  stop: { weight: 1, when: ({ step }) => step, act: ({ step }) => step.chat.stop() },
  changeKey: {
    weight: 1,
    variants: ['key-1', 'key-2', 'key-0'],
    when: always,
    act: ({ outside, variant }) => (outside.key = variant),
  },
  testDraft: {
    weight: 1,
    when: always,
    async act({ system, outside: { tests } }) {
      const { setUp } = (await system.provider).backend
      const test = setUp
        .test({
          name: 'local',
          from: setUp.providers().find(({ name }) => name === 'local'),
          window: String(50_000 + tests.size),
        })
        .catch(() => {})
      tests.add(test)
      void test.then(() => tests.delete(test))
    },
  },
  unload: { weight: 1 / 4, when: always, act: ({ system }) => system.unload() },

  finishStarts: { weight: 3, when: always, act: finishStarts },
  advanceStart: { weight: 3, variants: AGES, when: hasProcess, act: (scene) => processIn(scene).advance() },
  die: { weight: 1, variants: AGES, when: hasProcess, act: (scene) => processIn(scene).crash() },
  answerListing: { weight: 2, variants: AGES, when: hasListing, act: (scene) => takeListing(scene).answer() },
  failListing: { weight: 1, variants: AGES, when: hasListing, act: (scene) => takeListing(scene).fail() },
  accept: { weight: 1, when: posted, act: ({ outside, post }) => outside.write(post, { type: 'accepted' }) },
  disconnect: { weight: 1, when: posted, act: ({ post }) => post.reply.end() },

  speak: { weight: 1, when: posted, act: ({ outside, post }) => outside.speak(post) },
  reply: { weight: 3, when: posted, act: reply },
  call: {
    weight: 1,
    when: posted,
    act: ({ outside, post }) =>
      outside.finish(post, 'tool-calls', [{ type: 'tool-call', id: 'c', name: 'bash', arguments: '{}' }]),
  },
  end: {
    weight: 1,
    variants: ['complete', 'truncated'],
    when: posted,
    act: ({ outside, post, variant }) => outside.finish(post, variant === 'complete' ? 'stop' : 'length'),
  },
  fail: {
    weight: 1,
    variants: Object.keys(ERRORS),
    when: posted,
    act: ({ outside, post, variant }) => outside.fail(post, ERRORS[variant]),
  },
  spendQuota: { weight: 1 / 4, when: always, act: (scene) => refuse(scene, [402, 'Insufficient balance']) },
  loseLogin: { weight: 1 / 4, when: always, act: (scene) => refuse(scene, [401, 'Bad key']) },
  restoreAccount: {
    weight: 3,
    when: ({ outside }) => outside.refusal,
    act: ({ outside }) => (outside.refusal = undefined),
  },

  wait: {
    weight: 2,
    takes: 'duration',
    variants: ['1ms', '500ms', '1s', '5s', '10s', '30s'],
    when: always,
    act: ({ variant }) => vi.advanceTimersByTimeAsync(durationOf(variant)),
  },
}

/** Whatever has gone wrong, every step ends in silence, and the next one succeeds once the world is healthy. */
export async function recoverGateway(system: GatewaySystem) {
  const { outside } = system
  outside.refusal = undefined
  // Each step in line may find a process that takes its request and then falls silent.
  for (let waits = 2 * system.open.length; waits > 0 && system.open.length > 0; waits--) {
    await vi.advanceTimersByTimeAsync(300_000)
  }
  assert.deepEqual(system.open, [], 'no step hangs')
  await finishStarts(system)
  // A failed listing is the answer for ten seconds, and no longer.
  await vi.advanceTimersByTimeAsync(10_000)
  const last = await system.begin({ sessionId: 'last' })
  await finishStarts(system)
  for (const post of outside.openPosts) reply({ outside, post })
  await system.check()
  assert.equal(last.result?.text, last.token, last.result?.failure?.message)
  assert.equal(outside.living.length, 1, 'no process of older settings is left')
}
