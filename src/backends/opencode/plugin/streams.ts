/** The provider's response on its way to OpenCode's parser. It is watched for signs of life, and perhaps repaired. */
import { createParser } from 'eventsource-parser'
import { parseObject } from '../../../system/json.ts'
import { Repair } from './repair.ts'

/** `progressed`: the model or its server is at work. `keptAlive`: only the connection is. */
export type SignOfLife = 'progressed' | 'keptAlive'

type ReportSign = (sign: SignOfLife) => void

/** Passes any protocol through as it is. */
export function watching({ headers }: Response, report: ReportSign): TransformStream<Uint8Array, Uint8Array> {
  const hasEvents = headers.get('content-type')?.includes('event-stream')
  const decoder = new TextDecoder()
  const parser = createParser({ onEvent: ({ event = '' }) => /^(ping|keepalive)$/.test(event) || report('progressed') })
  return new TransformStream({
    transform(bytes, stream) {
      report(hasEvents ? 'keptAlive' : 'progressed')
      if (hasEvents) parser.feed(decoder.decode(bytes, { stream: true }))
      stream.enqueue(bytes)
    },
  })
}

/** Passes a chat-completions stream through `Repair`. */
export function repairing(report: ReportSign): TransformStream<Uint8Array, Uint8Array> {
  const [decoder, encoder] = [new TextDecoder(), new TextEncoder()]
  let output: TransformStreamDefaultController<Uint8Array> | undefined
  const repair = new Repair((data) => output?.enqueue(encoder.encode(`data: ${data.replaceAll('\n', '\ndata: ')}\n\n`)))
  /** The lines of a body that is plain JSON or HTML, from a server that does not stream. */
  let plain: string[] | undefined = []
  let hasEnded = false
  const parser = createParser({
    onEvent({ data }) {
      plain = undefined
      // Half an event at the end means that the connection was cut, which a retry can cure.
      if (hasEnded && !parseObject(data)) return
      if (repair.read(data)) report('progressed')
    },
    onError({ line = '', field, value }) {
      // Older llama.cpp sends an error as a field of that name.
      if (field === 'error') repair.read(JSON.stringify({ error: parseObject(value ?? '') ?? value }))
      else plain?.push(line)
    },
  })
  return new TransformStream({
    start: (stream) => void (output = stream),
    transform(bytes) {
      report('keptAlive')
      parser.feed(decoder.decode(bytes, { stream: true }))
    },
    flush() {
      // Some servers leave out the blank line after their last event.
      hasEnded = true
      parser.feed('\n\n')
      if (plain?.join('').trim()) repair.read(plain.join('\n'))
      repair.end()
    },
  })
}
