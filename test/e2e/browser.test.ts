import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { runInNewContext } from 'node:vm'
import { describe, expect, it } from 'vitest'
import { NO_BROWSER, illustrate } from '../support/browser.ts'
import { ollama } from '../support/local-servers.ts'
import { usePages } from '../support/pages.ts'
import { ROOT } from '../support/paths.ts'
import { until } from '../support/world.ts'
import { bash, inRealDsh } from './support.ts'

describe.skipIf(NO_BROWSER)('DSH’s own page, in Chromium', () => {
  const visit = usePages()

  it('offers both providers in the picker, runs a tool, and answers /agents', async () => {
    const { web, model, dsh, config, kiro } = await inRealDsh('OpenCode', 'web')
    dsh.configure({ provider: 'kiro', model: 'claude-sonnet-5' }, config)
    const server = await web()
    model.aside = { text: 'Count the files' }
    model.will(
      { text: 'I will look.', calls: [bash('ls | wc -l', { description: 'Count the files' })] },
      { text: 'The folder is empty.' },
    )
    const chat = await server.open()
    await chat.turn('How many files are in this folder?')
    // The largest two calls are the turn's. The other is the title's.
    const [first, second] = kiro
      .journal('model call')
      .map(({ credits }) => credits)
      .sort((a, b) => b - a)
    const spent = first + second

    const { page, press, see } = await visit(server.url)
    await press('Continue')
    await page.getByText('Ungrouped').click()
    await page.getByRole('treeitem').last().click()
    await see('The folder is empty.')
    await see(/^This chat: [\d.]+ credits · [\d.]+ credits left$/)
    await page.getByRole('textbox', { name: 'Message the agent' }).fill('/agents ')
    await page.keyboard.press('Enter')
    await page.getByRole('button', { name: /^agents Kiro CLI/ }).click()
    await see(`${spent.toLocaleString('en')} credits last turn`)
    await page.getByRole('button', { name: /^Select model/ }).click()
    await page.getByRole('menuitem', { name: /^Model/ }).click()
    for (const text of ['OpenCode CLI', 'one (local)', '1.3× credits']) await see(text)
    await illustrate(page, 'dsh')

    await page.getByText('one (local)').click()
    await until(
      async () => (await server.call('session.models', { sessionId: chat.sessionId })).current.model === 'local/one',
    )
    model.will({ text: 'OpenCode here.' }, { calls: [bash('sleep 30'), ['read', { file_path: 'notes.md' }]] })
    await chat.send('Who is there?')
    await see('OpenCode here.')
    expect(model.last.model).toBe('one')
    await see(/^This chat: [\d.]+ credits and [\d,]+ tokens at an unknown price$/)
    await chat.select({ provider: 'kiro', model: 'claude-sonnet-5' })
    await chat.send('Try again')
    const inspector = await visit(/http\S+/.exec((await chat.command('/agents inspect')).text)[0], {
      viewport: { width: 1366, height: 768 },
    })
    await inspector.see(/parked · the agent waits \d+ s more/)
    expect(await inspector.page.locator('#about').innerText()).toMatch(/^Count the files .*project · kiro/)
    await inspector.page
      .locator('#about')
      .evaluate(({ lastChild }) => (lastChild.data = lastChild.data.replace(/\S+/, '~/project')))
    await illustrate(inspector.page, 'inspector')
    await chat.cancel()
  })

  it('speaks the page’s language in the chat, in /agents and in the picker', async () => {
    const { web, model } = await inRealDsh('Kiro V3', 'web')
    const server = await web()
    const chat = await server.open()
    await chat.turn('Hi')
    const { page, press, see } = await visit(server.url, { locale: 'zh-CN' })
    await press('继续')
    await page.getByText('未分组').click()
    await page.getByRole('treeitem').last().click()
    await see(/^本对话：[\d.]+ 积分 · 剩余 [\d.]+ 积分$/)
    expect((await chat.command('/agents')).text).toMatch(/其智能体正在运行。[^]*费用：上一轮/)
    expect(JSON.stringify(await server.call('session.models', { sessionId: chat.sessionId }))).toContain('1.3 倍积分')
    model.will({ error: 'quota' })
    await chat.turn('Again')
    await see('你的 Kiro 套餐额度已用完')

    await server.call('settings.mutate', { ns: 'locale', ops: [{ op: 'set', path: ['preference'], value: 'en' }] })
    expect((await chat.command('/agents help')).text).toMatch(/^\/agents shows this chat/)
    await see(/^This chat: /)
  })

  it('has a new local model in the picker with no reload, and both providers in Settings > Models', async () => {
    const { web, model, dsh, config } = await inRealDsh('OpenCode', 'web')
    const local = ollama({ 'old:1b': {} }, 32_768)
    model.front = local.front
    const opencode = { ...config.opencode, providers: { ollama: model.url }, provider: { apiKey: 'canary' } }
    dsh.configure({ provider: 'opencode-cli', model: 'ollama/old:1b' }, { ...config, opencode })
    const server = await web()
    expect(JSON.stringify(await server.call('settings.describe', {}))).toMatch(/^(?!.*canary).*freeOnly/)
    await server.call('settings.mutate', {
      ns: 'llm-local-agents',
      ops: [{ op: 'unset', path: ['opencode', 'provider'] }],
    })
    await (await server.open()).turn('Hi')
    const { page, press, see } = await visit(server.url)
    await press('Continue')
    await page.getByText('Ungrouped').click()
    await page.getByRole('treeitem').last().click()
    await page.getByRole('button', { name: /^Select model/ }).click()
    await page.getByRole('menuitem', { name: /^Model/ }).click()
    await see('OpenCode CLI')
    local.models['new:1b'] = {}
    await see('new:1b (ollama)')
    await page.getByText('new:1b (ollama)').click()
    for (const name of ['Settings', 'Models']) await press(name)
    for (const text of ['Kiro CLI', 'OpenCode CLI']) await see(text)
  })
})

it('loads the page’s script without a throw on a host whose client API differs', () => {
  const warned = []
  let client
  const window = { __ModuleLoader__: { load: ({ factory }) => (client = factory(() => ({ createContext() {} }))) } }
  runInNewContext(readFileSync(join(ROOT, 'dist/client.js'), 'utf8'), {
    window,
    console: { warn: (message) => warned.push(message) },
  })
  const slots = [undefined, {}, { inject: (_, register) => register() }]
  for (const ctx of [{}, ...slots.map((each) => ({ inject: (_, use) => use({ slots: each }), effect() {} }))]) {
    client.apply(ctx)
  }
  expect(warned).toHaveLength(13)
})
