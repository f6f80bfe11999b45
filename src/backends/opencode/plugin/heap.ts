/** Without `engineOptions`, OpenCode's runtime lets garbage pile up. Collecting it saves up to 75 MB over 500 requests. */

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
