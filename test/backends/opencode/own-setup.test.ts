import { existsSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, it, vi } from 'vitest'
import { put, typeKey } from '../../support/command-line.ts'
import { launch } from '../../support/dsh.ts'
import { OPENCODE } from '../../support/paths.ts'
import { kill } from '../../support/stage.ts'
import { until } from '../../support/world.ts'
import { bareOpenCode } from './support.ts'

function rowsOf(file) {
  const database = new DatabaseSync(file, { readOnly: true, timeout: 5000 })
  const tables = database.prepare("select name from sqlite_master where type = 'table'").all()
  const rows = tables.map(({ name }) => [name, database.prepare(`select * from "${String(name)}"`).all()])
  database.close()
  return Object.fromEntries(rows)
}

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, statSync(join(folder, name)).mtimeMs]),
  )

it(
  'uses the user’s providers and login, starts nothing of theirs, and leaves their files and sessions as they were',
  { timeout: 120_000 },
  async () => {
    const { use, model, home, root, env, project, agents } = await bareOpenCode()
    const folder = `${home}/.config/opencode`
    const provider = (more) => ({
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: `${model.url}/v1`, ...more },
      models: { m: {} },
    })
    const unused = Object.fromEntries(
      ['ollama', 'lmstudio', 'vllm'].map((name) => [name, { options: { baseURL: 'http://127.0.0.1:9/v1' } }]),
    )
    const providers = {
      ...unused,
      signed: { ...provider({}), env: ['SIGNED_KEY'] },
      filed: provider({ apiKey: '{file:key.txt}' }),
    }
    put(`${folder}/key.txt`, 'filed-key')
    put(`${folder}/opencode.jsonc`, JSON.stringify({ provider: providers }))
    await typeKey(`'${OPENCODE}' auth login --standalone signed`, 'their-login', { env, cwd: project })
    model.otherwise = model.aside = { text: 'Theirs.' }
    const theirRun = await launch(OPENCODE, ['run', '--standalone', '--model', 'signed/m', 'Their chat'], {
      env,
      cwd: project,
    }).done
    expect(theirRun).toMatchObject({ code: 0 })

    const plugin = `import { writeFileSync } from 'node:fs'\nwriteFileSync('${root}/started', '')\nexport default { id: 'theirs', setup() {} }`
    for (const file of [`${folder}/named.js`, `${folder}/plugins/found.js`, `${home}/.opencode/plugins/found.js`]) {
      put(file, plugin)
    }
    put(`${folder}/AGENTS.md`, 'their-rules')
    const extras = {
      plugin: [`${folder}/named.js`],
      mcp: { theirs: { type: 'local', command: ['touch', `${root}/started`] } },
      experimental: { policies: [{ action: 'plugin.use', resource: '*', effect: 'allow' }] },
    }
    put(`${folder}/opencode.jsonc`, `// Mine\n${JSON.stringify({ provider: providers, ...extras })}`)
    put(
      `${folder}/opencode.json`,
      JSON.stringify({ provider: { second: provider({ apiKey: '{env:THEIR_KEY}' }) }, ...extras }),
    )
    vi.stubEnv('THEIR_KEY', 'exported-key')
    put(`${home}/.opencode/bin/.keep`, '')
    symlinkSync(OPENCODE, `${home}/.opencode/bin/opencode`)
    const database = `${env.XDG_DATA_HOME}/opencode/opencode.db`
    const before = { files: filesIn(home), rows: rowsOf(database) }
    expect(before.rows.session_v2).toHaveLength(1)

    expect((await use({}).ask('signed/m')).failure.message).toContain('turn on opencode.useOwnSetup')
    model.asked.length = 0
    model.otherwise = { text: 'reply-canary' }
    const crashed = use({ useOwnSetup: 'yes', opencodePath: '' })
    model.will({ text: 'half', hang: true })
    const session = crashed.chat({ model: 'signed/m' }).say('Go')
    const step = session.step()
    await until(() => session.streamed)
    for (const { pid } of agents()) kill(pid)
    await Promise.all([step, crashed.host.unload()])

    const { ask, doctor, host } = use({ useOwnSetup: true, opencodePath: '' })
    for (const name of ['signed', 'filed', 'second']) expect((await ask(`${name}/m`)).text).toBe('reply-canary')
    expect(model.asked.slice(1).map(({ authorization }) => authorization)).toEqual(
      ['their-login', 'filed-key', 'exported-key'].map((key) => `Bearer ${key}`),
    )
    expect(JSON.stringify(model.last.body)).not.toContain('their-rules')
    // Automations came after the OpenCode that the tests run, so this can show only that it is told, and still works.
    expect(readFileSync(`/proc/${agents()[0].pid}/environ`, 'utf8')).toContain('"automations":false')
    expect(await doctor()).toMatch(/\.opencode\/bin\/opencode \(your own\)[^]*1 stored in your own OpenCode/)
    await host.unload()
    expect(existsSync(`${root}/started`)).toBe(false)
    // OpenCode notes the one folder that all our processes work in.
    const [theirs, ours] = [{}, []]
    for (const [table, rows] of Object.entries<object[]>(rowsOf(database))) {
      const isOurs = (row) => JSON.stringify(row).includes('/opencode/DSH/work')
      theirs[table] = rows.filter((row) => !isOurs(row))
      ours.push(...rows.filter(isOurs).map(() => table))
    }
    expect([{ files: filesIn(home), rows: theirs }, ours.sort()]).toEqual([before, ['instruction_blob', 'project']])
  },
)

it('never opens their logins with another OpenCode than theirs', async () => {
  const { use, root } = await bareOpenCode()
  put(`${root}/old/opencode`, '#!/bin/sh\necho 1.19.5\n')
  vi.stubEnv('PATH', `${root}/old:/bin`)
  expect((await use({ useOwnSetup: true, opencodePath: '' }).ask('a/b')).failure).toMatchObject({
    code: 'CLI_NOT_FOUND',
    message: expect.stringContaining('your own OpenCode must be version 2.x'),
  })
})
