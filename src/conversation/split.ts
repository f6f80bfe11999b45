/** Splits a prompt that an agent might cut into several, of which the model is asked to answer only the last. */
import type { Part } from './message.ts'

/** Room for the two notes around a piece. */
const NOTE_BYTES = 1000

export function splitPrompt(prompt: Part[], maxBytes: number, marker: string): Part[][] {
  const bytes = prompt.reduce((sum, part) => sum + (part.type === 'text' ? Buffer.byteLength(part.text) : 0), 0)
  if (bytes <= maxBytes) return [prompt]

  const pieces = cut(prompt, maxBytes - NOTE_BYTES)
  const note = (text: string): string => `<context-${marker} source="dsh">\n${text}\n</context-${marker}>\n`
  return pieces.map((piece, at): Part[] => {
    const place = `This is part ${at + 1} of ${pieces.length} of one long message. Each part goes on exactly where the last one stopped.`
    if (at === pieces.length - 1) {
      const text = note(`${place} Answer the whole message now. The user did not see your replies to the other parts.`)
      return [{ type: 'text', text }, ...piece]
    }
    const wait = `\n${note('More follows. Call no tool, and reply only "OK".')}`
    return [{ type: 'text', text: note(place) }, ...piece, { type: 'text', text: wait }]
  })
}

function cut(prompt: Part[], maxBytes: number): Part[][] {
  const [encoder, buffer] = [new TextEncoder(), new Uint8Array(maxBytes)]
  const pieces: Part[][] = []
  let piece: Part[] = []
  let room = maxBytes
  for (const part of prompt) {
    if (part.type === 'image') {
      piece.push(part)
      continue
    }
    for (let rest = part.text; ;) {
      const { read, written } = encoder.encodeInto(rest, buffer.subarray(0, room))
      // At the end of a line if one is near, so that no tag is cut in two.
      const lineEnd = rest.slice(0, read).lastIndexOf('\n') + 1
      const end = read < rest.length && lineEnd > 0 && read - lineEnd < NOTE_BYTES ? lineEnd : read
      if (end > 0) piece.push({ type: 'text', text: rest.slice(0, end) })
      rest = rest.slice(end)
      room -= written
      if (!rest) break
      pieces.push(piece)
      piece = []
      room = maxBytes
    }
  }
  return [...pieces, piece]
}
