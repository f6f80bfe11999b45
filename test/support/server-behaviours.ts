/** What model servers really send, with the right result of each. `test/e2e/servers.test.ts` runs the table. */
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'vitest'
import { countTokens, llamaCpp, lmStudio, ollama, openAiServer, vllm } from './local-servers.ts'
import type { Front, Line, Reply } from './model-server.ts'

export interface Behaviour {
  name: string
  /** Whether DSH's own provider gets it right. */
  own: boolean
  model?: string
  window?: number
  /** Both providers get a short timeout. */
  isTimed?: boolean
  server?: () => { front: Front; truncations?: number }
  /** The user's messages. */
  says?: string[]
  /** The replies, in order. Every later request gets "Done." */
  replies: Line[]
  /** What differs from a turn that completes, with no retry and no compaction. */
  right: object
}

const words = (count) => 'word '.repeat(count)
const echo = (word) => JSON.stringify({ command: `echo ${word}`, description: 'Print' })
const bash = (command): Reply => ({ calls: [['bash', { command, description: 'Run' }]] })

const chunk = (delta, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta, finish_reason }] })
const call = (word, more, finish = null) =>
  chunk({ tool_calls: [{ type: 'function', function: { name: 'bash', arguments: echo(word) }, ...more }] }, finish)
const piece = (more, text, name = undefined) =>
  chunk({ tool_calls: [{ ...more, function: { name, arguments: text } }] })
const CALLED = chunk({}, 'tool_calls')

const event = (data) => (typeof data === 'string' ? data : `data: ${JSON.stringify(data)}\n\n`)
const open = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' })
const unfinished = (...events): Reply => ({ raw: (response) => open(response).end(events.map(event).join('')) })
const stream = (...events) => unfinished(...events, 'data: [DONE]\n\n')
const json = (status, body): Reply => ({
  raw: (response) => response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
})
const error = (status, message, more = {}) => json(status, { error: { message, ...more } })

const endless = (text): Reply => ({
  async raw(response) {
    for (open(response); !response.destroyed; await sleep(200)) response.write(text)
  },
})

/** A server whose count of the prompt is changed by its chat template or its cache. */
function counting({ front }: { front: Front }, count: (body) => number): { front: Front } {
  return {
    front(path, body, headers) {
      const handled = front(path, body, headers)
      return 'promptTokens' in handled ? { promptTokens: count(body) } : handled
    },
  }
}

const rewritten = (body, change) => countTokens({ ...body, messages: body.messages.map(change) })
const largeOllama = () => ollama({ m: { numCtx: 131_072 } })
const TWO_TURNS = ['One', 'Two']

const COUNTS: Behaviour[] = [
  {
    name: 'Leaves <think> in the text, and drops it from earlier turns',
    own: true,
    server: () =>
      counting(lmStudio({ m: { window: 131_072 } }), (body) =>
        rewritten(body, (message) => JSON.stringify(message).replace(/<think>.*<\/think>/, '')),
      ),
    says: [...TWO_TURNS, 'Three'],
    replies: [{ text: `<think>${words(2000)}</think>Hi.` }],
    right: { requests: 3 },
  },
  {
    name: 'Drops the text beside a call once an answer follows',
    own: true,
    server: () =>
      counting(largeOllama(), (body) =>
        rewritten(body, (message) => (message.tool_calls && body.messages.at(-1).role === 'user' ? '' : message)),
      ),
    says: TWO_TURNS,
    replies: [{ ...bash('echo a'), text: words(1200) }],
    right: { requests: 3 },
  },
  {
    name: 'Counts a call with invalid JSON as it was sent back',
    own: true,
    server: largeOllama,
    replies: [{ calls: [['bash', `{"command": "echo "${words(400)}"}`]] }],
    right: { requests: 2 },
  },
  {
    name: 'Counts only the tokens that it had not cached',
    own: true,
    server: () => counting(largeOllama(), (body) => (JSON.stringify(body).includes('Done.') ? 17 : countTokens(body))),
    says: TWO_TURNS,
    replies: [],
    right: { requests: 2 },
  },
  {
    name: 'Has a true count of 8,192 after long reasoning',
    own: true,
    server: () => counting(openAiServer([{ id: 'm', context_length: 131_072 }]), () => 8192),
    says: TWO_TURNS,
    replies: [{ reasoning: words(6000), text: 'Hi.' }],
    right: { requests: 2 },
  },
  {
    name: 'Lists a window that the user has just raised',
    own: true,
    server() {
      const server = ollama({ m: {} }, 16_384)
      function front(path, body, headers) {
        const handled = server.front(path, body, headers)
        if (body?.tools) Object.assign(server, { defaultWindow: 131_072 }).loaded.clear()
        return handled
      }
      return { front }
    },
    // Digits, so that DSH's own estimate does not compact the chat first.
    says: ['One', '1234567890'.repeat(900)],
    replies: [],
    right: { requests: 2 },
  },
  {
    name: 'Counts more than its window, which is only a soft limit',
    own: true,
    server: () => counting(ollama({ m: { numCtx: 32_768 } }), () => 40_000),
    says: TWO_TURNS,
    replies: [],
    right: { text: 'Done.Done.', summaries: expect.any(Number) },
  },
  {
    name: 'Truncates a prompt that is longer than its window',
    own: false,
    window: 24_576,
    server: () => ollama({ m: { numCtx: 24_576 } }),
    replies: [bash('seq 10000 11199'), bash('seq 20000 21299'), bash('seq 30000 30899')],
    right: { truncations: 0, summaries: 1 },
  },
  {
    name: 'Refuses a prompt and an output limit that together exceed its window',
    own: false,
    window: 32_768,
    server: () => vllm('m', 32_768),
    replies: [bash('seq 10000 11299')],
    right: { requests: 2 },
  },
]

