import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { ENGINES } from '../support/stage.ts'
import { occurrences } from '../support/world.ts'
import { bash, inRealDsh } from './support.ts'

const textIn = (value) =>
  typeof value === 'object' && value
    ? value.type === 'text'
      ? value.text
      : Object.values(value).map(textIn).join('')
    : ''

it.each(ENGINES)(
  'makes one model call for each request of a 50-step task on %s, and sends nothing twice but in one replay',
  async (name) => {
    const { web, model, project, kiro } = await inRealDsh(name, 'web')
    const chat = await (await web()).open()
    for (let n = 0; n < 50; n++) {
      mkdirSync(join(project, `d${n}`))
      writeFileSync(join(project, `d${n}/file`), `content-${n};\n${'A line of the file.\n'.repeat(25)}`)
      // DSH reminds the model of a folder's instructions when it first reads there.
      if (n % 10 === 2) writeFileSync(join(project, `d${n}/AGENTS.md`), `reminder-${n};`)
    }
    model.aside = { text: 'The summary.' }
    model.otherwise = async () => {
      const n = model.asked.length - 1
      if (n % 10 === 5) await chat.send(`steering-${n};`, 'steer')
      return n % 10 === 9 ? { text: 'Done.' } : { calls: [['read', { file_path: `d${n}/file` }]] }
    }
    for (let turn = 0; turn < 5; turn++) {
      if (turn === 3) await chat.command('/compact')
      await chat.turn(`question-${turn};`)
    }
    // The steps are counted in DSH's own log. It also asked for one title and one summary.
    const [steps, calls] = [await chat.events('step/start'), kiro.journal('model call')]
    expect([steps.length, model.askedAside.length, calls.length]).toEqual([50, 2, 52])
    expect(kiro.journal('session').filter(({ server }) => server)).toHaveLength(2)

    // The last request of each agent session holds all that was sent to it.
    const [before, replay, after] = [model.asked[29], model.asked[30], model.asked[49]]
    const marks = [before, after].flatMap(({ text }) =>
      text.match(/(content|steering|reminder|question)-\d+;/g).map((mark) => occurrences(text, mark)),
    )
    expect(new Set(marks)).toEqual(new Set([1]))
    for (const kind of ['steering', 'reminder']) expect(occurrences(before.text, `${kind}-`)).toBeGreaterThanOrEqual(3)

    const sent = [before, after]
      .flatMap(({ body }) => body.messages.filter(({ role }) => role === 'user' || role === 'tool'))
      .map(textIn)
      .join('').length
    const history = textIn([await chat.events('user/message'), await chat.events('tool/result')]).length
    console.log(
      `Sent ${sent} characters, for a history of ${history} and a replay of ${replay.text.length}: ${(sent / history).toFixed(2)}× the history alone.`,
    )
    expect(sent).toBeLessThanOrEqual(1.2 * history + replay.text.length)
  },
)

it('shows in /agents all that Kiro charged for a chat with a subagent and a change of mode in mid-turn', async () => {
  const { web, model, kiro } = await inRealDsh('Kiro V3', 'web')
  const chat = await (await web()).open()
  const task = { description: 'Look', prompt: 'Say hello.', run_in_background: false }
  model.will({ calls: [['subagent', task]] }, { text: 'Hello.' }, async () => {
    await chat.command('/plan')
    return { calls: [bash('true')] }
  })
  expect((await chat.turn('Delegate')).kind).toBe('completed')
  const all = kiro
    .journal('model call')
    .reduce((sum, { credits }) => sum + credits, 0)
    .toLocaleString('en')
  const { text } = await chat.command('/agents')
  expect(text).toMatch(new RegExp(`, ${all} credits in this chat \\([\\d.]+ credits by its subagents\\)[^]*history: 1`))
  expect(text).toContain(`All chats: ${all} credits today, ${all} credits this month.\nPlan: KIRO PRO`)
})
