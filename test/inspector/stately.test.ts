/** Our feed is compared with what `@statelyai/inspect` itself makes of the same run. */
import { createInspector } from '@statelyai/inspect'
import { expect, it, onTestFinished, vi } from 'vitest'
import { DEFINITIONS } from '../../src/inspector/charts.ts'
import { Recorder } from '../../src/inspector/recorder.ts'
import { StatelyFeed } from '../../src/inspector/stately.ts'
import { loadTrace } from '../../src/inspector/trace.ts'
import { enter, until } from '../support/world.ts'
import { listen } from './support.ts'

function watchWithStately() {
  const messages = []
  const { inspect } = createInspector({ send: (message) => messages.push(message) })
  const { watch } = Object.getOwnPropertyDescriptors(Recorder.prototype)
  const spy = vi.spyOn(Recorder.prototype, 'watch').mockImplementation(function (...args) {
    const ours = watch.value.apply(this, args)
    return (event) => (ours(event), args[0] === 'watched' && inspect.next(event))
  })
  onTestFinished(() => spy.mockRestore())
  return messages
}

/** The two feeds have ids of their own, so each actor is called by its name and by when it started. */
function summaryOf(messages) {
  const actors = new Map<string, any>(
    messages.filter(({ type }) => type === '@xstate.actor').map((each) => [each.sessionId, each]),
  )
  const events = messages.filter(({ type }) => type === '@xstate.event')
  const started = events.filter(({ event }) => event.type === 'xstate.init').map(({ sessionId }) => sessionId)
  const nameOf = (id) => id && `${actors.get(id).name} ${started.indexOf(id)}`
  const statesOf = (id) =>
    messages
      .filter(({ type, sessionId, snapshot }) => type === '@xstate.snapshot' && sessionId === id && snapshot.value)
      .map(({ event, snapshot }) => [event.type, snapshot.value, snapshot.status])
  return {
    version: messages[0]._version,
    actors: started.map((id) => {
      const { parentId, rootId, definition } = actors.get(id)
      return {
        name: nameOf(id),
        parent: nameOf(parentId),
        root: nameOf(rootId),
        chart: JSON.parse(definition).id,
        states: statesOf(id),
      }
    }),
    events: events.map(({ sourceId, sessionId, event }) => `${nameOf(sourceId)} > ${nameOf(sessionId)}: ${event.type}`),
  }
}

it.each(['Kiro V3', 'OpenCode'] as const)(
  'gives Stately the actors, parents, senders, order and states that XState had on %s',
  async (name) => {
    const reference = watchWithStately()
    const { chat, host, model } = await enter(name, { config: { prewarm: false } })
    const stream = await listen(/http[^\s#]+/.exec((await host.command('inspect', 'watched')).text)[0])
    const calls = {
      calls: [
        ['bash', { canary: 1 }],
        ['read', {}],
      ] as [string, object][],
    }
    model.will({ text: ['canary', 'canary'], gapMs: 20, ...calls }, { error: 'server' }, { text: 'canary' }, calls)
    const session = chat({ sessionId: 'watched', system: 'canary' })
    await session.say('canary').turn(() => 'canary')
    await session.say('canary').step()
    host.emit('session/disposed', { id: 'watched' })

    const ours = () => stream.messages().filter(({ sessionId }) => sessionId.startsWith('watched/'))
    const last = name === 'OpenCode' ? 'finished' : 'closed'
    await until(() =>
      [ours(), reference].every(
        (each) => each.findLast(({ snapshot }) => snapshot?.status === 'done')?.snapshot.value === last,
      ),
    )
    await expect.poll(() => summaryOf(ours())).toEqual(summaryOf(reference))
    expect(
      summaryOf(ours()).events.filter((event) => /(host.requested|request \d+: xstate.init)$/.test(event)),
    ).toHaveLength(4)
    expect(stream.text).not.toContain('canary')
    const contexts = ours().flatMap(({ snapshot }) => snapshot?.context ?? [])
    expect(contexts).toContainEqual(
      expect.objectContaining(
        name === 'OpenCode' ? { spoke: true, messages: 1 } : { stale: 'failed', owesOverflow: false },
      ),
    )
  },
)

it('tells each event of a trace of format 1 once', () => {
  const trace = loadTrace(`${import.meta.dirname}/trace-0.1.0.json`)
  const messages = []
  new StatelyFeed(DEFINITIONS, (message) => messages.push(message)).play(trace)
  const count = (list, isIt) => list.filter(isIt).length
  const steps = count(trace.entries, ({ event }) => event.startsWith('step.f'))
  expect(count(trace.entries, ({ event }) => event === 'host.requested')).toBeGreaterThan(steps)
  expect(count(messages, ({ type, event }) => type === '@xstate.event' && event.type === 'host.requested')).toBe(steps)
})
