import { expect, it, onTestFinished } from 'vitest'
import { TEST_IMAGE } from '../../../src/doctor/test-material.ts'
import { text } from '../../support/chat.ts'
import { PROTOCOLS, serveProtocol } from '../../support/protocols.ts'
import { enter, occurrences } from '../../support/world.ts'

it.each(Object.entries<any>(PROTOCOLS))(
  'runs a tool loop over %s, and gives signatures back only to the model that made them',
  async (_, protocol) => {
    const server = await serveProtocol(protocol)
    onTestFinished(server.close)
    const entry = { reasoning: true, modalities: { input: ['text', 'image'], output: ['text'] } }
    const mine = {
      npm: protocol.npm,
      options: { baseURL: server.url, apiKey: 'none' },
      models: { one: entry, two: entry },
    }
    const { chat, host, boot } = await enter('OpenCode', { config: { opencode: { providers: { mine } } } })
    const last = () => protocol.read(server.bodies.at(-1))

    const session = chat({ model: 'mine/one', temperature: 0.25, maxTokens: 777, stop: ['END'] })
    const first = await session.say('Look', host.image(TEST_IMAGE)).step()
    expect(first).toMatchObject({
      kind: 'tool-calls',
      blocks: [
        { type: 'reasoning', text: 'Hmm.' },
        { name: 'read', arguments: '{"path":"a.png"}' },
      ],
      usage: { inputTokens: 40, cacheReadTokens: 60, outputTokens: 30 },
    })
    expect((await session.result(first.calls[0], [text('A picture'), host.image(TEST_IMAGE)]).step()).text).toBe(
      'Done.',
    )
    expect(last()).toEqual({
      system: 'You help.',
      tools: ['bash', 'read'],
      signatures: ['signature-1'],
      callIds: ['theirs_1'],
      resultIds: ['theirs_1'],
      options: [0.25, 777, protocol.lacksStop ? undefined : ['END']],
    })
    expect(occurrences(JSON.stringify(server.bodies[1]), TEST_IMAGE.toString('base64'))).toBe(2)

    // A fork in a restarted DSH has nothing but the stored messages.
    await host.unload()
    const fork = Object.assign(boot().chat({ model: 'mine/one' }), {
      messages: JSON.parse(JSON.stringify(session.messages)),
    })
    await fork.say('Again').step()
    expect(last()).toMatchObject({ signatures: ['signature-1', 'signature-2'], callIds: ['theirs_1'] })

    fork.options.model = 'mine/two'
    expect((await fork.say('And you?').step()).kind).toBe('stop')
    expect(last()).toMatchObject({ signatures: [], callIds: [first.calls[0].id], resultIds: [first.calls[0].id] })
    expect([JSON.stringify(server.bodies[3]).includes('signature-'), server.bodies.length]).toEqual([false, 4])
  },
)
