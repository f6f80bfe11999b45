import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { describe, expect, it } from 'vitest'
import { TEST_IMAGE } from '../../src/doctor/test-material.ts'
import { EVERY_TARGET } from '../support/stage.ts'
import { occurrences, until } from '../support/world.ts'
import { launch } from '../support/dsh.ts'
import { ROOT } from '../support/paths.ts'
import { bash, inRealDsh } from './support.ts'

const completed = { kind: 'completed' }

describe.each(EVERY_TARGET)('real DSH, on the web, on %s', (name) => {
  it('holds a session through a second turn, steering, Stop, an image, a model switch, a compaction and a restart', async () => {
    const { web, model, project, provider, other } = await inRealDsh(name, 'web')
    const isAgent = name !== 'OpenCode'
    const server = await web()
    const chat = await server.open()
    const waitFor = (file) =>
      bash(`touch ${file}.started; until [ -e ${file} ]; do sleep 0.05; done; echo ${file}-output`)
    const started = (file) => until(() => existsSync(join(project, `${file}.started`)))

    model.will({ text: `First answer. ${'Filler. '.repeat(500)}` })
    expect(await chat.turn('First question')).toEqual(completed)
    expect(await chat.turn('Second question')).toEqual(completed)
    if (isAgent) expect(model.last.prompts).toBe(2)
    expect(model.last.news).not.toContain('First')

    model.will({ calls: [waitFor('steer')] })
    await chat.during(async () => {
      await chat.send('Run it')
      await started('steer')
      await chat.send('Also mind the gap', 'steer')
      writeFileSync(join(project, 'steer'), '')
    })
    expect(model.last.news).toMatch(/steer-output[^]*Also mind the gap/)
    if (isAgent) expect(model.last.prompts).toBe(3)

    model.will({ calls: [waitFor('never')] })
    const stopped = await chat.during(() =>
      chat
        .send('Run another')
        .then(() => started('never'))
        .then(chat.cancel),
    )
    expect(stopped.kind).toBe('aborted')
    expect(
      await chat.turn('Look', { type: 'image', mediaType: 'image/png', data: TEST_IMAGE.toString('base64') }),
    ).toEqual(completed)
    expect(model.last.images).toBe(1)
    expect((await chat.command('/agents')).text).toMatch(
      /Context: [\d,]+ of 1,000,000 tokens.*(history: none|Cache hits)/s,
    )

    await chat.select({ provider, model: other, reasoningEffort: 'high' })
    expect(await chat.turn('After the switch')).toEqual(completed)
    expect(model.last).toMatchObject({ model: other.split('/').at(-1), effort: 'high', ...(isAgent && { prompts: 1 }) })
    for (const said of ['First question', 'First answer', 'Also mind the gap']) {
      expect(occurrences(model.last.text, said)).toBe(1)
    }

    model.aside = { text: 'The summary so far.' }
    // A gateway's compaction keeps the tools, and with them the provider's cache.
    if (!isAgent) model.will(model.aside)
    expect((await chat.command('/compact')).kind).toBe('success')
    expect((isAgent ? model.askedAside : model.asked).at(-1).text).toContain('First answer')
    expect(await chat.turn('After the compaction')).toEqual(completed)
    expect(model.last.text).toContain('The summary so far.')
    expect(model.last.text).not.toContain('First answer')
    expect((await chat.command('/agents')).text).toContain(isAgent ? 'Last replay: the history' : 'Cache hits')

    await server.stop()
    expect(await (await web()).attach(chat.sessionId).turn('After the restart')).toEqual(completed)
    expect(model.last.text).toMatch(/The summary so far[^]*After the compaction[^]*After the restart/)
  })
})

