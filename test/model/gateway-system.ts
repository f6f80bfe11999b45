/**
 * The adapter, the OpenCode backend and its `request`, `server` and `catalog` charts, between a model of DSH and models of
 * OpenCode's process and of a model server. `harness.ts` puts these models in place of the real I/O.
 */
import assert from 'node:assert/strict'
import { PassThrough } from 'node:stream'
import { vi } from 'vitest'
import { fromCallback } from 'xstate'
import { openCode } from '../../src/backends/opencode/definition.ts'
import { createAdapter } from '../../src/host/adapter.ts'
import { IN_TERMINAL } from '../../src/messages/reader.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { checked } from '../support/settings.ts'
import { Chat } from '../support/chat.ts'

const MAX_SESSIONS = 2

export const ADDRESS = 'http://127.0.0.1:1/v1'

const FACT_AFTER = { locate: 'found', start: 'listening', verify: 'verified', sweep: 'swept' }

/** OpenCode's process. It does the work of a stage only when `advance` is called. */
class Process {
  key: string
  isVerified = false
  isAlive = true
  #owed: string | undefined
  #send = (_fact) => {}

  constructor({ scope, config }) {
    this.key = config.keys.KEY
    scope.signal.addEventListener('abort', () => (this.isAlive = false))
  }

  gateway = () => this

  actor = fromCallback(({ receive, sendBack }) => {
    this.#send = sendBack
    receive(({ type }) => {
      this.#owed = FACT_AFTER[type.replace('process.', '')] ?? this.#owed
      if (type !== 'process.stop') return
      this.isAlive = false
      queueMicrotask(() => sendBack({ type: 'process.stopped' }))
    })
  })

  advance() {
    const fact = this.#owed
    this.#owed = undefined
    this.isVerified ||= fact === 'verified'
    if (fact) this.#send({ type: `process.${fact}`, replaceable: false })
  }

  crash() {
    this.isAlive = false
    this.#send({ type: 'process.failed', failure: { code: 'TRANSPORT', message: 'It ended.' } })
  }
}

/** Everything outside the plugin. It holds each question open until a move answers it. */
export class Outside {
  key = 'key-0'
  processes: Process[] = []
  listings: { signal: AbortSignal; answer(): void; fail(): void }[] = []
  posts: { process: Process; token: string; signal: AbortSignal; reply: PassThrough; text: string }[] = []
  /** The key that each step began with, by the token in its last message. */
  keys = new Map<string, string>()
  /** The settings page's tests that have not ended. */
  tests = new Set<Promise<unknown>>()
  violations: string[] = []
  /** While the quota is spent or the login lost, the provider answers every request with this. */
  refusal: [status: number, message: string] | undefined

  createProcess(parts) {
    this.processes.push(new Process(parts))
    return this.processes.at(-1)
  }

  list(signal: AbortSignal, answer: unknown, failure: Error) {
    return new Promise((resolve, reject) => {
      this.listings.push({ signal, answer: () => resolve(answer), fail: () => reject(failure) })
    })
  }

