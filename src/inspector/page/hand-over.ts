/** Shows Stately's hosted inspector in a frame, and forwards the event stream to it. Nothing is sent before the click. */
import { make, part } from './dom.ts'

const STATELY = 'https://stately.ai'

export function offerStately(): void {
  const button = part('stately', HTMLButtonElement)
  let frame: HTMLIFrameElement | undefined
  let events: EventSource | undefined

  button.addEventListener('click', () => {
    events?.close()
    frame?.remove()
    frame = frame
      ? undefined
      : make('iframe', { src: `${STATELY}/inspect`, referrerPolicy: 'no-referrer', title: 'Stately inspector' })
    if (frame) document.body.append(frame)
    button.textContent = frame ? 'Close Stately' : 'Open in Stately'
  })

  window.addEventListener('message', ({ origin, source, data }: MessageEvent<{ type?: unknown } | null>) => {
    const viewer = frame?.contentWindow
    if (!viewer || source !== viewer || origin !== STATELY || data?.type !== '@statelyai.connected') return
    // A stream of its own, which begins with every running machine's definition.
    events?.close()
    events = new EventSource('events')
    events.addEventListener('message', (message: MessageEvent<string>) =>
      viewer.postMessage(JSON.parse(message.data), STATELY),
    )
  })
}
