// The least that a plugin can do to have OpenCode make a model request: the history is already inside the process.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

async function setup({ session, event, tool }) {
  let held, ended
  await tool.transform((tools) => {
    for (const { name, description, parameters: input } of JSON.parse(process.env.TOOLS)) {
      tools.add({ name, description, input, options: { codemode: false }, execute() {} })
    }
  })
  await session.hook('context', (draft) =>
    Object.assign(draft, { system: [{ type: 'text', text: 'You help.' }], messages: held.messages }),
  )
  void (async () => {
    for await (const { type } of event.subscribe()) if (/^session\.step\.(ended|failed)/.test(type)) ended(type)
  })()

  async function answer(request, response) {
    if (request.url === '/hold') return response.end(void (held = await json(request)))
    const { id: sessionID } = await session.create({ title: 'Bare', agent: 'dsh', model: held.model })
    const end = new Promise((resolve) => (ended = resolve))
    await session.prompt({ sessionID, text: 'Go' })
    response.end(await end)
    await session.remove({ sessionID })
  }
  const server = createServer((request, response) => void answer(request, response))
  server.listen(0, '127.0.0.1', () =>
    console.log(JSON.stringify({ bare: `http://127.0.0.1:${server.address().port}` })),
  )
}

export default { id: 'bare', setup }
