/** The scripted language model, on loopback. OpenCode speaks chat completions to it, and the Kiro simulator plain JSON. */
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { type ServerResponse, createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

export interface Reply {
  text?: string | string[]
  reasoning?: string
  /** By the name that the model was shown, or by DSH's. */
  calls?: [name: string, input: object | string][]
  gapMs?: number
  /** After the text. */
  hang?: boolean
  truncated?: boolean
  /** One of `HTTP_ERRORS`, or a status and its words. */
  error?: string | [status: number, message: string]
  // The next four are for chat completions alone.
  /** `#` stands for the call's index. */
  callId?: string
  textAfterCalls?: string
  /** Arguments then stream a character at a time. */
  argumentGapMs?: number
  usage?: object
  /** Writes the whole response itself. */
  raw?: (response: ServerResponse) => unknown
  /** Frames that only the Kiro simulator can send. */
  kiro?: Record<string, unknown>
}

/** Plays a kind of server. It answers a request itself, with a status and a body, or passes it on with its count. */
export type Front = (path: string, body: any, headers: any) => readonly [number, unknown] | { promptTokens?: number }

export type Asked = ReturnType<typeof describe>
export type Line = Reply | ((asked: Asked) => Reply | Promise<Reply>)

const HTTP_ERRORS = {
  throttled: [429, 'Slow down'],
  quota: [402, 'Insufficient balance'],
  overflow: [400, "This model's maximum context length is 100000 tokens"],
  login: [401, 'Bad key'],
  server: [500, 'Oops'],
}

function describe(body, headers) {
  const blocks = ({ content }) => (Array.isArray(content) ? content : [{ type: 'text', text: content ?? '' }])
  const textOf = (message) =>
    blocks(message)
      .map(({ text }) => text ?? '')
      .join('')
  const messages = body.messages.filter(({ role }) => role !== 'system')
  return {
    body,
    headers,
    authorization: headers.authorization as string,
    /** Whether the client has hung up, or the reply has ended. */
    closed: false,
    usage: undefined,
    model: body.model as string,
    effort: body.reasoning_effort,
    system: body.messages
      .filter(({ role }) => role === 'system')
      .map(textOf)
      .join('\n') as string,
    tools: (body.tools ?? []).map((tool) => tool.function),
    /** All that the model can read, apart from the system prompt. */
    text: messages.map(textOf).join('\n') as string,
    /** The same, with a prompt that came in parts joined again. */
    joined: messages
      .map(textOf)
      .join('\n')
      .replaceAll(/\n<context-\w+ source="dsh">\nMore follows[^]*?This is part .*\n<\/context-\w+>\n/g, '') as string,
    /** What has come since it last spoke. */
    news: messages
      .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
      .map(textOf)
      .join('\n') as string,
    results: messages.filter(({ role }) => role === 'tool').map(textOf) as string[],
    prompts: messages.filter(({ role }) => role === 'user').length as number,
    images: messages.flatMap(blocks).filter(({ type }) => type.startsWith('image')).length as number,
  }
}

export async function startModel() {
  const model = {
    url: '',
    /** Requests that offered tools. */
    asked: [] as Asked[],
    /** Those that did not: titles and summaries. */
    askedAside: [] as Asked[],
    front: ((_, body) => (body ? {} : [404, ''])) as Front,
    script: [] as Line[],
    otherwise: { text: 'Done.' } as Line,
    /** For each part of a long prompt but the last. */
    part: { text: 'OK' } as Line,
    aside: { text: 'A title' } as Line,
    will: (...lines: Line[]) => void model.script.push(...lines),
    /** The next reply comes only when the returned function is called. */
    willHold(reply: Reply) {
      const { promise, resolve } = Promise.withResolvers<Reply>()
      model.will(() => promise)
      return () => resolve(reply)
    },
    get last() {
      return model.asked.at(-1)
    },
    close: () => new Promise((closed) => server.close(closed).closeAllConnections()),
  }

  async function answer(request, response) {
    const body = request.method === 'POST' ? await json(request) : undefined
    const handled = model.front(request.url, body, request.headers)
    if ('length' in handled) {
      return response.writeHead(handled[0], { 'content-type': 'application/json' }).end(JSON.stringify(handled[1]))
    }
    if (!body.messages) return response.writeHead(400).end()
    const asked = describe(body, request.headers)
    response.once('close', () => (asked.closed = true))
    const hasTools = asked.tools.length > 0
    model[hasTools ? 'asked' : 'askedAside'].push(asked)
    const isPart = /reply only "OK"\.\n<\/context-\w+>\n$/.test(asked.news)
    const line = isPart ? model.part : hasTools ? (model.script.shift() ?? model.otherwise) : model.aside
    const reply = typeof line === 'function' ? await line(asked) : line
    const nameOf = (wanted) => [wanted, `dsh_${wanted}`].find((name) => asked.tools.some((tool) => tool.name === name))
    const calls = reply.calls?.map(([name, input]) => [nameOf(name) ?? name, input])
    if (request.url === '/kiro') response.end(JSON.stringify({ ...reply, calls }))
    else if (reply.raw) await reply.raw(response)
    else await streamCompletion(response, { ...handled, ...reply, calls }, asked)
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    answer(request, response).catch((error) => request.errored || console.error(error))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return model
}

async function streamCompletion(response, reply, asked: Asked) {
  if (reply.error && !reply.text) {
    const [status, message] = HTTP_ERRORS[reply.error] ?? reply.error
    const headers = { 'content-type': 'application/json', ...(status === 429 && { 'retry-after': '2' }) }
    return response.writeHead(status, headers).end(JSON.stringify({ error: { message } }))
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  const send = (delta, finish = null, usage = undefined) =>
    response.write(
      `data: ${JSON.stringify({ id: 'c', choices: [{ index: 0, delta, finish_reason: finish }], usage })}\n\n`,
    )
  if (reply.reasoning) send({ reasoning_content: reply.reasoning })
  for (const content of [reply.text ?? []].flat()) {
    send({ content })
    if (reply.gapMs) await sleep(reply.gapMs)
  }
  if (reply.hang) return
  if (reply.error) return response.end()
  for (const [index, [name, input]] of (reply.calls ?? []).entries()) {
    const call = { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) }
    const first = { ...call, ...(reply.argumentGapMs && { arguments: '' }) }
    send({
      tool_calls: [{ index, id: reply.callId?.replace('#', index) ?? randomUUID(), type: 'function', function: first }],
    })
    for (const character of reply.argumentGapMs ? call.arguments : '') {
      await sleep(reply.argumentGapMs)
      send({ tool_calls: [{ index, function: { arguments: character } }] })
    }
  }
  if (reply.textAfterCalls) send({ content: reply.textAfterCalls })
  asked.usage = reply.usage ?? {
    prompt_tokens: reply.promptTokens ?? 1000 + Math.ceil(asked.text.length / 4),
    completion_tokens: 30,
    prompt_tokens_details: { cached_tokens: reply.promptTokens ? 0 : 600 },
    completion_tokens_details: { reasoning_tokens: 10 },
  }
  send({}, reply.truncated ? 'length' : reply.calls ? 'tool_calls' : 'stop', asked.usage)
  response.end('data: [DONE]\n\n')
}
