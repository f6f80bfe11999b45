/**
 * Some models' own syntax for a tool call leaks into the text just before the call. This holds back the end of a
 * streamed text while it could be that marker. The same characters anywhere else are passed on.
 */

/** deepseek-3.2's, on Kiro. */
const MARKER = '<｜DSML｜function_calls'

export class CallMarkerFilter {
  #held = ''

  /** Returns the text that is now known not to be a marker before a call. */
  pass(text: string): string {
    const all = this.#held + text
    const start = all.lastIndexOf('<')
    const end = start < 0 ? '' : all.slice(start)
    this.#held = MARKER.startsWith(end) || isMarker(end) ? end : ''
    return all.slice(0, all.length - this.#held.length)
  }

  /** The text has ended. Returns what is left of it. */
  end(isBeforeCall: boolean): string {
    const held = this.#held
    this.#held = ''
    return isBeforeCall && isMarker(held) ? '' : held
  }
}

const isMarker = (text: string): boolean => text.startsWith(MARKER) && /^>?\s*$/.test(text.slice(MARKER.length))
