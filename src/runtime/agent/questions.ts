/** What an agent does when the plugin does not protect it. The plugin copes with either answer to each. */
import type { Check } from '../../backends/backend.ts'
import { Fault, messageOf } from '../../conversation/failure.ts'
import { makeCode } from '../../conversation/test-material.ts'
import { withTimeout } from '../../system/scope.ts'
import { type Probe, type ProbeTarget, withProbe } from './probe.ts'

const LONG_RESULT = 40_000
const REACTION_MS = 2000

export function openQuestions(target: ProbeTarget, slowMs: number | undefined): Check[] {
  /** Has the model make one call, and gives that call's id and the prompt's end. */
  async function park({ session, first }: Probe): Promise<{ id: string; ended: Promise<unknown> }> {
    const text = 'Test: look up the key "omega" once, and tell me the number in its value.'
    const ended = session.prompt([{ type: 'text', text }]).catch(() => {})
    const called = await first('bridge.called', target.timeoutMs)
    if (!called) throw new Error('not observed: the model did not call the tool')
    return { id: called.call.id, ended }
  }

  const questions: Record<string, (probe: Probe) => Promise<string>> = {
    async [`delivers a result of ${LONG_RESULT} characters whole`](probe) {
      const { id, ended } = await park(probe)
      const code = makeCode()
      const padding = 'and so on '.repeat(LONG_RESULT / 20)
      probe.endpoint.answer(id, { isError: false, content: [{ type: 'text', text: `${padding}${code} ${padding}` }] })
      await withTimeout(target.timeoutMs, new Fault('TIMEOUT', 'not observed: the model did not reply'), ended)
      const said = probe.heard.map((fact) => (fact.type === 'agent.spoke' ? fact.output.text : '')).join('')
      return said.includes(code) ? 'yes' : 'no: the model did not see its middle'
    },
    async 'answers a prompt while busy with'(probe) {
      await park(probe)
      const second = probe.session.prompt([{ type: 'text', text: 'Test: say yes.' }])
      return withTimeout(REACTION_MS, new Fault('TIMEOUT', 'nothing'), second).then(
        (ending) => `no error (${ending})`,
        messageOf,
      )
    },
    async 'a held call, on cancel, is'(probe) {
      await park(probe)
      probe.session.cancel()
      const dropped = await probe.first('bridge.dropped', REACTION_MS)
      return !dropped ? 'left open' : dropped.how === 'closed' ? 'closed' : 'cancelled by notifications/cancelled'
    },
    ...(slowMs && {
      async 'gives up on a held call after'(probe) {
        await park(probe)
        const since = Date.now()
        const dropped = await probe.first('bridge.dropped', slowMs)
        return `${dropped ? '' : 'more than '}${((Date.now() - since) / 1000).toFixed(1)} s`
      },
    }),
  }
  return [
    ...Object.entries(questions).map(([name, ask]) => ({ name, run: () => withProbe(target, ask) })),
    {
      name: 'overflow error and own compaction',
      run: async () => 'not observed: filling the window would cost too much',
    },
  ]
}
