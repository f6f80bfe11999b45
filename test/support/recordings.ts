/**
 * Reads recordings of `kiro-cli acp`. A connection begins with a line `{"about": {engine, startup?, server?, error?}}`,
 * and every other line is `{"from": "agent" | "client", "msg"}`. A file from `doctor --live` has several connections.
 */
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { PROFILE } from '../../src/backends/kiro/home.ts'

export const updateOf = (frame) => frame.params?.update ?? {}
export const metaOf = (frame) => updateOf(frame)._meta?.kiro ?? {}

const isResponse = (frame) => !frame.method
const opensSession = ({ result }) => result?.sessionId && result.modes && !result._meta?.kiro?.parentSessionId
const endsLoad = ({ result }) => result?.modes && !result.sessionId

/** The first frame that only a turn has. */
const beginsTurn = (frame) =>
  /^(agent_|tool_call|stream_|retry_)/.test(updateOf(frame).sessionUpdate) || metaOf(frame).kind === 'turn_start'

export function readRecordings(folder: string) {
  const files = readdirSync(folder).filter((name) => name.endsWith('.jsonl'))
  return files.flatMap((file) => {
    const connections = readFileSync(join(folder, file), 'utf8')
      .trim()
      .split(/\n(?=\{"about")/)
    return connections.map((connection, at) => {
      const [{ about }, ...lines] = connection.split('\n').map((line) => JSON.parse(line))
      const name = connections.length > 1 ? `${file}, connection ${at + 1}` : file
      return { name, about, ...(about.by ? cutAtRequests : cutByContent)(renamed(lines, about), about) }
    })
  })
}

function renamed(lines, about) {
  const frames = lines.filter(({ from }) => from === 'agent').map(({ msg }) => msg)
  const sessionId =
    frames.find(opensSession)?.result.sessionId ?? frames.find(({ params }) => params?.sessionId)?.params.sessionId
  return JSON.parse(
    JSON.stringify(lines)
      .replaceAll(`"${sessionId}"`, '"$session"')
      .replaceAll(`"${about.server}"`, '"dsh"')
      .replaceAll(`@${about.server}/`, '@dsh/'),
  )
}

/** For the doctor's file. It leaves out a turn that the doctor cancelled or left, since a chat would not have. */
function cutAtRequests(lines) {
  const isRequest = (method) => (line) => line.from === 'client' && line.msg.method === method
  const answerTo = (request) =>
    lines.find(({ from, msg }) => from === 'agent' && isResponse(msg) && msg.id === request?.msg.id)
  const framesOf = (some, answer) =>
    some.filter((line) => line === answer || (line.from === 'agent' && !isResponse(line.msg))).map(({ msg }) => msg)

  const prompts = lines.filter(isRequest('session/prompt'))
  const created = answerTo(lines.find(isRequest('session/new')))
  const turns = prompts.flatMap((prompt) => {
    const during = lines.slice(lines.indexOf(prompt), lines.indexOf(answerTo(prompt)) + 1)
    return during.length === 0 || during.some(isRequest('session/cancel')) ? [] : [framesOf(during, during.at(-1))]
  })
  return {
    initialize: answerTo(lines.find(isRequest('initialize')))?.msg.result,
    opening: created && framesOf(lines.slice(0, prompts[0] && lines.indexOf(prompts[0])), created),
    turns,
    loads: [],
  }
}

/** For other clients' recordings, most of which have only the agent's side. */
function cutByContent(lines, about) {
  const rest = lines.filter(({ from }) => from === 'agent').map(({ msg }) => msg)
  const initialize = rest[0].result?.protocolVersion ? rest.shift().result : undefined

  const parts = { opening: [], turns: [], loads: [] }
  let current = initialize ? parts.opening : undefined
  for (const frame of rest) {
    const isOver = !current || current === parts.opening || current.some(isResponse)
    const isError = frame.error && current !== parts.opening
    if (isOver && updateOf(frame).sessionUpdate === 'user_message_chunk') parts.loads.push((current = []))
    else if (isOver && (beginsTurn(frame) || isError || (!current && frame.method === '_kiro.dev/metadata'))) {
      parts.turns.push((current = []))
    }
    // Responses to requests that the plugin does not make are left out.
    const answers = current === parts.opening ? opensSession(frame) : endsLoad(frame) || frame.result?.stopReason
    if (!isResponse(frame) || frame.error || answers) current?.push(frame)
  }
  return { initialize, ...parts, opening: initialize && about.startup !== false ? parts.opening : undefined }
}

/** None was recorded with our profile. This makes it the current one. */
export function underOurProfile(frames) {
  return JSON.parse(JSON.stringify(frames), (key, value) => {
    if (key === 'modes') return { currentModeId: PROFILE, availableModes: [...value.availableModes, { id: PROFILE }] }
    return value?.id === 'mode' ? { ...value, currentValue: PROFILE } : value
  })
}

/** Offers our profile as a mode, but stays in the recorded one, with its tools. */
export const offeringOurProfile = (frames) =>
  JSON.parse(JSON.stringify(frames), (key, value) => (key === 'availableModes' ? [...value, { id: PROFILE }] : value))

/** Also takes the built-ins out of the lists of tools, as that profile would. */
export function isolated(frames) {
  return JSON.parse(JSON.stringify(underOurProfile(frames)), (key, value) =>
    (key === 'tools' || key === 'tags') && Array.isArray(value)
      ? value.filter(({ source }) => !/built-?in/.test(source))
      : value,
  )
}

/** The call that a frame announces to the bridge, if it does. */
export function callIn(frame) {
  const { sessionUpdate, toolCallId: id, title, rawInput } = updateOf(frame)
  const { serverName, mcpServerName } = metaOf(frame)
  if (sessionUpdate !== 'tool_call' || (serverName ?? mcpServerName) !== 'dsh') return undefined
  return { id, name: title.split('/').at(-1), input: rawInput.tool_id ? rawInput.arguments : rawInput }
}

/** A recording has no MCP traffic. Each call is made once its permission has been asked, if it is. */
export function withCalls(turn) {
  const frames = [...turn]
  for (const call of turn.map(callIn).filter(Boolean)) {
    const at = frames.findLastIndex(
      (frame) => callIn(frame)?.id === call.id || frame.params?.toolCall?.toolCallId === call.id,
    )
    frames.splice(at + 1, 0, { call })
  }
  return frames
}
