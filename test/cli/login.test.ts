import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, it } from 'vitest'
import { answer, commandLineOf, put, typeKey } from '../support/command-line.ts'
import { CLI } from '../support/paths.ts'
import { kill } from '../support/stage.ts'
import { enter, until } from '../support/world.ts'

async function withLogins() {
  const world = await enter('OpenCode')
  const { providers } = world.opencode
  Object.assign(providers.local, { env: ['LOCAL_KEY'] }).options.apiKey = undefined
  Object.assign(providers, { other: { ...providers.local, env: ['OTHER_KEY'] } })
  return {
    ...world,
    ...commandLineOf(world),
    logIn: (name, key) => typeKey(`'${process.execPath}' '${CLI}' opencode login ${name}`, key, { env: world.env }),
    logOut: (name) => answer(`'${process.execPath}' '${CLI}' opencode logout ${name}`, /confirm/, '', world),
    filesWith: (text) => spawnSync('grep', ['-rl', text, world.dataDir], { encoding: 'utf8' }).stdout,
  }
}

it('logs in inside the isolated home; the login survives a restart, and transcripts do not', async () => {
  const { boot, home, model, dataDir, agents, logIn, filesWith } = await withLogins()
  await logIn('local', 'typed-key')
  expect(readdirSync(home)).toEqual(['.dsh'])

  function transcripts() {
    const database = new DatabaseSync(join(dataDir, 'opencode/login.db'), { readOnly: true, timeout: 5000 })
    const { count } = database.prepare('select count(*) as count from session_v2').get()
    database.close()
    return count
  }
  // The first OpenCode dies in mid-reply, and leaves its session behind. The second is in mid-reply at the unload.
  for (const crashes of [true, false]) {
    const { chat, host } = boot()
    model.will({ text: 'transcript-canary' }, { reasoning: 'transcript-canary', text: 'half', hang: true })
    const session = chat()
    expect([(await session.say('Go').step()).kind, model.last.authorization]).toEqual(['stop', 'Bearer typed-key'])
    await until(() => transcripts() === 0)
    const step = session.say('More').step()
    await until(() => session.streamed)
    if (crashes) for (const { pid } of agents()) kill(pid)
    await Promise.all([step, host.unload()])
    expect(transcripts()).toBe(crashes ? 1 : 0)
  }
  expect(filesWith('transcript-canary')).toBe('')
})

it('leaves no byte of a key after a logout, even while DSH runs', { timeout: 120_000 }, async () => {
  const { boot, logIn, logOut, doctor, filesWith, dataDir } = await withLogins()
  await logIn('local', 'first-canary')
  await logIn('other', 'second-canary')
  await boot().chat().say('Go').step()
  expect(filesWith('first-canary')).toContain('login.db')
  await logOut('local')
  expect([filesWith('first-canary'), (await doctor('opencode')).details.login]).toEqual([
    '',
    expect.stringMatching(/^1 stored/),
  ])
  await logOut('other')
  expect([filesWith('second-canary'), existsSync(join(dataDir, 'opencode/last-login'))]).toEqual(['', false])
})

it('runs local models with a damaged login.db, names the file, and sets it aside at the next login', async () => {
  const { boot, logIn, doctor, dataDir, model } = await withLogins()
  const [file, garbage] = [join(dataDir, 'opencode/login.db'), 'not a database '.repeat(500)]
  put(file, garbage)
  put(join(dataDir, 'opencode/last-login'), '')
  const { chat } = boot()
  expect((await chat().say('Go').step()).kind).toBe('stop')
  expect((await chat({ model: 'hosted/m' }).say('Go').step()).failure.message).toContain(`${file} is damaged`)
  expect((await doctor('opencode')).failed).toEqual([expect.stringContaining(`${file} is damaged`)])
  await logIn('local', 'new-key')
  await chat().say('Go').step()
  expect([model.last.authorization, readFileSync(`${file}.damaged`, 'utf8')]).toEqual(['Bearer new-key', garbage])
})
