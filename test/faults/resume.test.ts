import { spawnSync } from 'node:child_process'
import { globSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { text, tool } from '../support/chat.ts'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import { type TargetName, kill } from '../support/stage.ts'
import { type WorldOptions, enter, occurrences, until, untilState } from '../support/world.ts'

/** A chat that has had one turn with a tool round. */
async function afterATurn(options: WorldOptions = {}, name: TargetName = 'Kiro V3') {
  const world = await enter(name, options)
  const { model, dataDir } = world
  model.will({ text: 'Let me see. ', calls: [['bash', { n: 1 }]] }, { text: ['It ', 'works.\n'] })
  const session = world.chat().say('first question')
  await session.turn(() => 'the result')
  const find = (pattern) => globSync(`transcripts/${pattern}`, { cwd: dataDir }).map((file) => join(dataDir, file))
  let { host } = world

  /** The messages come back as new objects. */
  function moveTo(booted) {
    Object.assign(session, { adapter: booted.adapter, messages: structuredClone(session.messages) })
    return (host = booted.host)
  }

  /** Asks again, and says whether the model saw its call as a call. Either way it must see everything once. */
  async function next() {
    expect(await session.say('next question').step()).toMatchObject({ kind: 'stop', text: 'Done.' })
    const parts = ['question', 'the result', 'works.'].map((part) => occurrences(model.last.text, part))
    expect(parts).toEqual([occurrences(JSON.stringify(session.messages), 'question'), 1, 1])
    return model.last.results.length > 0 ? 'loaded' : 'replayed'
  }
  const restart = async (config = {}) => host.unload().then(() => moveTo(world.boot(config)))
  const status = async () => (await host.command('', session.options.sessionId)).text
  return { ...world, session, find, moveTo, next, restart, status }
}

const edit = (file, change) => writeFileSync(file, change(readFileSync(file, 'utf8')))
const TRANSCRIPT = '*/*/home/sessions/*/*/*.jsonl'

describe('a chat on Kiro V3 is loaded', () => {
  it.each<Switches>([{}, { load: 'unmarked' }])(
    'after each restart of DSH, and is not charged again: %o',
    async (switches) => {
      const { restart, next, status, model, kiro } = await afterATurn({ switches })
      for (let restarts = 0; restarts < 2; restarts++) {
        await restart()
        expect(await next()).toBe('loaded')
        const credits = kiro.journal('model call').at(-1).credits.toFixed(3)
        expect(Number(/([\d.]+) credits last turn[^]*Last load: no agent was running/.exec(await status())[1])).toBe(
          Number(credits),
        )
      }
      expect(new Set(model.asked.map(({ system }) => system)).size).toBe(1)
    },
  )

  it('after idling and after its process has died, and its tools still work', async () => {
    const { next, agents, scratch, status, session, model } = await afterATurn({ config: { idleTimeoutMs: 1500 } })
    await until(() => scratch().length === 0)
    expect([await next(), await status()]).toEqual([
      'loaded',
      expect.stringContaining('Last load: the agent had been idle'),
    ])
    for (const { pid } of agents()) kill(pid)
    await until(() => scratch().length === 0)
    model.will({ calls: [['bash', { n: 2 }]] })
    await session.say('Again').turn(() => 'another')
    expect([model.last.results, session.ran.length]).toEqual([['the result', 'another'], 2])
  })

  it('when the DSH that held it was killed', async () => {
    const { restart, next, find } = await afterATurn()
    const [owner] = find('*/*/owners/*')
    await restart()
    mkdirSync(owner.replace(`/${process.pid}-`, `/${spawnSync('true').pid}-`))
    expect(await next()).toBe('loaded')
  })

  it('when it is opened, before the user types', async () => {
    const { restart, next, session, kiro, modelId } = await afterATurn()
    const host = await restart()
    host.emit('agent/created', {
      agent: { session: { id: session.options.sessionId }, options: { provider: 'kiro', model: modelId } },
    })
    await until(() => kiro.journal('load').length === 1)
    expect([await next(), kiro.journal('session').length]).toEqual(['loaded', 2])
  })
})

describe('a chat is replayed', () => {
  type Scene = Awaited<ReturnType<typeof afterATurn>>
  const inTranscript =
    (change) =>
    ({ find }: Scene) =>
      edit(find(TRANSCRIPT)[0], change)
  const withSwitches =
    (switches: Switches) =>
    ({ kiro }: Scene) =>
      kiro.set(switches)

  it.each<[string, (scene: Scene) => unknown]>([
    ['the transcripts are gone', ({ dataDir }) => rmSync(join(dataDir, 'transcripts'), { recursive: true })],
    ['Kiro makes an empty session', ({ find }) => rmSync(find(TRANSCRIPT)[0])],
    [
      'Kiro knows no such session',
      (scene) => [withSwitches({ load: 'strict' })(scene), rmSync(scene.find(TRANSCRIPT)[0])],
    ],
    ['the transcript is cut short', inTranscript((lines) => lines.slice(0, lines.indexOf('It works')))],
    ['it has lost a result', inTranscript((lines) => lines.replace('{"role":"tool"', 'damage'))],
    ['it has another question', inTranscript((lines) => lines.replace('first question', 'other question'))],
    ['it has a further turn', inTranscript((lines) => lines + lines)],
    ['the checkpoint is damaged', ({ find }) => edit(find('*/checkpoint.json')[0], (json) => json.slice(0, 40))],
    ['the load loses our profile', withSwitches({ load: 'loses profile' })],
    ['the load hangs', withSwitches({ load: 'hangs' })],
    ['Kiro cannot load', withSwitches({ load: 'unsupported' })],
    [
      'a message was edited',
      ({ session }) => (session.messages[0] = { ...session.messages[0], content: [text('new question')] }),
    ],
    ['it is a fork', ({ session }) => (session.options.sessionId = 'fork')],
    ['its tools have changed', ({ session }) => session.options.tools.push(tool('more'))],
    ['it has no replayState', ({ session }) => delete session.messages.at(-1).source.replayState],
  ])('when %s, even after a crash', async (_, spoil) => {
    const scene = await afterATurn()
    await scene.restart({ kiro: { requestTimeoutMs: 3000 } })
    edit(scene.find('*/checkpoint.json')[0], (json) => json.replace('filesHash', 'unused'))
    spoil(scene)
    expect(await scene.next()).toBe('replayed')
    expect(scene.kiro.journal('prompt')).toHaveLength(2)
  })

  it('when a byte of the transcript has changed since Kiro stopped, with no try at a load', async () => {
    const scene = await afterATurn()
    await scene.restart()
    inTranscript((lines) => lines.replace('the result', 'the rezult'))(scene)
    expect([await scene.next(), scene.kiro.journal('load')]).toEqual(['replayed', []])
  })

  it('while another DSH holds its session, which is left alone', async () => {
    const { boot, moveTo, next, session, host, adapter, kiro, model } = await afterATurn()
    const before = [...session.messages]
    moveTo(boot())
    expect([await next(), kiro.journal('load')]).toEqual(['replayed', []])
    moveTo({ host, adapter })
    session.messages = before
    expect([await next(), model.last.prompts]).toEqual(['loaded', 2])
  })

  it('after a turn that failed, whose message the transcript has', async () => {
    const { restart, next, session, model, kiro } = await afterATurn()
    model.will({ error: 'server' })
    await session.say('failed question').step()
    await restart()
    expect([await next(), kiro.journal('load')]).toEqual(['replayed', []])
  })

  it.each<[string, WorldOptions, TargetName]>([
    ['on V2', {}, 'Kiro V2'],
    ['with keepTranscripts off', { config: { keepTranscripts: false } }, 'Kiro V3'],
    ['in the user’s own Kiro folder', { switches: { loginNeedsOwnHome: true } }, 'Kiro V3'],
  ])('and nothing is kept, %s', async (_, options, name) => {
    const { restart, next, find, session } = await afterATurn(options, name)
    await restart()
    expect([find('*'), session.messages.at(-1).source.replayState, await next()]).toEqual([[], undefined, 'replayed'])
  })
})

describe('what is kept', () => {
  it('is the session alone, private to the user, and DSH’s log has no secret', async () => {
    const { host, find, session, dataDir } = await afterATurn()
    await host.unload()
    expect(
      find('**')
        .filter((path) => statSync(path).isFile())
        .sort(),
    ).toEqual([...find(TRANSCRIPT), ...find('*/checkpoint.json')].sort())
    expect(statSync(join(dataDir, 'transcripts')).mode & 0o777).toBe(0o700)
    expect(session.messages.at(-1).source.replayState).toEqual({
      response: { version: 1, checkpoint: expect.stringMatching(/^[\da-f]{16}$/) },
    })
  })

  it('is one transcript for a chat, and none for a title or a failed turn', async () => {
    const { host, find, session, chat, model } = await afterATurn()
    session.options.system = 'Plan mode.'
    await session.say('More').step()
    await chat({ purpose: 'session-title' }).say('Name it').step()
    model.will({ error: 'server' })
    const failed = chat().say('Go')
    await failed.step()
    await untilState(host, failed, /idle/)
    await host.unload()
    expect([find('*').length, find(TRANSCRIPT).length]).toEqual([1, 1])
  })

  it('goes when it is 7 days old, beyond 256 MB from the newest, or turned off', async () => {
    const { host, boot, find, dataDir } = await afterATurn()
    await host.unload()
    const saved = JSON.parse(readFileSync(find('*/checkpoint.json')[0], 'utf8'))
    for (const [name, days, megabytes] of [
      ['a', 1, 200],
      ['b', 2, 100],
      ['c', 6.9, 1],
      ['d', 7.1, 1],
    ] as const) {
      const file = join(dataDir, 'transcripts', name.repeat(16), saved.folder, 'session')
      mkdirSync(join(dirname(file), 'owners'), { recursive: true })
      writeFileSync(file, '')
      truncateSync(file, megabytes * 2 ** 20)
      writeFileSync(
        join(file, '../../checkpoint.json'),
        JSON.stringify({ ...saved, savedAt: Date.now() - days * 86_400_000 }),
      )
    }
    writeFileSync(join(dataDir, 'transcripts/.DS_Store'), '')
    await boot().host.unload()
    expect(
      readdirSync(join(dataDir, 'transcripts'))
        .filter((name) => /^(.)\1{15}$/.test(name))
        .sort(),
    ).toEqual(['a'.repeat(16), 'c'.repeat(16)])
    await boot({ keepTranscripts: false }).host.unload()
    expect(find('*')).toEqual([])
  })
})
