/** @jsxImportSource preact */
/** Stately's hosted inspector in a frame, which is given the event stream or an opened trace. Nothing is sent before this is shown. */
import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Trace } from '../entry.ts'
import { StatelyFeed } from '../stately.ts'
import { page } from './store.ts'

const STATELY = 'https://stately.ai'

/** A frame does not say when it has failed to load. */
const PATIENCE_MS = 5000

export function Stately({ trace }: { trace: Trace | undefined }): VNode {
  const frame = useRef<HTMLIFrameElement>(null)
  const [isSilent, setSilent] = useState(false)
  useLayoutEffect(() => {
    let events: EventSource | undefined
    const timer = setTimeout(() => setSilent(true), PATIENCE_MS)
    function onMessage({ origin, source, data }: MessageEvent<{ type?: unknown } | null>): void {
      const viewer = frame.current?.contentWindow
      if (!viewer || source !== viewer || origin !== STATELY || data?.type !== '@statelyai.connected') return
      clearTimeout(timer)
      setSilent(false)
      if (trace) return new StatelyFeed(page.definitions, (message) => viewer.postMessage(message, STATELY)).play(trace)
      // A stream of its own, which begins with every running machine's definition.
      events?.close()
      events = new EventSource('events')
      events.addEventListener('message', (message: MessageEvent<string>) =>
        viewer.postMessage(JSON.parse(message.data), STATELY),
      )
    }
    addEventListener('message', onMessage)
    return () => {
      clearTimeout(timer)
      events?.close()
      removeEventListener('message', onMessage)
    }
  }, [])
  return (
    <div id="stately">
      {isSilent && <p role="alert">Stately’s page has not answered. It needs the internet; this page does not.</p>}
      <iframe ref={frame} src={`${STATELY}/inspect`} referrerPolicy="no-referrer" title="Stately inspector" />
    </div>
  )
}
