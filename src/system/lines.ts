/** Splits an agent's stdout into lines, with a bound on what one line may hold in memory. */
import { Fault } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'

export const MAX_LINE_BYTES = 64 * 2 ** 20

const NEWLINE = 0x0a

/** Returns a function that takes each chunk and gives the lines that it completes. */
export function lineReader(maxBytes: number = MAX_LINE_BYTES): (chunk: Buffer) => string[] {
  let partial: Buffer[] = []
  let size = 0
  return (chunk) => {
    const first = chunk.indexOf(NEWLINE)
    size += first < 0 ? chunk.length : first
    if (size > maxBytes) {
      partial = []
      throw new Fault(
        'INVALID_REQUEST',
        say`The agent sent a line of over ${maxBytes / 2 ** 20} MiB, and was stopped. Ask for less output, or choose another model.`,
      )
    }
    if (first < 0) {
      partial.push(chunk)
      return []
    }
    // A newline byte is never part of a longer UTF-8 character, so whole lines decode safely.
    const last = chunk.lastIndexOf(NEWLINE)
    const lines = Buffer.concat([...partial, chunk.subarray(0, last)])
      .toString()
      .split('\n')
    partial = [chunk.subarray(last + 1)]
    size = chunk.length - last - 1
    return lines
  }
}
