import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, it } from 'vitest'
import { stringify } from 'yaml'
import { launch } from '../support/dsh.ts'
import { CLI } from '../support/paths.ts'
import { kill } from '../support/stage.ts'
import { enter, until } from '../support/world.ts'

it('logs in inside the isolated home; the login survives a restart, and transcripts do not', async () => {
  const { boot, home, env, config, model, dataDir, opencode, agents } = await enter('OpenCode')
  Object.assign(opencode.providers.local, { env: ['LOCAL_KEY'] }).options.apiKey = undefined
  mkdirSync(join(home, '.dsh'))
  writeFileSync(join(home, '.dsh/settings.yaml'), stringify({ 'llm-local-agents': config }))

  // OpenCode asks for the key on a terminal, which script(1) provides.
  const command = `stty cols 100 rows 30; '${process.execPath}' '${CLI}' opencode login local`
  const login = launch('script', ['-qec', command, '/dev/null'], { env: { ...env, TERM: 'xterm' }, stdio: 'pipe' })
  await until(() => /API key/i.test(login.output.stdout) || expect.fail(login.output.stdout), 30_000)
  login.child.stdin.write('typed-key\r')
  expect(await login.done).toMatchObject({ code: 0 })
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
  expect(spawnSync('grep', ['-rl', 'transcript-canary', dataDir], { encoding: 'utf8' })).toMatchObject({
    status: 1,
    stdout: '',
  })
})
