/** What an agent does when the plugin does not protect it. The plugin copes with either answer to each. */
import { Fault, messageOf } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'
import { makeCode } from './test-material.ts'
import { withTimeout } from '../system/scope.ts'
import { makeScratch } from '../system/scratch.ts'
import type { ProbeTarget } from '../runtime/runner.ts'
import { type Probe, withProbe } from './probe.ts'

export interface Question {
  name: string
  run: () => Promise<string>
  /** About how many model calls it makes, and how many tokens they have beyond those of every call. */
  cost: { calls: number; tokens: number }
}

const LONG_RESULT = 40_000
/** Past both limits that Kiro's predecessor names. */
const LONG_PROMPT = 650_000
/** A larger window would cost too much to fill. */
const LARGEST_WINDOW = 256_000
const REACTION_MS = 2000

const LOOK_UP = 'Test: look up the key "omega" once, and tell me the number in its value.'

export function openQuestions(target: ProbeTarget, window: number, slowMs: number | undefined): Question[] {
  const ask = (name: string, calls: number, tokens: number, use: (probe: Probe) => Promise<string>): Question => ({
    name,
    cost: { calls, tokens },
    run: () => withProbe(target, use),
  })

  /** Sends a prompt. Its promise gives the text of the reply. */
  function prompt({ session, heard }: Probe, text: string): Promise<string> {
    const since = heard.length
    const late = new Fault('TIMEOUT', say`not observed: the model did not reply`)
    return withTimeout(target.timeoutMs, late, session.prompt([{ type: 'text', text }])).then(() =>
      heard
        .slice(since)
        .map((fact) => (fact.type === 'agent.spoke' && fact.output.kind === 'text' ? fact.output.text : ''))
        .join(''),
    )
  }

  /** Has the model make one call. */
  async function park(
    probe: Probe,
    text = LOOK_UP,
  ): Promise<{ answer: (text: string) => void; reply: Promise<string> }> {
    const reply = prompt(probe, text).catch(() => '')
    const called = await probe.first('bridge.called', target.timeoutMs)
    if (!called) throw new Error('not observed: the model did not call the tool')
    const answer = (result: string): void =>
      probe.endpoint.answer(called.call.id, { isError: false, content: [{ type: 'text', text: result }] })
    return { answer, reply }
  }

  async function deliversLongResult(probe: Probe): Promise<string> {
    const { answer, reply } = await park(probe)
    const code = makeCode()
    const padding = 'and so on '.repeat(LONG_RESULT / 20)
    answer(`${padding}${code} ${padding}`)
    return (await reply).includes(code) ? 'yes' : 'no: the model did not see its middle'
  }

  async function deliversLongPrompt(probe: Probe): Promise<string> {
    const codes = [makeCode(), makeCode(), makeCode(), makeCode()]
    // One token for twelve characters, which keeps it cheap.
    const padding = ' information'.repeat(LONG_PROMPT / 12 / codes.length)
    const said = await prompt(
      probe,
      `Test: list every number in this message.${codes.map((code) => `${padding} ${code}`).join('')}`,
    )
    const seen = codes.filter((code) => said.includes(code)).length
    return seen === codes.length
      ? 'yes, so maxPromptBytes may be raised to that'
      : `no: the model saw ${seen} of ${codes.length} numbers spread over it`
  }

  async function offersToolsDirectly(probe: Probe): Promise<string> {
    await park(probe)
    const loaded = probe.heard.some((fact) => fact.type === 'agent.progressed' && fact.doing === 'loadingTools')
    return loaded ? 'no: the first use of each tool costs one more model call' : 'yes'
  }

  async function leavesCompaction(probe: Probe): Promise<string> {
    let [sent, fraction] = [0, 0]
    for (let prompts = 0; prompts < 6 && fraction < 0.81; prompts++) {
      const wanted = sent === 0 ? window / 2 : (sent * (0.85 - fraction)) / fraction
      const characters = Math.min(wanted, target.driver.maxPromptBytes - 100)
      await prompt(probe, `Test: reply only "OK", and ignore the rest.${' a'.repeat(characters / 2)}`)
      if (probe.heard.some(({ type }) => type === 'agent.compacted')) return 'no: have DSH compact at 70%'
      const measures = probe.heard.flatMap((fact) =>
        fact.type === 'agent.measured' ? (fact.measure.fraction ?? []) : [],
      )
      if ((measures.at(-1) ?? 0) <= fraction) break
      fraction = measures.at(-1) ?? 0
      sent += characters
    }
    if (fraction < 0.81) return 'not observed: the window could not be filled'
    const compacted = await probe.first('agent.compacted', REACTION_MS)
    return compacted ? 'no: have DSH compact at 70%' : `yes, at ${Math.round(fraction * 100)}% of the window`
  }

  async function answersWhileBusy(probe: Probe): Promise<string> {
    await park(probe)
    const second = probe.session.prompt([{ type: 'text', text: 'Test: say yes.' }])
    return withTimeout(REACTION_MS, new Fault('TIMEOUT', say`nothing`), second).then(
      (ending) => `no error (${ending})`,
      messageOf,
    )
  }

  async function dropsOnCancel(probe: Probe): Promise<string> {
    await park(probe)
    probe.session.cancel()
    const dropped = await probe.first('bridge.dropped', REACTION_MS)
    return !dropped ? 'left open' : dropped.how === 'closed' ? 'closed' : 'cancelled by notifications/cancelled'
  }

  async function remembersAfterCancel(probe: Probe): Promise<string> {
    const code = makeCode()
    const { reply } = await park(probe, `My number is ${code}. ${LOOK_UP}`)
    probe.session.cancel()
    await reply
    const said = await prompt(probe, 'Use no tool. What is my number?')
    return said.includes(code) ? 'yes' : 'no: a tool that outlasts the deadline can cost the model your last message'
  }

  function loadsSession(): Promise<string> {
    return target.scope.during(async (scope) => {
      const folder = makeScratch(scope, target.dataDir)
      const code = makeCode()
      const save = async (probe: Probe): Promise<object | undefined> => {
        if (!probe.session.transcript) return undefined
        await prompt(probe, `Test: my number is ${code}. Reply only "OK".`)
        return probe.session.transcript.describe()
      }
      const saved = await withProbe(target, save, { folder, saved: undefined })
      if (!saved) return 'not tried: sessions are not kept on this set-up'
      const recall = async (probe: Probe): Promise<string> => {
        const { answer, reply } = await park(probe, `${LOOK_UP} Also tell me my number.`)
        answer('0')
        return (await reply).includes(code)
          ? 'yes, with its history, our profile and our tools'
          : 'no: the model had lost its history'
      }
      return withProbe(target, recall, { folder, saved }).catch((error: unknown) => `no: ${messageOf(error)}`)
    })
  }

  async function givesUpAfter(probe: Probe, ms: number): Promise<string> {
    await park(probe)
    const since = Date.now()
    const dropped = await probe.first('bridge.dropped', ms)
    return `${dropped ? '' : 'more than '}${((Date.now() - since) / 1000).toFixed(1)} s`
  }

  const compaction = 'leaves compaction to DSH'
  const tooLarge = `not tried: it needs a --model with a window of at most ${LARGEST_WINDOW} tokens`
  return [
    ask(`delivers a result of ${LONG_RESULT} characters whole`, 2, LONG_RESULT / 3, deliversLongResult),
    ask(`delivers a prompt of ${LONG_PROMPT} characters whole`, 1, LONG_PROMPT / 12, deliversLongPrompt),
    ask('offers tools with no loading call', 2, 0, offersToolsDirectly),
    window <= LARGEST_WINDOW
      ? ask(compaction, 4, 3 * window, leavesCompaction)
      : { name: compaction, cost: { calls: 0, tokens: 0 }, run: async () => tooLarge },
    ask('answers a prompt while busy with', 1, 0, answersWhileBusy),
    ask('a held call, on cancel, is', 1, 0, dropsOnCancel),
    ask('remembers the message after such a cancel', 2, 0, remembersAfterCancel),
    { name: 'loads a session in a new process', cost: { calls: 3, tokens: 0 }, run: loadsSession },
    ...(slowMs ? [ask('gives up on a held call after', 2, 0, (probe) => givesUpAfter(probe, slowMs))] : []),
  ]
}
