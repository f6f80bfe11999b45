/** An MCP client over Streamable HTTP that can let go of a request in each of the ways that Kiro might. */
import { request } from 'node:http'

export class McpClient {
  name
  #server
  #nextId = 0

  constructor(server) {
    this.name = server.name
    this.#server = server
  }

  async connect(protocolVersion = '2025-06-18', discovers = false) {
    if (discovers) await this.send('server/discover', {}).result.catch(() => {})
    await this.send('initialize', {
      protocolVersion,
      capabilities: {},
      clientInfo: { name: 'kiro-simulator', version: '1' },
    }).result
    await this.#post({ method: 'notifications/initialized' }).result
    return (await this.send('tools/list', {}).result).tools
  }

  send(method, params) {
    const id = this.#nextId++
    const { result, close } = this.#post({ id, method, params: { ...params, _meta: { progressToken: id } } })
    const notify = () =>
      this.#post({ method: 'notifications/cancelled', params: { requestId: id } }).result.catch(() => {})
    return { result, drop: (how = 'close') => (how === 'close' ? close() : how === 'notify' && notify()) }
  }

  #post(message) {
    const headers = {
      ...Object.fromEntries(this.#server.headers.map(({ name, value }) => [name, value])),
      'content-type': 'application/json',
      accept: 'text/event-stream, application/json',
    }
    const { promise: result, resolve, reject } = Promise.withResolvers<any>()
    const outgoing = request(this.#server.url, { method: 'POST', headers }, (response) => {
      let body = ''
      response.setEncoding('utf8').on('error', reject)
      response.on('data', (text) => (body += text))
      response.on('end', () => {
        if (response.statusCode === 202) return resolve(undefined)
        const streamed = response.headers['content-type']?.includes('event-stream')
        const frames = streamed
          ? body
              .split('\n')
              .filter((line) => line.startsWith('data: {'))
              .map((line) => line.slice(6))
          : [body]
        const reply = frames.map((frame) => JSON.parse(frame)).find((frame) => !frame.method)
        if (reply?.result) resolve(reply.result)
        else reject(new Error(reply?.error.message ?? 'the stream closed'))
      })
    })
    outgoing.on('error', reject).end(JSON.stringify({ jsonrpc: '2.0', ...message }))
    return { result, close: () => void outgoing.destroy() }
  }
}
