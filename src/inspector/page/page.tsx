/** @jsxImportSource preact */
/** The offline page: one session at one moment. */
import { type VNode, render } from 'preact'
import { useState } from 'preact/hooks'
import type { Trace } from '../entry.ts'
import { Chart, loadDiagrams } from './chart.tsx'
import { Chats, chatRows, titleOf } from './chats.tsx'
import { Headline } from './headline.tsx'
import { Lanes } from './lanes.tsx'
import type { SessionRecord } from './session.ts'
import { Stately } from './stately.tsx'
import { change, chosenId, labelOf, openFile, page, savedTrace, sessions, start, timeIn } from './store.ts'
import { callsIn, clock, sharedBy, storyAt } from './story.ts'
import { Calls, Timeline } from './timeline.tsx'

function Connection(): VNode {
  const { connection, cursor } = page
  const text = savedTrace()
    ? 'saved trace'
    : connection === 'lost'
      ? 'disconnected'
      : cursor
        ? `paused at ${clock(cursor.at)}`
        : connection
  return (
    <span id="connection" role="status" class={text === 'live' ? 'live' : ''}>
      {text}
    </span>
  )
}

function Origin({ trace: { savedAt, versions = {} } }: { trace: Trace }): VNode {
  const words = savedAt
    ? [`Saved ${new Date(savedAt).toLocaleString('sv')}`, ...Object.entries(versions).map((each) => each.join(' '))]
    : ['This trace does not say when it was saved, so its clocks stand at its last event.']
  return <small>{words.join(' · ')}</small>
}

function View({ session }: { session: SessionRecord }): VNode {
  const { cursor } = page
  const [moment, story] = [session.at(cursor), storyAt(session, cursor)]
  const now = cursor?.at ?? timeIn(session)
  const trace = savedTrace()
  return (
    <>
      <main>
        <p id="about">
          <b>{titleOf(session)}</b>{' '}
          {[labelOf(session.id).folder, session.provider, moment.model].filter(Boolean).join(' · ')}
          {trace && <Origin trace={trace} />}
        </p>
        <Headline story={story} moment={moment} now={now} isAside={session.aside !== undefined} />
        <Lanes entries={session.entries} end={timeIn(session)} />
        <Chart
          machines={[...moment.running.values(), ...sharedBy(session, cursor)]}
          headlineMachine={story.headlineMachine}
        />
      </main>
      <aside>
        <Calls calls={callsIn(moment)} now={now} />
        <Timeline key={session.id} session={session} />
      </aside>
    </>
  )
}

/** A browser reports no change if the same file is picked again, so the input is emptied. */
function pickFile(input: HTMLInputElement): void {
  void openFile(input.files?.[0])
  input.value = ''
}

function App(): VNode {
  const [showsStately, showStately] = useState(false)
  const rows = chatRows()
  // Once a chat is in view, it stays, whatever the others do.
  if (!chosenId() && rows[0] && page.connection === 'live' && !savedTrace()) {
    history.replaceState(null, '', `#${encodeURIComponent(rows[0].session.id)}`)
  }
  const selected =
    sessions().get(chosenId()) ?? (savedTrace() ? (rows[0]?.session ?? [...sessions().values()][0]) : undefined)
  const isLost = page.connection === 'lost' && !page.opened
  return (
    <>
      <header>
        <h1>Local agents</h1>
        <Connection />
        <p>
          Stately’s page is hosted by Stately. It gets the charts, states, event types, ids, tool names, sizes and
          times; never prompts, arguments, results or titles.
        </p>
        {page.opened && <button onClick={() => change({ opened: undefined, cursor: undefined })}>Close trace</button>}
        <label class="button">
          Open a trace
          <input type="file" accept=".json" onChange={({ currentTarget }) => pickFile(currentTarget)} />
        </label>
        <button onClick={() => showStately(!showsStately)}>{showsStately ? 'Close Stately' : 'Open in Stately'}</button>
      </header>
      <div id="notice" role="alert" hidden={!isLost && !page.fileProblem}>
        {isLost && (
          <p>
            {page.heardAt
              ? `DSH has not answered since ${clock(page.heardAt)}, and the clocks stand at that time.`
              : 'DSH does not answer.'}{' '}
            It has stopped, or the inspector was turned off. Type "/agents inspect" in a chat to get the inspector’s
            current address.
          </p>
        )}
        {page.fileProblem && (
          <p>
            {page.fileProblem} <button onClick={() => change({ fileProblem: undefined })}>Dismiss</button>
          </p>
        )}
      </div>
      <Chats rows={rows} selected={selected} />
      {selected ? (
        <View session={selected} />
      ) : (
        <main>
          <h2>{chosenId() ? 'Nothing is recorded for this chat since DSH started' : 'No chat yet'}</h2>
          <p>Send a message in DSH to a Kiro or OpenCode model, or drop a saved trace here.</p>
        </main>
      )}
      {showsStately && <Stately key={page.opened} trace={page.opened?.trace} />}
    </>
  )
}

addEventListener('dragover', (event) => event.preventDefault())
addEventListener('drop', (event) => {
  event.preventDefault()
  void openFile(event.dataTransfer?.files[0])
})
await loadDiagrams()
start(() => render(<App />, document.body))
