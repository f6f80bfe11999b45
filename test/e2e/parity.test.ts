/** One long task in real DSH, run through DSH's own OpenAI-compatible provider and through ours, against one server. */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import type { Asked, Reply } from '../support/model-server.ts'
import { until } from '../support/world.ts'
import { bash, inRealDsh } from './support.ts'

const WINDOW = 60_000

/** What the model reads. A field that only one side sends as empty, or as its default, is left out. */
function contentOf({ body }: Asked) {
  const tools = (body.tools ?? []).map(({ function: { name, description, parameters } }) => ({
    name,
    description,
    parameters,
  }))
  const json = JSON.stringify({ tools, messages: body.messages }, (_, value) =>
    value?.role ? Object.fromEntries(Object.entries(value).sort()) : value,
  )
  // DSH's own port and session ids are in its prompt and results, and differ from run to run.
  return json.replaceAll(/127\.0\.0\.1:\d+/g, 'HOST').replaceAll(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'ID')
}

/** Counts a token for four characters, and has cached whatever begins an earlier request. */
function prefixCache() {
  const seen: string[] = []
  return (asked: Asked) => {
    const content = contentOf(asked)
    const shared = (other) => {
      let at = 0
      while (at < content.length && content[at] === other[at]) at++
      return at
    }
    const cached_tokens = Math.floor(Math.max(0, ...seen.map(shared)) / 4)
    seen.push(content)
    return {
      prompt_tokens: Math.ceil(content.length / 4),
      completion_tokens: 20 + seen.length,
      prompt_tokens_details: { cached_tokens },
    }
  }
}

async function runTask({ dsh, web, model, project, config }, provider) {
  for (const name of readdirSync(project)) rmSync(join(project, name), { recursive: true })
  mkdirSync(join(project, 'src'))
  writeFileSync(join(project, 'src/AGENTS.md'), 'Mind the tabs.')
  for (const name of ['a', 'b']) writeFileSync(join(project, `src/${name}.txt`), `The file ${name}. 文件`)
  const own = { api: 'openai-completions', baseURL: `${model.url}/v1`, apiKeyEnv: 'OWN_KEY' }
  const models = [{ id: 'local/one', contextWindow: WINDOW, maxTokens: 8000 }]
  dsh.configure({ provider, model: 'local/one' }, config, { 'llm-pi-ai': { providers: { own: { ...own, models } } } })

  const count = prefixCache()
  const requests: Asked[] = []
  const script: Reply[] = []
  const answer = (asked: Asked, reply: Reply) => {
    requests.push(asked)
    return { callId: `call_${requests.length}_#`, usage: reply.error ? undefined : count(asked), ...reply }
  }
  const titles: Asked[] = []
  model.aside = (asked) => (titles.push(asked), { text: 'A title' })
  model.otherwise = (asked) => answer(asked, script.shift() ?? { text: 'Done.' })

  let server = await web()
  let chat = await server.open()
  const turn = async (words, ...replies: Reply[]) => {
    script.push(...replies)
    expect([words, await chat.turn(words), script]).toEqual([words, { kind: 'completed' }, []])
  }
  const read = (name): [string, object] => ['read', { file_path: `src/${name}.txt` }]
  const waitFor = (file) => bash(`touch ${file}.started; until [ -e ${file} ]; do sleep 0.05; done; echo ${file}`)
  const started = (file) => until(() => existsSync(join(project, `${file}.started`)))

  await turn('Read both', {
    reasoning: 'Two files.',
    text: 'Reading.',
    calls: [read('a'), read('b')],
    textAfterCalls: '\n',
  })
  await turn('Slip up', { calls: [['reed', {}], read('missing')] })
  await turn('Be throttled', { calls: [read('a')] }, { error: [429, 'Slow down'] })

  script.push({ calls: [waitFor('steer')] })
  await chat.during(async () => {
    await chat.send('Be steered').then(() => started('steer'))
    await chat.send('Also mind the gap', 'steer')
    writeFileSync(join(project, 'steer'), '')
  })
  script.push({ calls: [waitFor('never')] })
  await chat.during(() =>
    chat
      .send('Be stopped in a tool')
      .then(() => started('never'))
      .then(chat.cancel),
  )
  script.push({ reasoning: 'Slowly.', text: 'Half a reply', hang: true })
  await chat.during(async () => {
    await chat.send('Be stopped in a reply')
    await until(async () => JSON.stringify(await chat.events()).includes('Half a reply'))
    await chat.cancel()
  })

  const task = { description: 'Look', prompt: 'Read a.', run_in_background: false }
  await turn('Delegate', { calls: [['subagent', task]] }, { calls: [read('a')] }, { text: 'It is a.' })
  await chat.command('/plan')
  await turn('Plan it', { calls: [read('b')] })
  await chat.command('/plan off')

  const parent = chat
  chat = server.attach((await server.call('session.fork', { sessionId: parent.sessionId })).sessionId)
  await turn('In the fork', { reasoning: 'A fork.', calls: [read('b')] })
  const forkEvents = await chat.events()
  chat = parent

  const long = (letter) => ({ calls: [bash(`yes ${letter.repeat(99)} | head -n 450`)] })
  await turn('Fill the window', long('w'), long('x'), long('y'), long('z'))
  script.push({ text: 'The summary so far.' })
  expect((await chat.command('/compact')).kind).toBe('success')
  await turn('After the compaction', { reasoning: 'Again.', calls: [read('a')] })

  await server.stop()
  server = await web()
  chat = server.attach(chat.sessionId)
  await turn('After the restart', { calls: [read('b')] })
  const events = await chat.events()
  await server.stop()
  return { requests, titles, events, forkEvents }
}

