/** `test/support/acp-backend.ts` is one file and one line. The fault suites run on it too. */
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect, it, onTestFinished } from 'vitest'
import { enter } from '../support/world.ts'

it('gives a further backend its settings, its doctor, its part of the card and /agents, with no other change', async () => {
  const server = createServer()
  const webServer = { register: ({ handler }) => (server.on('request', handler), () => server.off('request', handler)) }
  const { host, chat, boot } = await enter('a real ACP agent', { services: { webServer } })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())

  const forms = await (
    await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/llm-local-agents/form`)
  ).json()
  expect(forms.at(-1)).toMatchObject({
    name: 'ACP agent',
    fields: [{ key: 'acp.program', label: { zh: '智能体程序' } }],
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
