/** A data folder that the user also keeps files in. */
import {
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { commandLineOf, put } from '../support/command-line.ts'
import { enter, until } from '../support/world.ts'

const UUID = '0f8fad5b-d9cb-469f-a165-70867728950e'
const LONG_AGO = new Date('2020-01-01')

const USERS_FILES = [
  'notes.txt',
  'plugin.log',
  'plugin.log.1',
  'inspector-url',
  'wire-trace.json',
  'transcripts/2026/interviews/a.txt',
  'transcripts/2026/checkpoint.json',
  `transcripts/0123456789abcdef/${UUID}/a.txt`,
  'transcripts/0123456789abcdef/checkpoint.json',
  ...Array.from({ length: 25 }, (_, n) => `traces/run-${n}.json`),
  'traces/2020-01-01T00-00-00-000Z-mine.json',
  'traces/old/a.json',
  'scratch/ideas/a.txt',
  'scratch/2026-01-report/a.txt',
  'scratch/2026-meetings-backup/a.txt',
  'cache/pip/wheel',
  'cache/kiro-models.json',
  'cache/inspector.json',
  'chats/0123456789abcdef.json',
  'opencode/auth.json',
  'opencode/opencode.db',
  'opencode/home/.bashrc',
  'runtime/node/bin/node',
  'runtime/2.2.5/opencode/src/mine.ts',
]

function filesIn(folder) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  const files = names.filter((name) => lstatSync(join(folder, name)).isFile())
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name), 'utf8')]))
}

/** Makes the plugin write each kind of file that it has, on both backends. */
async function useEverything(world) {
  const { host, chat } = world.boot({ opencode: world.opencode, inspector: { enabled: true } })
  await chat({ sessionId: 'a' }).say('Go').turn()
  await host.command('inspect', 'a')
  await host.command('trace', 'a')
  await host.adapters.get('opencode-cli').listModels('opencode-cli')
  for (let n = 0; n < 25; n++) await chat({ temperature: 1 }).say('Fail').step()
  await Promise.all([host.unload(), world.host.unload()])
}

it('keeps every file of the user’s through a start, use and uninstall', async () => {
  const world = await enter('Kiro V3')
  const { dataDir, boot } = world
  for (const name of USERS_FILES) put(join(dataDir, name), `Mine: ${name}`)
  for (const path of globSync('**', { cwd: dataDir })) utimesSync(join(dataDir, path), LONG_AGO, LONG_AGO)
  const before = filesIn(dataDir)

  await boot({ keepTranscripts: false, kiro: false, opencode: false }).host.unload()
  expect(filesIn(dataDir)).toEqual(before)
  await useEverything(world)
  expect(filesIn(dataDir)).toMatchObject(before)

  const { code, stdout, stderr } = await commandLineOf(world).run(['uninstall', '--delete-data'])
  expect([code, stderr, stdout]).toEqual([0, '', expect.stringMatching(/Kept, because.*notes\.txt/)])
  expect(filesIn(dataDir)).toEqual(before)
  // The world's last check takes any scratch folder for a leak.
  rmSync(join(dataDir, 'scratch'), { recursive: true })
})

it('deletes all that the plugin made, also when the data folder is a link', async () => {
  const world = await enter('Kiro V3')
  const target = join(world.root, 'elsewhere')
  mkdirSync(target)
  symlinkSync(target, world.dataDir)
  await useEverything(world)
  const { run } = commandLineOf(world)
  expect(readdirSync(target).sort().join(' ')).toBe('cache chats opencode plugin.log scratch traces transcripts')
  expect(await run(['uninstall', '--delete-data'])).toMatchObject({ code: 0, stderr: '' })
  expect([readdirSync(target), lstatSync(world.dataDir).isSymbolicLink()]).toEqual([[], true])
})

it('knows the data of 0.1 and 0.2, which had no header and no marks', async () => {
  const world = await enter('Kiro V3')
  const dataDir = join(world.env.XDG_DATA_HOME, 'dsh-llm-local-agents')
  const old = {
    'plugin.log': '2026-12-01T10:00:00.000Z session-1 start {"reason":"first","method":"start"}\n',
    'plugin.log.1': '2026-11-01T10:00:00.000Z session-1 failed SERVER\n',
    'traces/2026-12-01T10-00-00-000Z-watched.json': readFileSync('test/inspector/trace-0.1.0.json'),
    'opencode/last-login': '',
    'opencode/login.db': 'SQLite format 3',
    'opencode/cache/opencode/models.json': '{}',
    'runtime/2.2.5/opencode': 'A program',
    'scratch/4194999-mfa1b2c3-AbC123/group-4194998': '',
  }
  for (const [name, content] of Object.entries(old)) put(join(dataDir, name), content)
  utimesSync(join(dataDir, 'scratch/4194999-mfa1b2c3-AbC123'), LONG_AGO, LONG_AGO)

  const { host, chat } = world.boot({ dataDir })
  await chat({ temperature: 1 }).say('Fail').step()
  await until(() => readFileSync(join(dataDir, 'plugin.log'), 'utf8').includes('failed UNSUPPORTED'))
  await host.unload()
  await commandLineOf(world, { dataDir }).run(['uninstall', '--delete-data'])
  expect(existsSync(dataDir)).toBe(false)
})
