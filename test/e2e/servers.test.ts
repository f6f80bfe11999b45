/** One table of server behaviours, in real DSH, through DSH's own provider and through real OpenCode. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { openAiServer } from '../support/local-servers.ts'
import { startModel } from '../support/model-server.ts'
import { ROOT } from '../support/paths.ts'
import { BEHAVIOURS, type Behaviour } from '../support/server-behaviours.ts'
import { setUpRealDsh } from './support.ts'

const WINDOW = 131_072
const SHORT_TIMEOUT_MS = 3000

async function serve({
  model: id = 'm',
  server = () => openAiServer([{ id, context_length: WINDOW }]),
  replies,
}: Behaviour) {
  const [model, front] = [await startModel(), server()]
  const [script, steps, summaries] = [[...replies], [], []]
  function answer(asked) {
    if (/compaction engine/i.test(asked.news)) return (summaries.push(asked), { text: 'A summary.' })
    if (asked.tools.length === 0) return { text: 'A title' }
    steps.push(asked)
    const line = script.shift() ?? { text: 'Done.' }
    return typeof line === 'function' ? line(asked) : line
  }
  Object.assign(model, { front: front.front, otherwise: answer, aside: answer })
  return { id, url: `${model.url}/v1`, front, steps, summaries, close: model.close }
}

async function play(web, selection, { front, steps, summaries }, { says = ['Go'] }: Behaviour) {
  const chat = await web.open()
  await chat.select(selection)
  let reason
  for (const words of says) if ((reason = await chat.turn(words)).kind !== 'completed') break
  const blocks = (await chat.events('assistant/message')).flatMap(({ data }) => data.message.content)
  const textOf = (type) => blocks.map((block) => (block.type === type ? block.text : '')).join('')
  const retries = (await chat.events('llm/retry')).map(({ data }) => data)
  const sent = steps.at(-1)?.body.messages ?? []
  return {
    end: reason.error?.code ?? reason.kind,
    message: reason.error?.message,
    text: textOf('text'),
    reasoning: textOf('reasoning'),
    retries: retries.map(({ failure }) => failure.code),
    delays: retries.map(({ delayMs }) => delayMs),
    requests: steps.length,
    summaries: summaries.length,
    truncations: front.truncations,
    results: steps.at(-1)?.results.map((result) => result.trim()),
    distinctIds: new Set(sent.flatMap(({ tool_call_id }) => tool_call_id ?? [])).size,
  }
}

describe.each([false, true])('a server (with short timeouts: %s)', (isTimed) => {
  const rows = BEHAVIOURS.filter((row) => Boolean(row.isTimed) === isTimed)
  let [stage, web, ours, theirs] = [undefined, undefined, [], []]

  beforeAll(async () => {
    ;[ours, theirs] = [await Promise.all(rows.map(serve)), await Promise.all(rows.map(serve))]
    stage = await setUpRealDsh('OpenCode', 'web')
    const providers = Object.fromEntries(ours.map(({ url }, at) => [`s${at}`, url]))
    const own = theirs.map(({ id, url }, at) => [
      `own${at}`,
      {
        api: 'openai-completions',
        baseURL: url,
        apiKeyEnv: 'OWN_KEY',
        models: [{ id, contextWindow: rows[at].window ?? WINDOW }],
        ...(isTimed && { streamIdleTimeoutMs: SHORT_TIMEOUT_MS }),
      },
    ])
    const opencode = { ...stage.opencode, providers, ...(isTimed && { requestTimeoutMs: SHORT_TIMEOUT_MS }) }
    stage.dsh.env.OWN_KEY = 'none'
    stage.dsh.configure(
      { provider: 'opencode-cli', model: `s0/${ours[0].id}` },
      { ...stage.config, kiro: false, opencode },
      { 'llm-pi-ai': { providers: Object.fromEntries(own) } },
    )
    web = await stage.web()
  })
  afterAll(async () => {
    await stage.close()
    await Promise.all([...ours, ...theirs].map(({ close }) => close()))
  })

  it.concurrent.for(rows)('$name', async (row, { expect: check }) => {
    const at = rows.indexOf(row)
    const right = { end: 'completed', retries: [], summaries: 0, ...row.right }
    const [outcome, ownOutcome] = await Promise.all([
      play(web, { provider: 'opencode-cli', model: `s${at}/${ours[at].id}` }, ours[at], row),
      play(web, { provider: `own${at}`, model: theirs[at].id }, theirs[at], row),
    ])
    check(outcome).toMatchObject(right)
    const ofOwn = check(ownOutcome, 'DSH’s own provider')
    ;(row.own ? ofOwn : ofOwn.not).toMatchObject(right)
  })
})

it('has, in the docs, exactly the behaviours that only our provider gets right', () => {
  const [, section] = readFileSync(join(ROOT, 'docs/opencode.md'), 'utf8').split(/## Compared with DSH's own provider/)
  const documented = [...section.split('\n#')[0].matchAll(/^- (.*)\.$/gm)].map(([, name]) => name.replaceAll('`', ''))
  expect(documented).toEqual(BEHAVIOURS.filter(({ own }) => !own).map(({ name }) => name.replaceAll('’', "'")))
})
