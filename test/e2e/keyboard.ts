/** Uses a page with the keyboard alone. */
import { expect } from 'vitest'

export function keyboardOf(page) {
  const { keyboard } = page

  /** Presses Tab until the control has the focus. It must then be in sight, and not under the Save bar. */
  async function tabTo(control) {
    await control.waitFor()
    const place = () =>
      control.evaluate((element) => {
        const active = document.activeElement
        if (active === element) return 'here'
        return active.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING ? 'Shift+Tab' : 'Tab'
      })
    for (let presses = 0, key = await place(); key !== 'here'; key = await place()) {
      expect(presses++, 'presses of Tab').toBeLessThan(150)
      await keyboard.press(key)
    }
    const isOnTop = await control.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect()
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2))
    })
    expect(isOnTop, 'the focused control is in sight').toBe(true)
  }

  const hasFocus = () => page.locator('.la-page :focus').waitFor()
  return {
    hasFocus,
    async press(name, within = page.locator('.la-page')) {
      await tabTo(within.getByRole('button', { name, exact: true, disabled: false }))
      await keyboard.press('Enter')
      await hasFocus()
    },
    /** In a list, typing chooses an option. */
    async type(label, text, within = page.locator('.la-page')) {
      await tabTo(within.getByLabel(label, { exact: true }))
      await keyboard.type(text)
    },
  }
}
