/** The settings page in a browser, on real DSH and on the stand-in for later ones. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { laterDsh } from '../support/later-dsh.ts'
import { usePages } from '../support/pages.ts'
import { OPENCODE } from '../support/paths.ts'
import { mergeConfig, setStage } from '../support/stage.ts'
import { inRealDsh } from './support.ts'

/** No provider is declared. The variables only keep OpenCode off the network. */
export const bare = ({ dataDir, opencode }) => ({
  dataDir,
  opencode: { opencodePath: OPENCODE, passEnv: opencode.passEnv },
})

export const HOSTS = {
  async 'real DSH 0.1.0-rc.8'(more) {
    const stage = await inRealDsh('Kiro V3', 'web')
    const { dsh } = stage
    dsh.configure({ provider: 'kiro', model: 'auto' }, mergeConfig(bare(stage), await more(stage)))
    const server = await stage.web()
    const read = (name) => (existsSync(join(dsh.home, name)) ? parse(readFileSync(join(dsh.home, name), 'utf8')) : {})
    return {
      ...stage,
      url: server.url,
      server,
      stored: () => read('settings.yaml')['llm-local-agents'],
      keys: () => read('.credentials.yaml') ?? {},
      change: (path, value) =>
        server.call('settings.mutate', { ns: 'llm-local-agents', ops: [{ op: 'set', path, value }] }),
      async reply(provider, model) {
        const chat = await server.open()
        await chat.select({ provider, model })
        const reason = await chat.turn('Hi')
        return reason.kind === 'completed' ? 'Done.' : reason
      },
      async open({ page, press }, isChinese) {
        for (const name of isChinese ? ['继续', '设置', '插件'] : ['Continue', 'Settings', 'Plugins']) await press(name)
        await page.locator('.la-header').click()
      },
      reopen: async ({ page }) => page.locator('.la-header').dblclick(),
    }
  },
  async 'a later DSH'(more) {
    const stage = await setStage('Kiro V3', { quickChecks: true })
    const open = ({ page }) => page.locator('[data-plugin-package] button').first().click()
    async function reopen(tab) {
      await tab.page.locator('[data-plugin-detail] button').first().click()
      await open(tab)
    }
    return { ...stage, ...(await laterDsh(stage, mergeConfig(bare(stage), await more(stage)))), open, reopen }
  },
}

export const [REAL, LATER] = Object.keys(HOSTS)

export function useSettingsPage() {
  const visit = usePages()

  async function openTab(host, options: any = {}) {
    const tab = await visit(host.url, options)
    await host.open(tab, options.locale === 'zh-CN')
    const section = (title) => tab.page.getByRole('region', { name: title })
    const state = (title, wanted) => section(title).locator(`[data-state="${wanted}"]`).waitFor()
    return { ...tab, tab, section, state }
  }

  async function openPage(name, more: (stage) => any = () => ({}), options = {}) {
    const host = await HOSTS[name](more)
    return { ...host, ...(await openTab(host, options)), anotherTab: () => openTab(host, options) }
  }
  return Object.assign(openPage, { visit })
}
