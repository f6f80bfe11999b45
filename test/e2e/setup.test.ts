/** What a user who is setting things up meets in real DSH. */
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { typeKey } from '../support/command-line.ts'
import { eventually, launch } from '../support/dsh.ts'
import { ollama } from '../support/local-servers.ts'
import { inRealDsh } from './support.ts'

const commandIn = (message) => /(?:[Rr]un|with) "(.*?)"/.exec(message)[1]

it('prints commands that work as pasted, takes a stored key, and sees a broken settings file', async () => {
  const { web, dsh, config, model, kiro, project } = await inRealDsh('OpenCode', undefined)
  // Not the copied profile, which pnpm would offer to install again.
  await dsh.add('web')
  const local = { ...config.opencode.providers.local, env: ['LOCAL_KEY'], options: { baseURL: `${model.url}/v1` } }
  const keyed = { baseURL: `${model.url}/v1`, apiKey: '{env:STORED_KEY}', models: ['m'] }
  const settings = {
    ...config,
    dataDir: `${config.dataDir}/it's mine`,
    opencode: { ...config.opencode, providers: { local, keyed } },
  }
  dsh.configure({ provider: 'opencode-cli', model: 'local/one' }, settings)
  const server = await web()
  const chat = await server.open()
  const place = { env: dsh.env, cwd: project }

  model.will({ error: 'login' })
  await typeKey(`${commandIn((await chat.turn('Go')).error.message)} local`, 'typed-key', place)
  await chat.turn('Again')
  expect(model.last.authorization).toBe('Bearer typed-key')

  const viewer = launch('sh', ['-c', commandIn((await chat.command('/agents trace')).text)], {
    ...place,
    detached: true,
  })
  const [url] = await eventually(() => /http:\S+/.exec(viewer.output.stdout), 'the trace viewer')
  expect((await fetch(url, { redirect: 'manual' })).status).toBeLessThan(400)
  process.kill(-viewer.child.pid, 'SIGKILL')

  await server.call('credentials.set', { ref: 'STORED_KEY', value: 'stored-key' })
  await chat.select({ provider: 'opencode-cli', model: 'keyed/m' })
  await chat.turn('Once more')
  expect(model.last.authorization).toBe('Bearer stored-key')
  expect((await dsh.run('plugin', '--profile', 'web', 'exec', 'dsh-llm-local-agents', 'doctor', 'opencode')).code).toBe(
    0,
  )

  kiro.set({ signedOut: true })
  await chat.select({ provider: 'kiro', model: 'auto' })
  await launch('sh', ['-c', commandIn((await chat.turn('And Kiro')).error.message)], place).done
  expect(kiro.runs('login')).toHaveLength(1)

  appendFileSync(join(dsh.home, 'settings.yaml'), 'llm-local-agents: {}\n')
  expect((await chat.command('/agents doctor kiro')).text).toMatch(/✗ plugin settings: .*line \d+ repeats a key/)
})

it('refuses Ollama’s usual window for DSH’s real prompt, and runs in the smallest that the doctor passes', async () => {
  const { dsh, config, model } = await inRealDsh('OpenCode', 'headless')
  model.front = ollama({ usual: {}, least: { numCtx: 14_000 } }).front
  const task = (id) => {
    dsh.configure(
      { provider: 'opencode-cli', model: id },
      { ...config, opencode: { ...config.opencode, providers: { ollama: model.url } } },
    )
    return dsh.task('Hi')
  }
  expect(await task('ollama/usual')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
  })
  expect(await task('ollama/least')).toMatchObject({ code: 0, stdout: expect.stringContaining('Done.') })
})
