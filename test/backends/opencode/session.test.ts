import { expect, it } from 'vitest'
import { OpenCodeSession } from '../../../src/backends/opencode/plugin/session.ts'

/** What OpenCode 2.2.5 says of a session, up to its request. */
const opening = ({ ticket }: OpenCodeSession): [string, object][] => [
  ['session.created', {}],
  ['session.inbox.enqueued', { item: { type: 'user', payload: { text: ticket, files: [] } } }],
  ['session.execution.started', {}],
]

it('ignores the late events of the session that had its id before', async () => {
  const sent = []
  const exchange = { request: {} as never, send: (event) => sent.push(event), hungUp: new AbortController().signal }
  const [replaced, session] = [new OpenCodeSession('ses_1', exchange), new OpenCodeSession('ses_1', exchange)]
  for (const [type, data] of [
    ...opening(replaced),
    ['session.text.delta', { ordinal: 0, delta: 'Old' }],
    ['session.execution.interrupted', { reason: 'user' }],
    ['session.deleted', {}],
    ...opening(session),
    ['session.text.delta', { ordinal: 0, delta: 'New' }],
    ['session.step.failed', { error: { type: 'provider', message: 'Its own end' } }],
  ] as [string, object][]) {
    session.hear(type, data)
  }
  expect([sent, await session.end]).toMatchObject([[{ text: 'New' }], { error: { message: 'Its own end' } }])
})
