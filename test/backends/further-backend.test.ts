/** `test/support/acp-backend.ts` is one file and one line. The fault suites run on it too. */
import { expect, it } from 'vitest'
import { enter } from '../support/world.ts'

it('gives a further backend its settings, its doctor, its part of the page and /agents, with no other change', async () => {
  const routes = []
  const connection = { fetch: { register: (route) => (routes.push(route), () => {}) } }
  const { host, chat, boot } = await enter('a real ACP agent', { services: { connection } })
  const answer = await routes[0].fetch(new Request('http://dsh', { method: 'POST', body: '{"action":"read"}' }))
  expect((await answer.json()).backends.at(-1)).toMatchObject({
    name: 'ACP agent',
    fields: [{ key: 'acp.program', label: 'Agent program' }],
  })
  expect(host.rows.map(({ provider }) => provider)).toEqual(['kiro', 'opencode-cli', 'acp-agent'])
  expect((await host.command('doctor acp')).text).toMatch(/^All checks passed[^]*✓ acp program[^]*✓ acp bridge/)
  await chat({ sessionId: 's' }).say('Go').step()
  expect((await host.command('', 's')).text).toMatch(/^ACP agent · local\/one/)
  expect(
    (
      await boot({ acp: { progam: 'x' } })
        .chat()
        .say('Go')
        .step()
    ).failure.message,
  ).toContain('Did you mean "acp.program"?')
})
