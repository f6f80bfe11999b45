/** A short real conversation through the machines. It spends the user's credits. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply } from '../conversation/message.ts'
import { TEST_IMAGE, makeCode } from './test-material.ts'
import type { Provider } from '../runtime/provider.ts'
import { Chat } from './chat.ts'
import { type Finding, examine } from './report.ts'

export interface LivePlan {
  provider: Provider
  /** The one to talk to, and the one to switch to. */
  models: [string, string | undefined]
  /** How long to hold a tool, if at all. */
  slowMs: number | undefined
}

export async function converse({ provider, models: [first, second], slowMs }: LivePlan): Promise<Finding[]> {
  const subject = provider.definition.section
  const projectNumber = makeCode()
  const chat = new Chat(
    provider,
    first,
    `This is a connection test. Keep replies to one line. The project number is ${projectNumber}.`,
  )
  const findings: Finding[] = []
  const note = (name: string, detail: string): number => findings.push({ subject, name, status: 'noted', detail })
  const codes = { alpha: makeCode(), beta: makeCode(), gamma: makeCode() }

  async function callLookup(key: string): Promise<Reply> {
    const said = await chat.say(`Look up the key "${key}" and tell me its value.`).step()
    if (said.calls.length === 0) throw new Error('The model did not call the tool. Try another with --model.')
    return said
  }

  const scenes: Record<string, () => Promise<string>> = {
    async text() {
      const { text } = await chat.say('What is the project number?').finish()
      note('follows the system prompt', text.includes(projectNumber) ? 'yes' : 'no')
      return `${first} replied`
    },
    async 'parallel tools'() {
      chat.say('Look up the keys "alpha", "beta" and "gamma", all at once, and tell me their values.')
      const { text, rounds } = await chat.finish(
        (input) => Object.entries(codes).find(([key]) => input.includes(key))?.[1] ?? 'none',
      )
      note('runs calls concurrently', rounds.some((size) => size > 1) ? 'yes' : 'no, or the model made them one by one')
      return expect(text, Object.values(codes), 'three results')
    },
    async steering() {
      const code = makeCode()
      chat.answer(await callLookup('delta'), () => 'blue').say(`Also end your reply with the number ${code}.`)
      return expect((await chat.finish()).text, [code], 'the message sent beside a result')
    },
    async stop() {
      const said = await callLookup('epsilon')
      chat.stop.abort()
      chat.stop = new AbortController()
      const code = makeCode()
      chat.answer(said, () => 'The user stopped this call.').say(`Never mind. Reply with the number ${code}.`)
      return expect((await chat.finish()).text, [code], 'the message after a Stop')
    },
    async 'model switch'() {
      if (!second) return 'not tried: there is only one model'
      chat.model = second
      return expect(
        (await chat.say('What was the value of "alpha"? Use no tool.').finish()).text,
        [codes.alpha],
        `the history, on ${second}`,
      )
    },
    // After the switch, so that a rejected image fails this check alone.
    async image() {
      if (!(await provider.model(chat.model)).seesImages) return 'not tried: this model reads only text'
      const image = {
        id: 'square',
        mediaType: 'image/png',
        bytes: TEST_IMAGE.length,
        width: 64,
        height: 64,
        attachment: {},
      }
      const { text } = await chat.say('What colour is this image?', { type: 'image', image }).finish()
      return expect(text.toLowerCase(), ['red'], 'the image')
    },
    ...(slowMs && {
      async 'slow tool'() {
        const said = await callLookup('zeta')
        await sleep(slowMs)
        const code = makeCode()
        return expect(
          (await chat.answer(said, () => code).finish()).text,
          [code],
          `a result that took ${Math.round(slowMs / 1000)} s`,
        )
      },
    }),
  }
  for (const [name, scene] of Object.entries(scenes)) {
    const finding = await examine(subject, `live ${name}`, scene)
    findings.push(finding)
    // If not even text works, the rest would only spend credits.
    if (finding.status === 'failed' && name === 'text') break
  }
  return findings
}

function expect(text: string, wanted: string[], what: string): string {
  if (wanted.every((each) => text.includes(each))) return `the model got ${what}`
  throw new Error(
    `The reply does not show that the model got ${what}. Try another with --model; if that fails too, report it with the wire trace.`,
  )
}
