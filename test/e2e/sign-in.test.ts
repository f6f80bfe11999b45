import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { NO_BROWSER } from '../support/browser.ts'
import { ollama } from '../support/local-servers.ts'
import { DOMAIN, signInServer } from '../support/sign-in-server.ts'
import { until } from '../support/world.ts'
import { keyboardOf } from './keyboard.ts'
import { LATER, REAL, useSettingsPage } from './settings-hosts.ts'

const WORDS = {
  'en-US': {
    program: 'Program',
    save: 'Save',
    add: 'Add provider',
    name: 'Name',
    address: 'Address',
    saveProvider: 'Save provider',
    signIn: 'Sign in',
    provider: 'Provider',
    proceed: 'Continue',
    allow: 'Allow these models',
    signOut: 'Sign out',
    tickIt: 'may cost money. Open the plugin’s settings page. Tick it',
    webSearch: 'web_search tool needs a DeepSeek key',
  },
  'zh-CN': {
    program: '程序路径',
    save: '保存',
    add: '添加提供方',
    name: '名称',
    address: '地址',
    saveProvider: '保存提供方',
    signIn: '登录',
    provider: '提供方',
    proceed: '继续',
    allow: '允许这些模型',
    signOut: '退出登录',
    tickIt: '可能收费。请打开插件设置页。在“模型”下勾选',
    webSearch: 'web_search 工具都需要 DeepSeek 密钥',
  },
}

describe.skipIf(NO_BROWSER)('signing in from the settings page', { timeout: 300_000 }, () => {
  const openPage = useSettingsPage()

  async function openWithServer(name, locale = 'en-US') {
    let server
    const more = async (stage) => ((server = await signInServer({ ...stage, env: stage.dsh?.env ?? stage.env })), {})
    const host = await openPage(name, more, { locale, viewport: { width: 1280, height: 620 } })
    // A sign-in starts OpenCode several times, which is slow on a busy machine.
    host.page.setDefaultTimeout(60_000)
    const keys = keyboardOf(host.page)
    const words = WORDS[locale]
    async function beginDeviceFlow() {
      await keys.press(words.signIn)
      await keys.type(words.provider, 'GitHub', host.page.locator('.la-editor'))
      await keys.type('Select GitHub deployment type', 'GitHub E')
      await keys.type('Enter your GitHub Enterprise URL or domain', DOMAIN)
      await keys.press(words.proceed)
      await host.see('WXYZ-1234')
    }
    return { ...host, server, keys, words, beginDeviceFlow, database: join(host.dataDir, 'opencode', 'login.db') }
  }

  it.each(Object.keys(WORDS))('goes from nothing to an answer by each route, by keyboard, in %s', async (locale) => {
    const host = await openWithServer(REAL, locale)
    const { page, section, state, keys, words, server, kiro, model, reply, stored, database } = host
    await page.locator('.la-warning', { hasText: words.webSearch }).waitFor()
    await keys.type(words.program, kiro.program, section('Kiro CLI'))
    await keys.press(words.save)
    await state('Kiro CLI', 'ready')
    expect(await reply('kiro', 'auto')).toBe('Done.')

    await host.beginDeviceFlow()
    expect(await page.locator('a:focus').getAttribute('href')).toBe(`https://${DOMAIN}/device`)
    server.answer = { access_token: 'token-canary' }
    const row = page.locator('.la-editor td:first-child', { hasText: /kimi|gemini/ }).first()
    const id = (await row.innerText()).trim()
    expect(JSON.stringify(await reply('opencode-cli', id))).toContain(words.tickIt)
    await keys.press(words.allow)
    await page.getByRole('button', { name: words.signOut, disabled: false }).waitFor()
    expect([await reply('opencode-cli', id), model.last.authorization]).toEqual(['Done.', 'Bearer token-canary'])
    expect(JSON.stringify(stored())).not.toMatch(/canary|"opencode\//)

    await keys.press(words.signOut)
    await until(() => !existsSync(database))

    model.front = ollama({ 'qwen3:8b': {} }, 131_072).front
    await keys.press(words.add)
    await keys.type(words.name, 'home')
    await keys.type(words.address, model.url)
    await keys.press(words.saveProvider)
    await state('OpenCode CLI', 'ready')
    expect(await reply('opencode-cli', 'home/qwen3:8b')).toBe('Done.')
  })

  it('can be cancelled or refused, and takes keys that it never shows and really deletes', async () => {
    const { page, press, see, server, beginDeviceFlow, keys, database, reply, dataDir, change, stored } =
      await openWithServer(LATER)
    const answers = []
    page.on('response', (response) => answers.push(response.text().catch(() => '')))
    await beginDeviceFlow()
    await keys.press('Cancel')
    await beginDeviceFlow()
    server.answer = { error: 'access_denied' }
    await see(/The sign-in failed.*access_denied/)
    expect(existsSync(join(dataDir, 'opencode', 'last-login'))).toBe(false)
    await press('Cancel')

    const editor = page.locator('.la-editor')
    for (const provider of ['deepseek', 'anthropic']) {
      await press('Sign in')
      await editor.getByLabel('Provider').selectOption(provider)
      await editor.getByLabel('API key').fill(`${provider}-key-canary`)
      await press('Continue')
      await editor
        .getByRole('row', { name: new RegExp(`^${provider}/.*\\$`) })
        .first()
        .waitFor()
      await press('Close')
    }
    const [paid] = await page
      .getByRole('checkbox', { name: /^anthropic/, checked: false })
      .locator('..')
      .allInnerTexts()
    expect(await reply('opencode-cli', paid)).toBe('')
    await change(['opencode', 'modelAllowlist'], ['free', 'deepseek/*', '!deepseek/x'])
    await page.getByRole('group', { name: 'DeepSeek' }).getByRole('button').click()
    await page
      .getByRole('checkbox', { name: /^deepseek/ })
      .first()
      .waitFor({ state: 'detached' })
    expect(
      readFileSync(database, 'latin1')
        .match(/\w+(?=-key-canary)/g)
        .join(),
    ).not.toContain('deepseek')
    expect(stored().opencode.modelAllowlist).toEqual(['free', '!deepseek/x'])
    expect((await Promise.all(answers)).join()).not.toContain('canary')
  })
})
