import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { runInNewContext } from 'node:vm'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { NO_BROWSER, illustrate, openBrowser } from '../support/browser.ts'
import { ROOT } from '../support/paths.ts'
import { until } from '../support/world.ts'
import { bash, inRealDsh } from './support.ts'

describe.skipIf(NO_BROWSER)('DSH’s own page, in Chromium', () => {
  let browser
  beforeAll(async () => void (browser = await openBrowser()))
  afterAll(() => browser.close())

  async function visit(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: 'en-US', ...options })
    const errors = []
    page.on('pageerror', (error) => errors.push(error.message))
    onTestFinished(() => page.close().then(() => expect(errors).toEqual([])))
    await page.goto(url)
    const press = (name) => page.getByRole('button', { name, exact: true }).click()
    return { page, press, see: (text) => page.getByText(text).first().waitFor() }
  }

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
    await page.getByRole('textbox', { name: 'Message the agent' }).fill('/agents ')
    await page.keyboard.press('Enter')
    await page.getByRole('button', { name: /^agents Kiro CLI/ }).click()
    await see(`credits ${spent.toLocaleString('en')} last turn`)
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
    await chat.select({ provider: 'kiro', model: 'claude-sonnet-5' })
    await chat.send('Try again')
    const inspector = await visit(/http\S+/.exec((await chat.command('/agents inspect')).text)[0], {
      viewport: { width: 1440, height: 900 },
    })
    await inspector.see(/parked · \d+ s left/)
    await illustrate(inspector.page, 'inspector')
    await chat.cancel()
  })

  it('shows both in Settings > Models, and a card whose edits apply to the next step', async () => {
    const { web, kiro, dsh, opencode } = await inRealDsh('OpenCode', 'web')
    const server = await web()
    const chat = await server.open()
    await chat.select({ provider: 'kiro', model: 'auto' })
    await chat.turn('one')
    const { page, press, see } = await visit(server.url)
    const answers = []
    page.on('response', (response) => response.url().includes('/api/settings') && answers.push(response.text()))
    for (const name of ['Continue', 'Settings', 'Models']) await press(name)
    for (const text of ['Kiro CLI', 'OpenCode CLI']) await see(text)
    await press('Plugins')
    await page.getByText('Local agents').click()
    for (const text of ['Ready · models: 5', 'Ready · models: 3']) await see(text)
    await page.getByText('Local agents').evaluate((heading) => heading.scrollIntoView())
    await page.locator('[name="kiro.cliPath"]').fill('kiro-cli')
    await page.locator('[name="opencode.opencodePath"]').fill('')
    await illustrate(page, 'settings')
    await press('Discard')

    await page.getByLabel('Engine').selectOption('v2')
    await page.getByLabel('Only models that cost nothing').uncheck()
    await press('Save')
    await see('Ready · models: 4')
    await chat.turn('two')
    expect(kiro.runs('acp').at(-1).args).toContain('v2')
    expect(parse(readFileSync(join(dsh.home, 'settings.yaml'), 'utf8'))['llm-local-agents'].opencode).toEqual({
      ...opencode,
      freeOnly: false,
    })
    expect((await Promise.all(answers)).join()).toMatch(/^(?!.*provider-key-canary).*freeOnly/s)
  })

  it('labels the card in Chinese, and shows what is wrong', async () => {
    const { web } = await inRealDsh(
      'Kiro V3',
      'web',
      { prewam: false, opencode: { provider: { apiKey: 'canary' } } },
      { signedOut: true },
    )
    const server = await web()
    expect(JSON.stringify(await server.call('settings.describe', {}))).toMatch(/^(?!.*canary).*prewam/)
    const { page, press, see } = await visit(server.url, { locale: 'zh-CN' })
    for (const name of ['继续', '设置', '插件']) await press(name)
    await page.getByText('本地智能体').click()
    for (const text of ['需要处理', "kiro-cli' login", '尚未配置', 'Did you mean "prewarm"?']) await see(text)
  })
})

it('loads the card’s script without a throw on a host whose client API differs', () => {
  const warned = []
  let client
  const window = { __ModuleLoader__: { load: ({ factory }) => (client = factory(() => ({ Component: class {} }))) } }
  runInNewContext(readFileSync(join(ROOT, 'dist/client.js'), 'utf8'), {
    window,
    console: { warn: (message) => warned.push(message) },
  })
  const slots = [undefined, {}, { inject: (_, register) => register() }]
  for (const ctx of [{}, ...slots.map((each) => ({ inject: (_, use) => use({ slots: each }) }))]) client.apply(ctx)
  expect(warned).toHaveLength(4)
})
