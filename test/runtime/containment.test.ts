/** A bug in our own code costs one session one step. An uncaught error would fail this whole run. */
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { V3 } from '../../src/backends/kiro/v3.ts'
import { Translation } from '../../src/backends/opencode/request/translation.ts'
import { ChunkWriter } from '../../src/host/chunk-writer.ts'
import { Recorder } from '../../src/inspector/recorder.ts'
import { ChatStatuses } from '../../src/runtime/chat-statuses.ts'
import { enter, until } from '../support/world.ts'

const planted = vi.hoisted(() => ({ in: '' }))

vi.mock('../../src/conversation/plan.ts', async (original) => {
  const real: any = await original()
  return { ...real, plan: (...args) => (planted.in === 'plan' ? bug() : real.plan(...args)) }
})

function bug(): never {
  planted.in = ''
  throw new Error('planted, with secret-canary')
}

const watch = Reflect.get(Recorder.prototype, 'watch')

const PLACES = {
  'an action': () => (planted.in = 'plan'),
  'an actor, on a timer': () => vi.spyOn(ChunkWriter.prototype, 'finish').mockImplementationOnce(bug),
  'a subscriber': () => {
    const statuses = vi.spyOn(ChatStatuses.prototype, 'of').mock.results
    Object.defineProperty(statuses.at(-1).value, 'isRunning', {
      set: vi.fn().mockImplementationOnce(bug),
      configurable: true,
    })
  },
  'an inspection listener': () => (planted.in = 'inspect'),
  'a wire listener': () => vi.spyOn(V3.prototype, 'notified').mockImplementationOnce(bug),
}

afterEach(() => vi.restoreAllMocks())

describe.each(Object.entries(PLACES))('a throw in %s', (_, plant) => {
  it('fails that step, kills that process, and leaves the other session running', async () => {
    vi.spyOn(Recorder.prototype, 'watch').mockImplementation(function (session, provider, root) {
      const inspect = watch.call(this, session, provider, root)
      return (event) =>
        planted.in === 'inspect' && session === 'victim' && root === 'session' ? bug() : inspect(event)
    })
    vi.spyOn(ChatStatuses.prototype, 'of')
    const { chat, model, agents, dataDir } = await enter('Kiro V3')
    model.will({ calls: [['bash', {}]] }, { calls: [['bash', {}]] }, { calls: [['bash', {}]] })
    const [bystander, victim] = [chat().say('Go'), chat({ sessionId: 'victim' }).say('Go')]
    const [waiting] = (await bystander.step()).calls
    const [survivor] = agents()
    victim.result((await victim.step()).calls[0], 'ok')

    plant()
    expect((await victim.step()).failure).toMatchObject({
      code: 'INTERNAL',
      message: expect.stringContaining('planted'),
    })
    await until(() => agents().length === 1)
    expect(agents()).toEqual([survivor])

    model.script.length = 0
    expect([(await bystander.result(waiting, 'fine').step()).kind, model.last.results]).toEqual(['stop', ['fine']])
    expect((await victim.step()).kind).toBe('stop')
    expect(readdirSync(join(dataDir, 'traces'))).toEqual([expect.stringContaining('victim')])
    expect(readFileSync(join(dataDir, 'plugin.log'), 'utf8')).toMatch(
      /^(?![^]*secret-canary)[^]*victim failed INTERNAL/,
    )
  })
})

it.each([
  ['reading an event', () => vi.spyOn(Translation.prototype, 'toFact').mockImplementationOnce(bug)],
  ['writing the reply', () => vi.spyOn(ChunkWriter.prototype, 'finish').mockImplementationOnce(bug)],
])('keeps OpenCode’s process, and another request in it, through a throw while %s', async (_, plant) => {
  const { chat, model, agents } = await enter('OpenCode', { config: { opencode: { maxSessions: 2 } } })
  const release = model.willHold({ text: 'Unhurt.' })
  const bystander = chat().say('Go').step()
  await until(() => model.last)
  const [before, victim] = [agents(), chat().say('Go')]
  plant()
  expect([(await victim.step()).code, (await victim.step()).kind]).toEqual(['INTERNAL', 'stop'])
  release()
  expect([(await bystander).text, agents()]).toEqual(['Unhurt.', before])
})