describe('real DSH, on the web', () => {
  it('runs a tool once when it outlasts the agent’s deadline', async () => {
    const { web, model, project, root } = await inRealDsh('Kiro V2', 'web', {}, { deadlineMs: 300 })
    const slow = bash(
      `echo ran >> log; until grep -q '"cancel"' '${root}/kiro bin/journal.jsonl'; do sleep 0.05; done; echo slow-output`,
    )
    model.otherwise = ({ text }) => (text.includes('slow-output\n') ? { text: 'Got it.' } : { calls: [slow] })
    expect(await (await (await web()).open()).turn('Go')).toEqual(completed)
    expect(readFileSync(join(project, 'log'), 'utf8')).toBe('ran\n')
  })

  it('loads a chat on Kiro V3 after a restart, and replays a fork of it', async () => {
    const { web, model, kiro } = await inRealDsh('Kiro V3', 'web')
    const server = await web()
    const chat = await server.open()
    model.will({ calls: [bash('echo the-result')] })
    await chat.turn('Run it')
    const fork = await server.call('session.fork', { sessionId: chat.sessionId })
    await server.stop()

    // The system prompt names the port.
    const restarted = await web(new URL(server.url).port)
    expect(await restarted.attach(chat.sessionId).turn('And now?')).toEqual(completed)
    expect([model.last.results, model.last.prompts]).toEqual([[expect.stringContaining('the-result')], 2])
    expect(await restarted.attach(fork.sessionId).turn('And here?')).toEqual(completed)
    expect([model.last.results, model.last.text]).toEqual([[], expect.stringContaining('the-result')])
    expect(kiro.journal('load')).toHaveLength(1)
  })

  it('starts an agent for a new chat before its first message', async () => {
    const { web, kiro, model } = await inRealDsh('Kiro V3', 'web')
    const server = await web()
    await (await server.open()).turn('Teach the launch key')
    await until(() => model.askedAside.length === 1)
    const withTools = () => kiro.journal('session').filter((session) => session.server)

    const chat = await server.open()
    await until(() => withTools().length === 2)
    expect(model.asked).toHaveLength(1)
    expect(await chat.turn('Hello')).toEqual(completed)
    expect(withTools()).toHaveLength(2)
  })

  it.each(EVERY_TARGET)('reaps at the next start what outlived a killed DSH, on %s', async (name) => {
    const { web, processes, scratch, model } = await inRealDsh(name, 'web', {}, { launcher: true, stubborn: true })
    const server = await web()
    await (await server.open()).turn('Hello')
    await until(() => model.askedAside.length === 1)
    // OpenCode would end with its stdin, so it is frozen first.
    if (name === 'OpenCode') for (const { pid } of processes()) process.kill(pid, 'SIGSTOP')
    await server.stop('SIGKILL')
    expect(processes().length).toBeGreaterThanOrEqual(name === 'OpenCode' ? 1 : 2)

    await web()
    await until(() => processes().length + scratch().length === 0)
  })
})

it('frees the agent of a chat that is archived', async () => {
  const { web, processes } = await inRealDsh('Kiro V3', 'web')
  const server = await web()
  const chat = await server.open()
  await chat.turn('Hi')
  expect(processes()).not.toEqual([])
  await server.call('workspace.archiveSession', { sessionId: chat.sessionId })
  await until(() => processes().length === 0)
})

it('pre-warms the model that a chat last used after a restart, and saves a trace that replays', async () => {
  const { web, model, kiro, other, project } = await inRealDsh('Kiro V3', 'web')
  let server = await web()
  const { sessionId, select, turn } = await server.open()
  await select({ provider: 'kiro', model: other })
  await turn('one')
  await (await server.open()).select({ provider: 'kiro', model: 'auto' })
  await server.stop()
  const before = kiro.runs('acp').length

  server = await web(new URL(server.url).port)
  const chat = server.attach(sessionId)
  await chat.command('/agents trace')
  await until(() => kiro.journal('load').length > 0)
  model.will({ text: 'Looking.', calls: [bash('true'), bash('true')] })
  await chat.turn('two')
  expect([kiro.runs('acp').length - before, model.last.model]).toEqual([1, other])

  const [, file] = /Saved (.*)/.exec((await chat.command('/agents trace')).text)
  const replayed = await launch('npm', ['run', '--silent', '--prefix', ROOT, 'replay', '--', relative(project, file)], {
    cwd: project,
  }).done
  expect(replayed).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /dsh 0\.1\.0-rc\.8.*engine v3[^]*as recorded[^]*'engineV3 prewarm send speak call call wait:2ms results speak end', \{ ended: 'stop', ran: 2 \}/,
    ),
  })
})