it(
  'makes the same requests as DSH’s own provider, and reports the server’s token counts',
  { timeout: 300_000 },
  async () => {
    const models = { one: { limit: { context: WINDOW, output: 8000 } } }
    const world = await inRealDsh('OpenCode', 'web')
    Object.assign(world.opencode.providers.local, { models })
    world.dsh.env.OWN_KEY = 'none'
    const theirs = await runTask(world, 'own')
    const ours = await runTask(world, 'opencode-cli')

    const lastWords = ({ requests }) => requests.map(({ news }) => news.slice(0, 20))
    expect(lastWords(ours)).toEqual(lastWords(theirs))
    for (const [at, asked] of ours.requests.entries()) {
      expect(JSON.parse(contentOf(asked)), `request ${at}`).toEqual(JSON.parse(contentOf(theirs.requests[at])))
    }
    expect(ours.titles.map(contentOf)).toEqual(theirs.titles.map(contentOf))

    // The task did hold what it was meant to.
    const texts = ours.requests.map(({ text }) => text)
    expect(new Set(ours.requests.map(({ system }) => system.replaceAll(/:\d+/g, ''))).size).toBeGreaterThanOrEqual(2)
    for (const part of ['Mind the tabs', 'mind the gap', 'Half a reply', 'It is a.', 'pruned', 'The summary so far.']) {
      expect(
        texts.some((text) => text.includes(part)),
        part,
      ).toBe(true)
    }

    const served = ({ requests }) => requests.flatMap(({ usage }) => usage ?? [])
    const uncached = (run) =>
      served(run).reduce((sum, each) => sum + each.prompt_tokens - each.prompt_tokens_details.cached_tokens, 0)
    console.log(
      `${ours.requests.length} requests; uncached input ${uncached(ours)} tokens, against ${uncached(theirs)}.`,
    )
    expect(Math.abs(uncached(ours) / uncached(theirs) - 1)).toBeLessThan(0.02)

    // The output count is unique to a request, so it finds the server's figures for each step that DSH has stored.
    const stored = (events) => events.flatMap(({ type, data }) => (type === 'assistant/message' && data.usage) || [])
    for (const events of ['events', 'forkEvents']) {
      expect(stored(ours[events]).length).toBe(
        stored(theirs[events]).filter(({ outputTokens }) => outputTokens > 0).length,
      )
      expect(stored(ours[events]).length).toBeGreaterThanOrEqual(15)
      for (const { inputTokens, cacheReadTokens = 0, outputTokens } of stored(ours[events])) {
        expect(served(ours)).toContainEqual({
          prompt_tokens: inputTokens + cacheReadTokens,
          completion_tokens: outputTokens,
          prompt_tokens_details: { cached_tokens: cacheReadTokens },
        })
      }
    }
  },
)
