/** Plays frames of the real kiro-cli, which `test/support/recordings.ts` has cut into a start, turns and a replay. */
import { readFileSync } from 'node:fs'
import { RpcError } from './models.ts'
import { profileNames } from './profile.ts'
import { record } from './switches.ts'
import { Transcript } from './transcript.ts'

export const readRecording = ({ recording }) => recording && JSON.parse(readFileSync(recording, 'utf8'))

/** Sends the frames in order. The one with neither a method nor a call is the response, which it resolves with. */
function play(frames, session, words = {}) {
  const { promise, resolve, reject } = Promise.withResolvers()
  const values = new Map(Object.entries({ $session: session.id, ...words }))
  void (async () => {
    for (const frame of JSON.parse(JSON.stringify(frames), (_, value) => values.get(value) ?? value)) {
      const { method, params, id, result, error, call } = frame
      if (call) {
        await session.mcp.send('tools/call', { name: call.name, arguments: call.input }).result
      } else if (!method) {
        if (error) reject(new RpcError(error))
        else resolve(result)
        // So that the response is written before the frames that follow it.
        await new Promise(setImmediate)
      } else if (id === undefined) {
        session.wire.notify(method, params)
      } else record('asked', { method, answer: await session.wire.ask(method, params) })
    }
  })().catch(() => {}) // The plugin has hung up.
  return promise
}

function attach(session, { cwd, mcpServers: [server] }) {
  session.isRecorded = true
  session.profile = { name: profileNames()[0] }
  session.transcript = new Transcript(session.id, session.v3 && cwd).open([])
  void session.connect(server)
}

export function playOpening(frames, session, params) {
  attach(session, params)
  return play(frames, session)
}

/** A recording has no switch to our profile, so a test supplies the frames that follow one. */
export function playSwitch(recording, session) {
  if (recording?.afterSwitch) void play(recording.afterSwitch, session)
}

/** The prompt names the turn. */
export function playTurn({ turns }, session, prompt) {
  const text = prompt.map((block) => block.text).join('')
  record('prompt', { text })
  session.transcript.save([{ role: 'user', content: text }], [])
  return play(turns[Number(text.match(/(?<=Play turn )\d+/g).at(-1))], session)
}

/** `$prompt` stands for what this session was sent, in place of what the recorded one was. */
export function playLoad({ replay }, session, params) {
  attach(session, params)
  return play(replay, session, { $prompt: session.transcript.read()[0].content })
}
