import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { ROOT } from '../support/paths.ts'
import { enter } from '../support/world.ts'

/** The page's files exist only in the build. */
export const plugin = await import(join(ROOT, 'dist/index.js'))

export const HOSTILE = '<img src=x onerror=alert(1)>'

/** A session parked on a call, with a canary in everything that must stay private. */
export async function parkedSession(config = {}, services = {}) {
  const world = await enter('Kiro V3', { plugin, config, services })
  const tools = [{ name: HOSTILE, description: 'canary', parameters: {} }]
  const call = ({ tools: [{ name }] }) => ({
    reasoning: 'canary',
    text: 'canary',
    calls: [[name, { canary: 'canary' }]],
  })
  world.model.will(call as never, { text: 'canary', kiro: { refuse: true } }, call as never)
  const session = world.chat({ sessionId: 'watched', system: 'canary', tools }).say('canary')
  await session.result((await session.step()).calls[0], 'canary').step()
  const [waiting] = (await session.step()).calls
  const inspect = async () => /http[^\s#]+/.exec((await world.host.command('inspect', 'watched')).text)[0]
  return { ...world, session, waiting, inspect }
}

export async function listen(url) {
  const stop = new AbortController()
  onTestFinished(() => stop.abort())
  const stream = {
    text: '',
    messages: () => [...stream.text.matchAll(/^data: (.*)\n/gm)].map(([, data]) => JSON.parse(data)),
  }
  const { body } = await fetch(`${url}events`, { signal: stop.signal })
  body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (stream.text += text) }))
    .catch(() => {})
  return stream
}
