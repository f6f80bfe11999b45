/** Without `engineOptions`, OpenCode's runtime lets 300 MB of garbage pile up over a few hundred requests. */

declare const Bun: { gc(full: boolean): void }

const MAX_GROWTH_BYTES = 48 * 2 ** 20

let smallest = Infinity

/** Called after a reply has been sent. A full collection pauses any other request for about 100 ms. */
export function collectIfGrown(): void {
  const { heapUsed } = process.memoryUsage()
  smallest = Math.min(smallest, heapUsed)
  if (heapUsed - smallest < MAX_GROWTH_BYTES) return
  Bun.gc(true)
  smallest = process.memoryUsage().heapUsed
}
