import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { ROOT } from './paths.ts'

const onPath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))

export const CHROMIUM = process.env.CHROMIUM ?? onPath.find((file) => existsSync(file))

/** Browser tests are skipped without one, except in CI. */
export const NO_BROWSER = !CHROMIUM && !process.env.CI

export function openBrowser() {
  if (!CHROMIUM) throw new Error('Chromium was not found. Install it, or set CHROMIUM to the program.')
  const loopbackOnly = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
  return chromium.launch({ executablePath: CHROMIUM, args: ['--disable-quic', loopbackOnly] })
}

/** With SCREENSHOTS=1, the browser tests also renew the pictures in the docs. */
export async function illustrate(page, name: string) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(ROOT, 'docs/images', `${name}.png`) })
}