  post(process: Process, { body, signal }) {
    const token = String(body).match(/#\d+/g).at(-1)
    const rules = {
      'a request goes only to a verified process': process.isVerified,
      'a step keeps the key that it began with': process.key === this.keys.get(token),
      'a step is sent once': this.posts.every((post) => post.token !== token),
      'a process has at most maxSessions requests':
        this.openPosts.filter((post) => post.process === process).length < MAX_SESSIONS,
    }
    this.violations.push(...Object.keys(rules).filter((rule) => !rules[rule]))
    const reply = new PassThrough()
    signal.addEventListener('abort', () => reply.end())
    this.posts.push({ process, token, signal, reply, text: '' })
    if (this.refusal) this.fail(this.posts.at(-1), this.refusal)
    return reply
  }

  get openPosts() {
    return this.posts.filter(({ signal }) => !signal.aborted)
  }

  get living() {
    return this.processes.filter(({ isAlive }) => isAlive)
  }

  write({ reply }, ...events) {
    if (!reply.writableEnded) reply.write(events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  }

  speak(post) {
    post.text += post.token
    this.write(post, { type: 'accepted' }, { type: 'delta', kind: 'text', text: post.token })
  }

  finish(post, finish = 'stop', calls = []) {
    const tokens = { input: 50, output: 1, reasoning: 0, cache: { read: 0, write: 0 } }
    const parts = [{ type: 'text', length: post.text.length }, ...calls]
    this.write(post, { type: 'accepted' }, { type: 'finished', finish, tokens, parts })
  }

  fail(post, [status, message]) {
    this.write(post, { type: 'accepted' }, { type: 'failed', error: { type: 'provider.error', status, message } })
  }
}

export class GatewaySystem {
  outside = new Outside()
  steps: { chat: Chat; token: string; result?: any }[] = []
  unloaded = false
  runtime: Runtime
  #adapter

  constructor() {
    const providers = { local: { baseURL: ADDRESS, apiKey: '{env:KEY}' } }
    const settings = checked({ dataDir: '/unused', opencode: { providers, maxSessions: MAX_SESSIONS } })
    const host = {
      readKey: async () => this.outside.key,
      labelOf() {},
      version: () => 'none',
      reader: () => IN_TERMINAL,
    }
    this.runtime = new Runtime({
      checked: () => settings,
      pickerChanged() {},
      env: {},
      host,
      chatFacts: () => ({}),
    } as never)
    this.#adapter = createAdapter(openCode, async () => this.runtime)
  }

  get provider() {
    return this.runtime.provider(openCode)
  }

  get open() {
    return this.steps.filter(({ result }) => !result)
  }

  sceneIn(chat: string) {
    const { outside } = this
    const open = this.open.filter((each) => each.chat.options.sessionId === chat)
    const post = outside.openPosts.find(({ token }) => open.some((step) => step.token === token))
    return { system: this, outside, chat, step: open[0], post }
  }

  /** How things stand for chat `a`. */
  outcome() {
    const own = this.steps.filter(({ chat: { options } }) => options.sessionId === 'a' && !options.purpose)
    const last = own.findLast(({ result }) => result)?.result
    const ran = own.reduce((sum, { chat }) => sum + chat.ran.length, 0)
    return {
      ended: last?.code ?? last?.kind,
      ran,
      isOpen: own.some(({ result }) => !result),
      requests: this.outside.posts.length,
      processes: this.outside.processes.length,
    }
  }

  async begin(options) {
    const token = `#${this.steps.length}`
    const chat = new Chat(this.#adapter, { provider: 'opencode-cli', model: 'local/m', ...options }).say(token)
    const step: (typeof this.steps)[number] = { chat, token }
    this.outside.keys.set(token, this.outside.key)
    this.steps.push(step)
    chat.step().then(
      (result) => (step.result = result),
      (error) => this.outside.violations.push(error.message),
    )
    // The adapter loads part of its code at the first step.
    await vi.dynamicImportSettled()
    return step
  }

  async check() {
    await vi.advanceTimersByTimeAsync(0)
    const { violations, openPosts } = this.outside
    assert.deepEqual(violations, [])
    for (const { result, token } of this.steps.filter((step) => step.result)) {
      assert.notEqual(result.code, 'INTERNAL', result.failure?.message)
      assert.equal(result.text.replaceAll(token, ''), '', 'a step gets its own reply')
      assert(!openPosts.some((post) => post.token === token), 'a step that has ended holds no request')
    }
  }

  async unload() {
    const { outside } = this
    this.unloaded = true
    await this.runtime.close()
    await this.check()
    const left = {
      steps: [...this.open, ...outside.tests],
      processes: outside.living,
      listings: outside.listings.filter(({ signal }) => !signal.aborted),
      timers: vi.getTimerCount(),
    }
    assert.deepEqual(left, { steps: [], processes: [], listings: [], timers: 0 }, 'an unload leaves nothing')
  }
}
