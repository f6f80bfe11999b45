/** A browser for the tests of one file. A page fails its test if it throws. */
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { openBrowser } from './browser.ts'

export function usePages() {
  let browser
  beforeAll(async () => void (browser = await openBrowser()))
  afterAll(() => browser.close())
  async function newContext() {
    const context = await browser.newContext()
    onTestFinished(() => context.close())
    return context
  }
  return Object.assign(visit, { newContext })

  async function visit(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: 'en-US', ...options })
    const errors = []
    page.on('pageerror', (error) => errors.push(error.message))
    page.setDefaultTimeout(20_000)
    onTestFinished(() => page.close().then(() => expect(errors).toEqual([])))
    await page.goto(url)
    const press = (name) => page.getByRole('button', { name, exact: true }).click()
    return { page, press, see: (text) => page.getByText(text).first().waitFor() }
  }
}
