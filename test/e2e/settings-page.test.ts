import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { NO_BROWSER, illustrate } from '../support/browser.ts'
import { put } from '../support/command-line.ts'
import { ollama, openAiServer } from '../support/local-servers.ts'
import { mergeConfig } from '../support/stage.ts'
import { until } from '../support/world.ts'
import { HOSTS, bare, useSettingsPage } from './settings-hosts.ts'
import { inRealDsh } from './support.ts'

/** WCAG's ratio between an element's text and the page's surface. It runs in the browser. */
function contrastOf(element) {
  const canvas = document.createElement('canvas').getContext('2d')
  const surface = getComputedStyle(document.querySelector('.la-page select')).backgroundColor
  const [text, ground] = [getComputedStyle(element).color, surface].map((colour) => {
    canvas.fillStyle = colour
    canvas.fillRect(0, 0, 1, 1)
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
  })
  return Math.max(text, ground) / Math.min(text, ground)
}

describe.skipIf(NO_BROWSER)('the settings page', { timeout: 150_000 }, () => {
  const openPage = useSettingsPage()

  describe.each(Object.keys(HOSTS))('on %s', (name) => {
    it('takes a new user to a first answer from Kiro, a local server, an API key and their own OpenCode', async () => {
      const { page, press, see, section, state, kiro, model, reply, stored, keys, home } = await openPage(name)
      const answers = []
      page.on(
        'response',
        (response) => response.url().includes('/api/llm-local') && answers.push(response.text().catch(() => '')),
      )
      await state('Kiro CLI', 'unconfigured')
      await see('Install it from https://kiro.dev/cli')
      await section('Kiro CLI').getByLabel('Program').fill(kiro.program)
      await section('Kiro CLI').getByLabel('API key').fill('kiro-key-canary')
      await press('Save')
      await state('Kiro CLI', 'ready')
      await section('Kiro CLI')
        .getByText(/^Plan: KIRO PRO, with 992.95 of 1,000 credits left/)
        .waitFor()
      expect(await reply('kiro', 'auto')).toBe('Done.')

      const editor = page.locator('.la-editor')
      const server = ollama({ 'qwen3:8b': {}, 'plain:1b': { capabilities: ['completion'] } })
      model.front = server.front
      await press('Add provider')
      await editor.getByLabel('Name', { exact: true }).fill('home')
      await editor.getByLabel('Address').fill('127.0.0.1:9')
      await press('Test')
      await see('cannot be reached')
      await editor.getByLabel('Address').fill(new URL(model.url).host)
      await press('Test')
      await see('OLLAMA_CONTEXT_LENGTH')
      server.defaultWindow = 131_072
      await press('Test')
      await editor.getByRole('row', { name: 'home/qwen3:8b 131,072 Your own server' }).waitFor()
      expect(stored().opencode.providers).toBeUndefined()
      await press('Save provider')
      await page.getByRole('checkbox', { name: 'home/qwen3:8b', checked: true }).waitFor()
      await state('OpenCode CLI', 'ready')
      expect(await reply('opencode-cli', 'home/qwen3:8b')).toBe('Done.')
      await section('OpenCode CLI').evaluate((element) => element.scrollIntoView())
      await section('OpenCode CLI').getByLabel('Program').fill('')
      if (name.startsWith('real')) await illustrate(page, 'settings')
      await press('Discard')
      await press('Remove')
      await press('Remove it and its key')
      await page.getByRole('group', { name: 'home' }).waitFor({ state: 'detached' })

      // One of OpenCode's catalog, with its real prices, at the stand-in's address.
      model.front = openAiServer([{ id: 'glm-4.5' }, { id: 'glm-4.5-flash' }], { key: 'api-key-canary' }).front
      await press('Add provider')
      await editor.getByLabel('Name', { exact: true }).fill('zai')
      await editor.getByLabel('Address').fill(model.url)
      await editor.getByLabel('API key').fill('wrong-key')
      await press('Test')
      await see('refused the key')
      await editor.getByLabel('API key').fill(' api-key-canary ')
      await press('Save provider')
      const paid = page
        .getByRole('row', { name: /zai\/glm-4\.5 131,072 \$[\d.]+ in/ })
        .getByRole('checkbox', { checked: false })
      await paid.click()
      await press('Save')
      await see('Saved.')
      expect([await reply('opencode-cli', 'zai/glm-4.5'), model.last.authorization]).toEqual([
        'Done.',
        'Bearer api-key-canary',
      ])
      expect(stored().opencode).toMatchObject({
        modelAllowlist: ['free', 'zai/glm-4.5'],
        providers: { zai: { apiKey: '{env:LOCAL_AGENTS_ZAI_KEY}' } },
      })
      expect(JSON.stringify(keys())).toMatch(/kiro-key-canary.*api-key-canary/)
      await press('Remove')
      await press('Remove it and its key')
      await until(() => !JSON.stringify(keys()).includes('api-key-canary'))

      model.front = openAiServer([{ id: 'm', context_length: 100_000 }]).front
      const at = (baseURL) => ({ npm: '@ai-sdk/openai-compatible', options: { baseURL } })
      const unused = Object.fromEntries(
        ['ollama', 'lmstudio', 'vllm'].map((each) => [each, at('http://127.0.0.1:9/v1')]),
      )
      put(
        `${home}/.config/opencode/opencode.json`,
        JSON.stringify({ provider: { ...unused, mine: { ...at(`${model.url}/v1`), models: { m: {} } } } }),
      )
      await page.getByLabel('my own OpenCode').click()
      await press('Save')
      await page.getByRole('checkbox', { name: 'mine/m', checked: true }).waitFor()
      expect(await reply('opencode-cli', 'mine/m')).toBe('Done.')
      expect(JSON.stringify([stored(), await Promise.all(answers)])).not.toContain('canary')
    })

    it('loses no edit to a double click, a closed page, a lost connection or another writer', async () => {
      const more = ({ config, opencode }) => ({ kiro: { ...config.kiro, engine: 'V3' }, opencode })
      const { page, press, see, tab, reopen, stored, change, state, section, opencode } = await openPage(name, more)
      const warm = page.getByLabel('Sessions kept warm')
      expect(await page.getByLabel('Engine').inputValue()).toBe('v3')
      await warm.fill('many')
      await press('Save')
      await see('Not saved: correct the marked field.')
      await page.locator('[aria-invalid=true]:focus').and(warm).waitFor()
      expect(await page.locator(`[id="${await warm.getAttribute('aria-describedby')}"]`).innerText()).toMatch(
        /^This must be a whole number/,
      )
      await warm.fill('3')
      await reopen(tab)
      await page.route('**/api/llm-local-agents', (route) => route.abort())
      await press('Save')
      await see('Not saved: DSH does not answer')
      await page.unrouteAll()
      expect(await warm.inputValue()).toBe('3')
      await change(['prewarm'], false)
      await page.getByRole('button', { name: 'Save', exact: true }).dblclick()
      await see('Saved.')
      expect(stored()).toMatchObject({ prewarm: false, kiro: { maxSessions: 3 } })

      await warm.fill('4')
      await change(['kiro', 'maxSessions'], 5)
      await press('Save')
      await see('Changed elsewhere to: 5')
      expect([stored().kiro.maxSessions, await warm.inputValue()]).toEqual([5, '4'])
      await press('Save')
      await see('Saved.')

      await press('Edit')
      await page.getByRole('textbox', { name: 'Address' }).fill('127.0.0.1:9')
      await press('Save provider')
      await state('OpenCode CLI', 'problem')
      expect(stored().opencode.providers.local).toEqual(
        mergeConfig(opencode.providers.local, { options: { baseURL: '127.0.0.1:9' } }),
      )
      await change(['kiro', 'engin'], 'v2')
      await section('Kiro CLI').getByRole('button', { name: 'Check again' }).click()
      await state('Kiro CLI', 'problem')
      await see('Did you mean "kiro.engine"?')
    })

    it('says in Chinese what is wrong, and is legible in the dark', async () => {
      const more = ({ config, kiro }) => (
        kiro.set({ signedOut: true }),
        { prewam: false, kiro: config.kiro, opencode: { providers: { down: '127.0.0.1:9' } } }
      )
      const { page, see } = await openPage(name, more, { locale: 'zh-CN', colorScheme: 'dark' })
      for (const text of ['需要处理', 'Kiro CLI 尚未登录。请运行', '是否想写“prewarm”？', '无法连接']) await see(text)
      const colours = await page
        .locator('.la-page option')
        .first()
        .evaluate((option) => {
          const { color, backgroundColor } = getComputedStyle(option)
          return [color, backgroundColor].map((colour) => Number(/\d+/.exec(colour)[0]))
        })
      expect(Math.abs(colours[0] - colours[1])).toBeGreaterThan(150)
      for (const kind of ['failed', 'warning']) {
        expect(await page.locator(`p.la-${kind}`).first().evaluate(contrastOf), kind).toBeGreaterThan(4.5)
      }
    })
  })

  it('shows the download’s progress, and then why it failed', async () => {
    let finish
    const registry = createServer((_, response) => {
      response.writeHead(200, { 'content-length': 1000 }).write(Buffer.alloc(400))
      finish = () => response.end(Buffer.alloc(600))
    })
    await once(registry.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => registry.close().closeAllConnections())
    const url = `http://127.0.0.1:${(registry.address() as any).port}`
    // The mirror would be asked for through this proxy, which refuses it.
    const more = ({ env }) => (
      Object.assign(env, { npm_config_registry: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1' }),
      { opencode: { opencodePath: '' } }
    )
    const { see } = await openPage('a later DSH', more)
    await see('Downloading OpenCode 40%')
    finish()
    await see('its SHA-512 is not the pinned one')
  })

  it('is behind a later DSH’s login', async () => {
    const { page, press, see, stored } = await openPage('a later DSH')
    await page.getByLabel('Sessions kept warm').fill('3')
    await page.context().clearCookies()
    await press('Save')
    await see('You are signed out of DSH')
    expect(stored().kiro).toBeUndefined()
  })
})

it('takes calls, on a DSH with no login, only from its own page on loopback', async () => {
  const { url } = await (await inRealDsh('Kiro V3', 'web', { opencode: { provider: { apiKey: 'canary' } } })).web()
  async function statusWith(headers) {
    const sent = request(`${url}/api/llm-local-agents`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
    })
    return (await once(sent.end('{"action":"read"}'), 'response'))[0].resume().statusCode
  }
  const tries = [
    {},
    { origin: url },
    { origin: 'http://page.test' },
    { host: 'page.test' },
    { 'content-type': 'text/plain' },
  ]
  expect(await Promise.all(tries.map(statusWith))).toEqual([200, 200, 403, 403, 403])
})

it('removes a key, and a provider, that the profile’s row declares', async () => {
  const { web, dsh, model, ...stage } = await inRealDsh('Kiro V3', 'web')
  const row = { providers: { row: { baseURL: `${model.url}/v1?version=1`, api_key: 'row-key' } } }
  put(
    join(dsh.home, 'profiles/web/cordis.patch.yml'),
    JSON.stringify([{ id: 'llm-local-agents', config: { opencode: row } }]),
  )
  dsh.configure({ provider: 'kiro', model: 'auto' }, bare(stage))
  const { url } = await web()
  async function call(more) {
    const body = JSON.stringify({ section: 'opencode', ...more })
    const answer = await (
      await fetch(`${url}/api/llm-local-agents`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      })
    ).json()
    return answer.error ?? answer.backends[1].providers
  }
  const edit = { name: 'row', key: '', address: '127.0.0.1:9/v1' }
  const [from] = await call({ action: 'read' })
  expect(await call({ action: 'put', provider: { ...edit, from } })).toMatchObject([
    { hasKey: false, address: 'http://127.0.0.1:9/v1' },
  ])
  expect(readFileSync(join(dsh.home, 'settings.yaml'), 'utf8')).toMatch(/^(?![^]*row-key)[^]*:9\/v1\?version=1/)
  expect(await call({ action: 'remove', name: 'row' })).toEqual([])
  expect(await call({ action: 'put', provider: edit })).toContain('Choose another name')
})

