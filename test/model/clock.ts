/** A simulated `setTimeout` that lets promises settle between one deadline and the next. */
export const settle = () => new Promise((settled) => setImmediate(settled))

export class Clock {
  now = 0
  readonly timers = new Set<{ at: number; fire: () => void }>()

  setTimeout = (callback, ms, ...args) => {
    const timer = { at: this.now + ms, fire: () => callback(...args) }
    this.timers.add(timer)
    return timer
  }

  clearTimeout = (timer) => void this.timers.delete(timer)

  async advance(ms: number) {
    const end = this.now + ms
    for (;;) {
      const [next] = [...this.timers].sort((a, b) => a.at - b.at)
      if (!next || next.at > end) break
      this.timers.delete(next)
      this.now = next.at
      next.fire()
      await settle()
    }
    this.now = end
  }
}