const BOTH = { results: ['a', 'b'], requests: 2 }
const ONE = { results: ['a'], requests: 2 }

const STREAMS: Behaviour[] = [
  { name: 'Sends a call with no id', own: true, replies: [stream(call('a', { index: 0 }), CALLED)], right: ONE },
  {
    name: 'Sends a finish reason with each call',
    own: true,
    replies: [stream(call('a', { index: 0, id: 'x' }, 'tool_calls'), call('b', { index: 1, id: 'y' }, 'tool_calls'))],
    right: BOTH,
  },
  {
    name: 'Sends two calls at the same index',
    own: false,
    replies: [stream(call('a', { index: 0, id: 'x' }), call('b', { index: 0, id: 'y' }), CALLED)],
    right: BOTH,
  },
  {
    name: 'Sends two calls with the same id',
    own: false,
    replies: [stream(call('a', { index: 0, id: 'x' }), call('b', { index: 1, id: 'x' }), CALLED)],
    right: { ...BOTH, distinctIds: 2 },
  },
  {
    name: 'Gives each piece of a call a new id and the name again',
    own: true,
    replies: [
      stream(
        piece({ index: 0, id: 'x' }, echo('a').slice(0, 9), 'bash'),
        piece({ index: 0, id: 'y' }, echo('a').slice(9), 'bash'),
        CALLED,
      ),
    ],
    right: ONE,
  },
  {
    name: 'Sends a whole call a second time',
    own: true,
    replies: [stream(call('a', { index: 0, id: 'x' }), call('a', { index: 0, id: 'x' }, 'tool_calls'))],
    right: ONE,
  },
  {
    name: 'Sends the content as a list of parts',
    own: false,
    replies: [
      stream(
        chunk({
          content: [
            { type: 'thinking', thinking: [{ type: 'text', text: 'Hmm.' }] },
            { type: 'text', text: 'Hi.' },
          ],
        }),
        chunk({}, 'stop'),
      ),
    ],
    right: { text: 'Hi.', reasoning: 'Hmm.', requests: 1 },
  },
  ...['end_turn', 'STOP'].map((reason) => ({
    name: `Ends a whole reply with the finish reason ${reason}`,
    own: false,
    replies: [stream(chunk({ content: 'Hi.' }), chunk({}, reason))],
    right: { text: 'Hi.', requests: 1 },
  })),
  {
    name: 'Ends half a reply with the finish reason abort',
    own: false,
    replies: [stream(chunk({ content: 'Ha' }), chunk({}, 'abort'))],
    right: { text: 'Done.', retries: ['SERVER'] },
  },
  {
    name: 'Ends a reply with a finish reason that nobody knows',
    own: true,
    replies: [stream(chunk({ content: 'Ha' }), chunk({}, 'tired'))],
    right: { end: expect.not.stringMatching(/completed/), requests: 1 },
  },
  {
    name: 'Closes the stream after half a reply',
    own: true,
    replies: [unfinished(chunk({ content: 'Ha' }), call('a', { index: 0, id: 'x' }))],
    right: { text: 'Done.', results: [], retries: [expect.any(String)] },
  },
  {
    name: 'Closes the stream in the middle of an event',
    own: true,
    replies: [unfinished(chunk({ content: 'Ha' }), 'data: {"choices":[{"del')],
    right: { text: 'Done.', retries: [expect.any(String)] },
  },
  {
    name: 'Reports a broken connection inside the stream, with its status as text',
    own: true,
    replies: [unfinished(chunk({ content: 'Ha' }), { error: { message: 'Connection reset by peer', code: '500' } })],
    right: { text: 'Done.', retries: [expect.any(String)] },
  },
  {
    name: 'Closes the stream after a whole reply, with no last line',
    own: true,
    replies: [unfinished(chunk({ content: 'Hi.' }), 'data: null\n\n', chunk({}, 'stop'))],
    right: { text: 'Hi.', requests: 1 },
  },
  {
    name: 'Answers with plain JSON instead of a stream',
    own: false,
    replies: [json(200, { choices: [{ message: { role: 'assistant', content: 'Hi.' }, finish_reason: 'stop' }] })],
    right: { text: 'Hi.', requests: 1 },
  },
  {
    name: 'Sends an event that cannot be parsed',
    own: true,
    replies: [stream(chunk({ content: 'Hi.' }), 'data: {"choices": [\n\n', chunk({}, 'stop'))],
    right: { end: expect.not.stringMatching(/completed/), requests: 1 },
  },
  {
    name: 'Gives a Devstral model two ids that begin alike',
    own: true,
    model: 'devstral-small',
    replies: [{ calls: ['a', 'b'].map((word) => ['bash', echo(word)]), callId: 'chatcmpl-tool-#' }],
    right: { ...BOTH, distinctIds: 2 },
  },
  ...Object.entries({ comments: ': waiting\n\n', 'empty chunks': event(chunk({ content: '' })) }).map(
    ([what, text]) => ({
      name: `Sends only ${what}, without end`,
      own: true,
      isTimed: true,
      replies: [endless(text)],
      right: { retries: ['TIMEOUT'] },
    }),
  ),
  {
    name: 'Is silent while it reads a long prompt, unless asked for its progress',
    own: false,
    isTimed: true,
    server: () => llamaCpp('m', 131_072),
    replies: [
      ({ body }) => ({
        async raw(response) {
          // Longer than keep-alives could hold a step.
          for (let processed = 0; processed < 70; processed++, await sleep(200)) {
            if (!body.return_progress) continue
            if (!response.headersSent) open(response)
            response.write(event({ ...chunk({ role: 'assistant', content: null }), prompt_progress: { processed } }))
          }
          response.end(event(chunk({ content: 'Hi.' }, 'stop')))
        },
      }),
    ],
    right: { text: 'Hi.', requests: 1 },
  },
]