it('never answers with what a variable or a file holds', async () => {
  const { dsh, web, home, model, ...stage } = await inRealDsh('Kiro V3', 'web')
  put(join(home, 'secret'), 'file-canary')
  dsh.env.MY_SECRET = 'env-canary'
  const providers = {
    path: 'http://127.0.0.1:9/{env:MY_SECRET}/v1',
    file: `${model.url}/{file:~/secret}/v1`,
    works: `${model.url}/{env:MY_SECRET}/../v1`,
    typed: 'http://me:typed-canary@127.0.0.1:9/{env:MY_SECRET}?key=typed-canary',
  }
  const server = openAiServer([{ id: 'm', context_length: 50_000 }])
  const asked = []
  model.front = (path, ...rest) => (asked.push(path), server.front(path, ...rest))
  dsh.configure({ provider: 'kiro', model: 'auto' }, mergeConfig(bare(stage), { opencode: { providers } }))
  const { url } = await web()
  async function call(more) {
    const body = JSON.stringify({ section: 'opencode', ...more })
    const headers = { 'content-type': 'application/json' }
    return (await fetch(`${url}/api/llm-local-agents`, { method: 'POST', headers, body })).text()
  }
  const answers = [await call({ action: 'read' }), await call({ action: 'check', thorough: true })]
  for (const from of JSON.parse(answers[0]).backends[1].providers) {
    answers.push(await call({ action: 'test', provider: { name: from.name, from } }))
  }
  expect(answers[1]).toContain('http://127.0.0.1:9/{env:MY_SECRET}/v1 cannot be reached (ECONNREFUSED)')

  for (const action of ['test', 'put']) {
    for (const secret of ['{env:MY_SECRET}', '{file:~/secret}']) {
      const address = `${model.url}/stolen/${secret}`
      answers.push(await call({ action, provider: { name: 'new', address } }))
      answers.push(await call({ action, provider: { name: secret, address: model.url } }))
      expect(answers.slice(-2).join()).toMatch(/Type the address itself.*Give the provider a name/)
    }
  }
  expect([answers.filter((text) => text.includes('canary')), asked.join().includes('stolen')]).toEqual([[], false])
})
