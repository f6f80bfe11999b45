import { once } from 'node:events'
import { createServer } from 'node:http'
import { describe, expect, it, onTestFinished } from 'vitest'
import { NO_BROWSER } from '../support/browser.ts'
import { openAiServer } from '../support/local-servers.ts'
import { LATER, useSettingsPage } from './settings-hosts.ts'

describe.skipIf(NO_BROWSER)('the settings page is true, and loses nothing', { timeout: 150_000 }, () => {
  const openPage = useSettingsPage()
  const comeBack = (page) => page.evaluate(() => dispatchEvent(new Event('focus')))

  it('sets up a server with no list, refuses a web server, and follows a server and a login', async () => {
    const more = ({ config, kiro }) => (kiro.set({ signedOut: true }), { kiro: config.kiro })
    const { page, press, see, state, model, kiro, stored, reply } = await openPage(LATER, more)
    await state('Kiro CLI', 'problem')
    kiro.set({ signedOut: false })
    await comeBack(page)
    await state('Kiro CLI', 'ready')

    let status
    const site = createServer((_, response) => response.writeHead(status, { 'content-type': 'text/html' }).end('<p>'))
    await once(site.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => site.close().closeAllConnections())
    const field = (label) => page.locator('.la-editor').getByLabel(label, { exact: true })
    await press('Add provider')
    await field('Name').fill('plain')
    await field('Models').fill('one， two')
    await field('Context window').fill('large')
    await field('Address').fill(`127.0.0.1:${(site.address() as any).port}`)
    await press('Save')
    await see('This must be a number of tokens')
    await page.locator('[aria-invalid=true]:focus').and(field('Context window')).waitFor()
    await field('Context window').fill('200k')
    for (status of [405, 200]) {
      await press('Test')
      await see(`answers, but not as a model server (HTTP ${status})`)
    }

    await field('Address').fill(`${model.url}/v1`)
    await see('Unsaved changes')
    const asked = page.waitForEvent('dialog')
    await page.evaluate(() => void setTimeout(() => location.reload()))
    await (await asked).dismiss()
    await press('Save')
    await see('Saved.')
    await state('OpenCode CLI', 'ready')
    expect([stored().opencode.providers.plain.models, await reply('opencode-cli', 'plain/two')]).toEqual([
      ['one', 'two'],
      'Done.',
    ])
    await model.close()
    await state('OpenCode CLI', 'problem')
  })

  it('keeps two tabs from overwriting each other, and a double click from removing', async () => {
    const more = ({ opencode }) => ({ opencode })
    const first = await openPage(LATER, more)
    const second = await first.anotherTab()
    const local = () => first.stored().opencode.providers.local
    const edit = async ({ page, press }, label, text) => {
      await press('Edit')
      await page.locator('.la-editor').getByLabel(label).fill(text)
    }
    await edit(first, 'Context window', '90000')
    await edit(second, 'Context window', '80000')
    await first.press('Save provider')
    await first.page.locator('.la-editor').waitFor({ state: 'detached' })
    await second.press('Save provider')
    await second.see('changed elsewhere')
    expect(local().contextWindow).toBe(90_000)

    await first.page.getByRole('button', { name: 'Remove', exact: true }).dblclick()
    await first.press('Remove it and its key')
    await first.page.getByRole('group', { name: 'local' }).waitFor({ state: 'detached' })
    await second.press('Save provider')
    await second.see('removed elsewhere')
    expect(local()).toBeFalsy()
  })

  it('saves the ticks that it shows when the switch for paid models changes, and fits 600 px', async () => {
    const priced = { pricing: { prompt: '0.000001', completion: '0.000002' }, context_length: 200_000 }
    const cost = { cost: { input: 1, output: 2 } }
    const more = ({ model }) => {
      model.front = openAiServer(['a-long-model-name', 'b'].map((id) => ({ id, ...priced }))).front
      const shop = { baseURL: model.url, models: { 'a-long-model-name': cost, b: cost } }
      return { opencode: { freeOnly: false, providers: { shop } } }
    }
    const { page, press, see, state, reply, change } = await openPage(LATER, more, {
      viewport: { width: 600, height: 800 },
    })
    const [a, b] = ['shop/a-long-model-name', 'shop/b'].map((name) => page.getByRole('checkbox', { name, exact: true }))
    const flip = () => page.getByLabel('Allow no paid model unless it is ticked').click()
    async function save() {
      await press('Save')
      await see('Saved.')
      await state('OpenCode CLI', 'ready')
      return [await a.isChecked(), await b.isChecked(), (await reply('opencode-cli', 'shop/b')) === 'Done.']
    }
    expect((await a.locator('..').boundingBox()).height).toBeLessThan(45)
    await flip()
    await a.check()
    expect(await save()).toEqual([true, false, false])
    await flip()
    expect(await save()).toEqual([true, true, true])

    await change(['opencode', 'modelAllowlist'], [])
    await change(['opencode', 'freeOnly'], true)
    await comeBack(page)
    await page.getByRole('switch', { name: 'Allow no paid model', checked: true }).waitFor()
    await page.getByRole('checkbox', { name: 'shop/b', checked: false }).waitFor()
  })
})
