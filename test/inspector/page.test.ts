import { readFileSync, readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { build } from 'esbuild'
import { describe, expect, it, onTestFinished } from 'vitest'
import { NO_BROWSER } from '../support/browser.ts'
import { commandLineOf, put } from '../support/command-line.ts'
import { launch } from '../support/dsh.ts'
import { usePages } from '../support/pages.ts'
import { CLI, OPENCODE, ROOT } from '../support/paths.ts'
import { enter, until } from '../support/world.ts'
import { HOSTILE, parkedSession, plugin } from './support.ts'

const TITLES = { watched: 'Title-secret', calm: 'A calm chat', child: 'A subagent' }
const services = {
  sessions: {
    get: (id) =>
      TITLES[id] && {
        id,
        header: { cwd: '/folder-secret', ...(id === 'child' && { origin: 'subagent', parentSession: 'watched' }) },
      },
  },
  sessionTitle: { get: ({ id }) => ({ title: TITLES[id] }) },
}

const addressOf = async (host, id) => /http\S+/.exec((await host.command('inspect', id)).text)[0]

describe.skipIf(NO_BROWSER)('the inspector’s page, in Chromium', () => {
  const open = usePages()

  async function visit(url, options = {}) {
    const { page, press } = await open(url, { viewport: { width: 1366, height: 768 }, ...options })
    const text = (selector) => expect.poll(() => page.locator(selector).innerText(), { timeout: 15_000 })
    const lit = () => page.locator('#diagram .active').evaluateAll((nodes) => nodes.map((node) => node.dataset.state))
    return { page, press, text, lit }
  }

  it('lists chats by title, the urgent first and the rest under their parent, and keeps the choice in the address', async () => {
    const { chat, host, model, dataDir } = await parkedSession({}, services)
    await chat({ sessionId: 'child' }).say('Go').step()
    await chat({ sessionId: 'watched', purpose: 'session-title' }).say('Go').step()
    model.will({ error: 'quota' })
    await chat({ sessionId: 'broken' }).say('Go').step()
    await chat({ sessionId: 'calm' }).say('Go').step()
    const { page, text } = await visit(await addressOf(host, 'calm'))
    await text('#about').toBe('A calm chat /folder-secret · kiro · claude-sonnet-5')
    expect(await page.locator('#chats > li > a > span').allInnerTexts()).toEqual([
      'Chat broken',
      'Title-secret',
      'A calm chat',
    ])
    expect(await page.locator('#chats li li span').allInnerTexts()).toEqual(['session-title', 'A subagent'])
    await text('#chats').toMatch(
      /^(?![^]*pool)[^]*failed: QUOTA[^]*folder-secret · claude-sonnet-5\swaiting for DSH’s tools/,
    )

    await page.getByRole('link', { name: /^Title-secret/ }).press('Enter')
    await page.reload()
    await text('#about').toContain('Title-secret')
    await host.command('trace', 'watched')
    for (const name of readdirSync(join(dataDir, 'traces'))) {
      expect(readFileSync(join(dataDir, 'traces', name), 'utf8')).not.toContain('secret')
    }
  })

  it('says what Kiro waits for, since when, and what follows: a stuck start, a silent model, a long tool, Stop', async () => {
    const config = { parkTimeoutMs: 3000, kiro: { requestTimeoutMs: 60_000 } }
    const { chat, host, model, kiro, root } = await enter('Kiro V3', { plugin, config })
    const script = readFileSync(kiro.program, 'utf8')
    put(kiro.program, script.replace('\n', `\nwhile [ "$1" = acp -a ! -e '${root}/gate' ]; do sleep 0.05; done\n`))
    const session = chat({ sessionId: 'watched' }).say('Go')
    const release = model.willHold({ text: ['a', 'b'], gapMs: 1200, calls: [['bash', {}]] })
    model.will({ text: 'half', hang: true })
    const step = session.step()
    const { page, text } = await visit(await addressOf(host, 'watched'))
    await text('#now').toMatch(
      /Waiting for the CLI: its process to answer\s+Since .*The plugin waits \d\d s more\. After that, the step fails/,
    )
    put(`${root}/gate`, '')
    await text('#now').toMatch(/Waiting for the model: more of its reply[^]*The plugin waits 5[5-8] s/)
    release()
    await text('#now').toMatch(/Last sign of life \d\.\d s ago.*The plugin waits (59|60) s/)
    const { calls } = await step
    await text('#now').toMatch(
      /Waiting for DSH’s tools: .*\(bash\)[^]*the tool runs on.*DSH’s own limit[^]*turn › parked/,
    )
    await text('#now').toMatch(
      /Waiting for DSH’s tools: .*\(bash\)[^]*plugin sets no limit.*DSH’s own limit on the tool still applies[^]*session › live › idle/,
    )
    const next = session.result(calls[0], 'ok').step()
    await until(() => session.streamed)
    session.stop()
    await next
    await text('#now').toContain('You stopped the last turn')
    await text('#timeline').toContain('stopped by you')
    expect(await page.locator('.failure, .failed').count()).toBe(0)
    const seconds = (await page.locator('#lanes dd').allInnerTexts()).map(Number.parseFloat)
    expect(seconds.map((each, lane) => each >= [3, 2.5, 0, 0.5][lane])).toEqual([true, true, true, true])
  })

  it.each(['light', 'dark'])(
    'keeps the active state and its neighbours readable and in view, with no network (%s)',
    async (colorScheme) => {
      const { host, session, waiting } = await parkedSession()
      const url = await addressOf(host, 'watched')
      const { page, text, lit } = await visit(url, { colorScheme })
      const look = () =>
        page
          .locator('#diagram .node.active text')
          .first()
          .evaluate((label) => {
            const [box, frame] = [label, label.closest('#diagram')].map((each) => each.getBoundingClientRect())
            const size = Number.parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a
            return {
              isReadable: size >= 12,
              isInView: box.x > frame.x && box.right < frame.right && box.y > frame.y && box.bottom < frame.bottom,
            }
          })
      await text('#calls').toMatch(/parked · the agent waits 1[012]\d s more/)
      await text('#calls').toContain(HOSTILE)
      await text('#timeline').toMatch(/REFUSED[^]*Rebuilt because a step failed[^]*step\.finish/)
      await text('#neighbours').toMatch(/parked[^]*→ attached\shost\.resumed[^]*→ cancelling/)
      expect([await lit(), await look(), await page.locator('img').count()]).toEqual([
        ['parked'],
        { isReadable: true, isInView: true },
        0,
      ])
      await session.result(waiting, 'ok').step()
      await text('#now').toContain('session › live › idle')
      expect([await lit(), await look()]).toEqual([['live', 'idle'], { isReadable: true, isInView: true }])
      const fetched = await page.evaluate(() =>
        performance.getEntriesByType('resource').map(({ name }) => new URL(name).origin),
      )
      expect([...new Set(fetched)]).toEqual([new URL(url).origin])
    },
  )

  it('labels a past moment, follows again on Latest, stops its clocks when DSH is gone, and recovers', async () => {
    const { host, session, waiting, boot } = await parkedSession()
    const url = await addressOf(host, 'watched')
    const { page, press, text } = await visit(url)
    await page.locator('#timeline li').first().click()
    await text('#connection').toMatch(/^paused at/)
    await press('Latest')
    await session.result(waiting, 'ok').step()
    await text('#timeline').toContain('completed')
    await text('#connection').toBe('live')
    expect(
      await page
        .locator('#timeline')
        .evaluate((list) => [list.scrollTop > 0, list.scrollHeight - list.scrollTop - list.clientHeight < 2]),
    ).toEqual([true, true])

    await host.unload()
    await text('#notice').toContain('DSH has not answered')
    const frozen = await page.locator('#now').innerText()
    await page.waitForTimeout(700)
    expect([await page.locator('#now').innerText(), await page.locator('#connection').innerText()]).toEqual([
      frozen,
      'disconnected',
    ])
    const restarted = boot().host
    expect(await addressOf(restarted, 'watched')).toBe(url)
    await text('#connection').toBe('live')
    await restarted.command('inspect off')
    const { origin } = new URL(await addressOf(restarted, 'watched'))
    expect(await (await fetch(origin + new URL(url).pathname)).text()).toContain('/agents inspect')
  })

  it('loses no click and no focus with 32 busy chats, and marks what it has dropped', async () => {
    const { chat, host, model } = await enter('OpenCode', { plugin, config: { opencode: { maxSessions: 32 } } })
    model.will({ error: 'quota' })
    const first = chat({ sessionId: 'first' }).say('Go')
    await first.step()
    for (let n = 0; n < 60; n++) await first.say('Go').step()
    model.otherwise = { text: Array(20).fill('word '), gapMs: 50 }
    const busy = { isOver: false }
    onTestFinished(() => void (busy.isOver = true))
    const chats = Array.from({ length: 32 }, async (_, n) => {
      while (!busy.isOver) {
        await chat({ sessionId: `busy-${n}` })
          .say('Go')
          .step()
      }
    })
    const { page, text } = await visit(await addressOf(host, 'first'))
    await text('#timeline').toMatch(/events were dropped here[^]*QUOTA[^]*events were dropped here/)
    for (const n of [3, 30, 17]) {
      await page.getByRole('link', { name: new RegExp(`^Chat busy-${n} `) }).click({ delay: 450 })
      await text('#about').toContain(`busy-${n} `)
    }
    await page.getByRole('button', { name: /^server/ }).focus()
    await page.waitForTimeout(1000)
    expect(await page.evaluate(() => document.activeElement.textContent)).toMatch(/^server/)
    busy.isOver = true
    await Promise.all(chats)
  })

  it('keeps a finished subagent under its parent, shows a return from OpenCode as a rebuild, and tells a shutdown from Stop', async () => {
    const gone = new Set()
    const sessions = { get: (id) => (gone.has(id) ? undefined : services.sessions.get(id)) }
    const { chat, host, model } = await enter('OpenCode', { plugin, services: { ...services, sessions } })
    await chat({ sessionId: 'child' }).say('Go').step()
    gone.add('child')
    const session = chat({ sessionId: 'watched' })
    await session.say('one').step()
    Object.assign(session, { adapter: host.adapters.get('kiro') }).options.model = 'auto'
    model.will({ calls: [['bash', {}]] })
    await session.say('two').step()
    session.stop('disposed')
    const { page, text } = await visit(await addressOf(host, 'watched'))
    await text('#timeline').toContain('Rebuilt because the chat came from another backend')
    await text('#now').toContain('DSH ended the last turn')
    expect(await page.locator('#chats li li span').allInnerTexts()).toEqual(['A subagent'])
  })

  it('loads in a seventh tab and at a malformed address, and keeps its two notices apart', async () => {
    const { inspect, host, root } = await parkedSession()
    const url = await inspect()
    const context = await open.newContext()
    let page
    for (let tabs = 0; tabs < 7; tabs++) {
      page = await context.newPage()
      await page.goto(`${url}#%E0`)
      await page.getByText('Nothing is recorded for this chat').waitFor()
      await page.getByRole('status').getByText('live').waitFor()
    }
    const notice = expect.poll(() => page.locator('#notice').innerText(), { timeout: 15_000 })
    put(`${root}/bad.json`, 'no')
    await page.locator('[type=file]').setInputFiles(`${root}/bad.json`)
    await host.command('inspect off')
    await notice.toMatch(/or the inspector was turned off[^]*Cannot open bad\.json/)
    await page.getByRole('button', { name: 'Dismiss' }).click()
    await notice.not.toMatch(/bad\.json|recovers/)
    expect(await page.locator('[type=file]').inputValue()).toBe('')
  })

  it('says when Stately’s page cannot be reached', async () => {
    const { page, press } = await visit(await (await parkedSession()).inspect())
    await press('Open in Stately')
    expect(await page.locator('#stately [role=alert]').innerText()).toContain('has not answered')
  })

  it('hands the live machines to Stately’s own receiver after one click', async () => {
    const { inspect, session, waiting } = await parkedSession({}, services)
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
    await until(async () => (await definitions()).length === 5)
    expect((await definitions()).find(({ id }) => id === 'turn').states.parked.on).toHaveProperty(['host.resumed'])
    await session.result(waiting, 'canary').step()
    await until(async () => (await received()).some(({ snapshot }) => snapshot?.value?.live === 'idle'))
    expect(JSON.stringify(await received())).not.toMatch(/canary|secret/)
    expect(referrers).toEqual([undefined])

    await page.locator('[type=file]').setInputFiles(join(import.meta.dirname, 'trace-0.1.0.json'))
    const chats = async () =>
      [...new Set((await received().catch(() => [])).map(({ sessionId }) => sessionId?.split('/')[0]))].filter(Boolean)
    await expect.poll(chats, { timeout: 15_000 }).toEqual(['released'])
  })

  it('says what OpenCode waits for: its start, the model, and then a tool', async () => {
    const { chat, model, host, root } = await enter('OpenCode', {
      plugin,
      config: { opencode: { opencodePath: '~/opencode' } },
    })
    const gate = `${root}/gate`
    put(
      `${root}/home/opencode`,
      `#!/bin/sh\nwhile [ "$1" = serve -a ! -e '${gate}' ]; do sleep 0.05; done\nexec '${OPENCODE}' "$@"\n`,
    )
    const release = model.willHold({
      calls: [
        ['read', {}],
        ['my canary', {}],
      ],
    })
    const session = chat({ sessionId: 'watched' }).say('Go')
    const step = session.step()
    const { text, lit } = await visit(await addressOf(host, 'watched'))
    await text('#now').toMatch(/its process to listen[^]*The plugin waits \d\d s[^]*server › open › starting/)
    expect(await lit()).toEqual(['open', 'starting'])
    put(gate, '')
    await text('#now').toMatch(/Waiting for the model[^]*The plugin waits 5 min[^]*request › answering › streaming/)
    release()
    await step
    await text('#now').toMatch(/Waiting for DSH’s tools: .*\(read, an unknown tool\)/)
    const [, file] = /Saved (.*?\.json)/.exec((await host.command('trace', 'watched')).text)
    expect(readFileSync(file, 'utf8')).not.toContain('canary')
    session.stop()
    await text('#now').toMatch(/Waiting for you[^]*You stopped/)
  })

  it('opens a saved trace by its name or as the newest, and one of release 0.1.0 that is dropped on it', async () => {
    const world = await parkedSession()
    const { run } = commandLineOf(world)
    await sleep(1000)
    const [, file] = /Saved (.*?\.json)/.exec((await world.host.command('trace', 'watched')).text)
    put(`${world.project}/damaged.json`, '\u001b[31m\0')
    expect((await run(['inspect', 'damaged.json'])).stderr).toMatch(
      /^Cannot open \S+: it is not JSON, or is cut off\.\n$/,
    )
    let tab
    for (const args of [[basename(file)], []]) {
      const viewer = launch(process.execPath, [CLI, 'inspect', ...args], { env: world.env })
      onTestFinished(() => void viewer.child.kill())
      await until(() => viewer.output.stdout.includes('http'))
      tab = await visit(/http\S+/.exec(viewer.output.stdout)[0])
      await tab.text('#now').toMatch(/for [1-9][\d.]* s[^]*turn › parked/)
    }
    const { page, text } = tab
    await text('#connection').toBe('saved trace')
    await text('#about').toMatch(/Saved 20.* · plugin \d.* · cli 3\.5\.0 · engine v3/)
    await page.locator('#timeline li', { hasText: 'Rebuilt because a step failed' }).click()
    await text('#now').toMatch(/rebuild › /)
    await page.locator('#diagram').focus()
    await page.keyboard.press('End')
    await text('#now').toContain('turn › parked')

    const drop = (content) =>
      page.evaluate((given) => {
        const dataTransfer = new DataTransfer()
        dataTransfer.items.add(new File([given], 'dropped.json'))
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }))
      }, content)
    await drop('{}')
    await text('#notice').toContain('Cannot open dropped.json: it is not a trace of format 1 or 2.')
    const released = readFileSync(join(import.meta.dirname, 'trace-0.1.0.json'), 'utf8')
    await drop(released)
    await text('#about').toContain('released')
    await page.getByLabel('Every event').check()
    await expect.poll(() => page.locator('#timeline li').count()).toBe(JSON.parse(released).entries.length)
    for (const _ of JSON.parse(released).entries) await page.keyboard.press('ArrowLeft')
    await text('#now').toContain('session › cold')
  })
})
