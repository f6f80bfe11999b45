/** What a user waits for outside a chat, in real DSH, with a server of 3 models and one of 500. */
import { setTimeout as sleep } from 'node:timers/promises'
import { openBrowser } from '../support/browser.ts'
import { launch, realDsh } from '../support/dsh.ts'
import { openAiServer } from '../support/local-servers.ts'
import { CLI } from '../support/paths.ts'
import { type Bench, compare, inTurns, onBench, repeat, row, spread, timed } from './measure.ts'

const inTurnsTimed = (count, ...sides) =>
  inTurns(
    count,
    sides.map((side) => () => timed(side)),
  )

async function inDsh(bench: Bench, browser) {
  const { model, config, opencode } = bench
  const dsh = realDsh(bench)
  await dsh.add('web')
  dsh.configure(
    { provider: 'opencode-cli', model: 'local/m0' },
    { ...config, opencode: { ...opencode, providers: { local: model.url } } },
  )
  const serve = (length) =>
    (model.front = openAiServer(Array.from({ length }, (_, n) => ({ id: `m${n}`, context_length: 1e6 }))).front)
  serve(3)
  const server = await dsh.web()
  const chat = await server.open()
  await chat.turn('Hi')
  const [ours, own] = await inTurnsTimed(
    20,
    () => chat.command('/agents'),
    () => chat.command('/goal'),
  )
  compare('`/agents`', ours, own, 'DSH’s `/goal`')

  const page = await browser.newPage({ locale: 'en-US' })
  await page.goto(server.url)
  for (const name of ['Continue', 'Settings', 'Plugins']) await page.getByRole('button', { name, exact: true }).click()
  for (const count of [3, 500]) {
    serve(count)
    await chat.command('/agents doctor opencode')
    row(
      `The picker’s list, ${count} models`,
      spread(await repeat(10, () => timed(() => server.call('session.models', chat)))),
    )
    async function open() {
      const start = performance.now()
      await page.locator('.la-header').click()
      await page.waitForFunction(() => document.querySelectorAll('.la-page [data-state=ready]').length === 2)
      const ms = performance.now() - start
      await page.locator('.la-header').click()
      return ms
    }
    row(`The settings page, until both backends are checked, ${count} models`, spread(await repeat(3, open)))
  }
  await page.close()
  await server.stop()

  const run = (program, ...args) => launch(program, args, { env: dsh.env }).done
  const [doctor, dump] = await inTurnsTimed(
    3,
    () => run(process.execPath, CLI, 'doctor'),
    () => run('dsh', '--profile', 'web', '--dump-config'),
  )
  compare('`doctor`, both backends', doctor, dump, '`dsh --dump-config`')
}

async function inspector({ boot, model }: Bench, browser) {
  const { chat, host } = await boot({ opencode: { maxSessions: 32 } })
  model.front = (_, body) => (body ? {} : [404, ''])
  model.otherwise = () => ((model.asked.length = 0), { text: Array(20).fill('word '), gapMs: 100 })
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } })
  await page.goto(/http\S+/.exec((await host.command('inspect', 'busy-0')).text)[0])
  async function frames(count) {
    const busy = { isOver: false }
    const chats = Array.from({ length: count }, async (_, n) => {
      while (!busy.isOver) {
        await chat({ sessionId: `busy-${n}` })
          .say('Go')
          .step()
      }
    })
    await sleep(3000)
    const gaps = await page.evaluate(async () => {
      const stamps = []
      while (stamps.length < 240) stamps.push(await new Promise(requestAnimationFrame))
      return stamps.slice(1).map((stamp, n) => stamp - stamps[n])
    })
    busy.isOver = true
    await Promise.all(chats)
    return gaps
  }
  const one = await frames(1)
  compare('A frame of the inspector, 32 busy chats', await frames(32), one, 'one chat')
}

export function interfaces() {
  return onBench('OpenCode', {}, async (bench) => {
    const browser = await openBrowser()
    await inDsh(bench, browser)
      .then(() => inspector(bench, browser))
      .finally(() => browser.close())
  })
}
