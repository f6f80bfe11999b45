/** A timer for timeouts, which does not take time that this process spent suspended for silence from another. */

/** Later than this, the process was suspended (Ctrl-Z, sleep) or its event loop was blocked. */
const LATE_MS = 100

const CATCH_UP_MS = 5000

/**
 * Node runs due timers before it reads pipes and sockets, so after a suspension a timeout would beat a reply that came
 * in time. A timer that fires late therefore waits once more. Returns the function that cancels it.
 */
export function startTimer(ms: number, fire: () => void): () => void {
  const due = performance.now() + ms
  let timer = setTimeout(() => {
    if (performance.now() - due < LATE_MS) fire()
    else timer = setTimeout(fire, Math.min(ms, CATCH_UP_MS))
  }, ms)
  return () => clearTimeout(timer)
}
