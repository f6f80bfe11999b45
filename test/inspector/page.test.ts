import { writeFileSync } from 'node:fs'
import { build } from 'esbuild'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { NO_BROWSER, openBrowser } from '../support/browser.ts'
import { launch } from '../support/dsh.ts'
import { CLI, OPENCODE, ROOT } from '../support/paths.ts'
import { enter, until } from '../support/world.ts'
import { HOSTILE, parkedSession, plugin } from './support.ts'

describe.skipIf(NO_BROWSER)('the inspector’s page, in Chromium', () => {
  let browser
  beforeAll(async () => void (browser = await openBrowser()))
  afterAll(() => browser.close())

  async function visit(url) {
    const page = await browser.newPage()
    const seen = { errors: [], origins: new Set() }
    page.on('pageerror', (error) => seen.errors.push(error.message))
    page.on('request', (request) => seen.origins.add(new URL(request.url()).origin))
    onTestFinished(() => page.close().then(() => expect(seen.errors).toEqual([])))
    await page.goto(url)
    const text = (selector) => expect.poll(() => page.locator(selector).innerText(), { timeout: 10_000 })
    const lit = () =>
      page.locator('#charts > :not([hidden]) .active').evaluateAll((nodes) => nodes.map((node) => node.dataset.state))
    return { page, seen, text, lit }
  }

  it('shows where a turn is and how it got there, follows it, and needs no network', async () => {
    const { inspect, session, waiting } = await parkedSession()
    const url = await inspect()
    const { page, seen, text, lit } = await visit(url)
    await text('#now').toMatch(/turn › parked[^]*DSH is running the tools/)
    await text('#calls').toMatch(/parked · 1[01]\d s left/)
    await text('#timeline').toMatch(/REFUSED[^]*rebuild: failed[^]*step\.finish/)
    expect(await lit()).toEqual(['parked'])
    await text('#calls').toContain(HOSTILE)
    expect(await page.locator('img').count()).toBe(0)

    await session.result(waiting, 'ok').step()
    await text('#now').toContain('session › live › idle')
    expect(await lit()).toEqual(['live', 'idle'])
    expect([...seen.origins]).toEqual([new URL(url).origin])
  })

  it('hands the live machines to Stately’s own receiver after one click', async () => {
    const { inspect, session, waiting } = await parkedSession()
    const contents = `import { createBrowserReceiver } from '@statelyai/inspect'
      window.received = []
      createBrowserReceiver().subscribe((message) => window.received.push(message))`
    const { outputFiles } = await build({ stdin: { contents, resolveDir: ROOT }, bundle: true, write: false })
    const { page, text } = await visit(await inspect())
    const referrers = []
    await page.route('https://stately.ai/**', (route) => {
      referrers.push(route.request().headers().referer)
      return route.fulfill({ contentType: 'text/html', body: `<script>${outputFiles[0].text}</script>` })
    })
    await text('header').toMatch(/hosted by Stately.*never prompts/)
    await page.getByRole('button', { name: 'Open in Stately' }).click()

    const received = async () => (await page.frames()[1]?.evaluate('window.received')) ?? []
    const definitions = async () =>
      (await received()).flatMap(({ definition }) => (definition ? [JSON.parse(definition)] : []))
    await until(async () => (await definitions()).length === 4)
    expect((await definitions()).find(({ id }) => id === 'turn').states.parked.on).toHaveProperty(['host.resumed'])
    await session.result(waiting, 'canary').step()
    await until(async () => (await received()).some(({ snapshot }) => snapshot?.value?.live === 'idle'))
    expect(JSON.stringify(await received())).not.toContain('canary')
    expect(referrers).toEqual([undefined])
  })

  it('shows an OpenCode step under its DSH session: waiting for the server, and then streaming', async () => {
    const { chat, model, host, root } = await enter('OpenCode', {
      plugin,
      config: { opencode: { opencodePath: '~/opencode' } },
    })
    const gate = `${root}/gate`
    const script = `#!/bin/sh\nwhile [ "$1" = serve -a ! -e '${gate}' ]; do sleep 0.05; done\nexec '${OPENCODE}' "$@"\n`
    writeFileSync(`${root}/home/opencode`, script, { mode: 0o755 })
    model.will({ text: 'half', hang: true })
    const session = chat({ sessionId: 'watched' }).say('Go')
    const step = session.step()
    const { page, text, lit } = await visit(/http\S+/.exec((await host.command('inspect')).text)[0])
    await text('#sessions [aria-current=true]').toContain('watched')
    await text('#now').toMatch(/server › open › starting[^]*The process is starting/)
    expect(await lit()).toEqual(['open', 'starting'])

    writeFileSync(gate, '')
    await text('#now').toMatch(/request › streaming[^]*The model is at work/)
    expect(await page.getByRole('tab').allInnerTexts()).toEqual(
      [/lookup/, /request\s*streaming/, /server\s*serving/].map((each) => expect.stringMatching(each)),
    )
    session.stop()
    await step
    await text('#now').toContain('request › cancelled')
  })

  it('steps through a saved trace', async () => {
    const { host } = await parkedSession()
    const [, file] = /Saved (.*?\.json)/.exec((await host.command('trace', 'watched')).text)
    const viewer = launch(process.execPath, [CLI, 'inspect', file], {})
    onTestFinished(() => void viewer.child.kill())
    await until(() => viewer.output.stdout.includes('http'))
    const { page, text } = await visit(/http\S+/.exec(viewer.output.stdout)[0])
    await text('#connection').toBe('saved trace')
    await page.locator('#timeline li', { hasText: 'rebuild: failed' }).click()
    await text('#now').toContain('rebuild › respawning')
    await page.keyboard.press('ArrowLeft')
    await text('#now').toContain('session › live › starting')
  })
})