const N_KEEP = 'Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)'
const final = (end, message = /./) => ({ end, message: expect.stringMatching(message), requests: 1 })
const COMPACTED = { summaries: 1, requests: 3 }

const ERRORS: Behaviour[] = [
  {
    name: 'Echoes, in a 400, a question about the context window',
    own: true,
    says: ['How big is your context window?'],
    replies: [({ body }) => json(400, { error: { message: 'Bad field' }, input: body.messages.slice(1) })],
    right: final('INVALID_REQUEST'),
  },
  {
    name: 'Quotes, in a 500, code that mentions the context window',
    own: true,
    says: TWO_TURNS,
    replies: [
      { text: words(200) },
      error(500, `error parsing tool call: raw='{"content": "CONTEXT_WINDOW = 8', err=EOF`),
    ],
    right: { retries: ['SERVER'] },
  },
  {
    name: 'Reports an overflow in LM Studio’s words, as a 400',
    own: false,
    says: TWO_TURNS,
    replies: [{ text: words(2000) }, json(400, { error: N_KEEP })],
    right: COMPACTED,
  },
  {
    name: 'Reports an overflow in LM Studio’s words, inside the stream',
    own: false,
    says: TWO_TURNS,
    replies: [{ text: words(2000) }, unfinished('event: error\n', { error: N_KEEP })],
    right: COMPACTED,
  },
  {
    name: 'Says that the quota is exceeded when it only limits the rate, as Gemini does',
    own: false,
    replies: [json(429, [{ error: { message: 'You exceeded your current quota', details: [{ retryDelay: '7s' }] } }])],
    right: { retries: ['RATE_LIMIT'], delays: [7000] },
  },
  {
    name: 'Reports a spent balance in Chinese, as a 429',
    own: false,
    replies: [error(429, '余额不足或无可用资源包,请充值。', { code: '1113' })],
    right: final('QUOTA'),
  },
  {
    name: 'Reports a subscription’s usage limit with its reset time',
    own: false,
    replies: [error(429, 'The usage limit has been reached', { type: 'usage_limit_reached', resets_in_seconds: 7200 })],
    right: final('QUOTA', /^(?!.*Top).*resets in 2 hours/),
  },
  {
    name: 'Refuses the user’s country with a 403',
    own: false,
    replies: [error(403, 'Your country is not supported')],
    right: final(expect.not.stringMatching(/AUTH|LOGIN|completed/), /^(?!.*key).*country/),
  },
  {
    name: 'Has no endpoint for the user’s data policy, as a 404',
    own: true,
    replies: [error(404, 'No endpoints found matching your data policy', { code: 404 })],
    right: final(expect.not.stringMatching(/completed/), /^(?!.*address).*data policy/),
  },
  {
    name: 'Refuses reasoning that it stored under another key',
    own: false,
    replies: [
      stream(
        call('a', { index: 0, id: 'x' }),
        chunk({ reasoning_details: [{ type: 'reasoning.encrypted', id: 'x', data: 'old-blob' }] }),
        CALLED,
      ),
      ...Array(2).fill(({ body }) =>
        JSON.stringify(body).includes('old-blob')
          ? error(400, 'The content could not be read', { code: 'invalid_encrypted_content' })
          : { text: 'Done.' },
      ),
    ],
    right: { results: ['a'], text: 'Done.', retries: ['SERVER'] },
  },
]

export const BEHAVIOURS = [...COUNTS, ...STREAMS, ...ERRORS]
