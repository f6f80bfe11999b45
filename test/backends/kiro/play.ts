/** Plays a recording of kiro-cli through the plugin. The recording itself says what must come of it. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { tool } from '../../support/chat.ts'
import {
  callIn,
  isolated,
  metaOf,
  offeringOurProfile,
  underOurProfile,
  updateOf,
  withCalls,
} from '../../support/recordings.ts'
import { enter } from '../../support/world.ts'

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0)
const own = (frames) => frames.filter(({ params }) => (params?.sessionId ?? '$session') === '$session')
const DONE = [
  {
    method: 'session/update',
    params: {
      sessionId: '$session',
      update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Done.' } },
    },
  },
  { result: { stopReason: 'end_turn' } },
]

const NO_TOOLS = { method: '_kiro/tools/didChange', params: { sessionId: '$session', tags: [] } }

const isHarmless = (frame) =>
  ['Tool Load', 'Load Resource', 'Fetching your cloud config'].includes(updateOf(frame).title) ||
  metaOf(frame).userInputReason === 'failure-intervention'

/** Read from the frames by rules of its own. */
function outcomeOf(turn, about) {
  if (turn.some(({ error }) => error)) return { code: about.error ?? expect.any(String) }
  const frames = own(turn)
  const calls = frames.filter((frame) => updateOf(frame).sessionUpdate === 'tool_call')
  if (calls.some((frame) => !callIn(frame) && !isHarmless(frame))) {
    return { code: 'ISOLATION_FAILED' }
  }
  const compaction = frames.findIndex((frame) => metaOf(frame).kind === 'summarization_started')
  const chunks = frames.slice(0, compaction < 0 ? undefined : compaction).map(updateOf)
  const summaries = frames.flatMap((frame) => frame.params?.meteringUsage ?? metaOf(frame).promptTurnSummaries ?? [])
  const percent = frames
    .map((frame) => frame.params?.contextUsagePercentage ?? metaOf(frame).usagePercentage)
    .findLast(Boolean)
  const lastWords = chunks.findLast(({ sessionUpdate }) => /^(agent_message_chunk|tool_call)$/.test(sessionUpdate))
  return {
    // An excerpt may leave out the text that follows a call.
    code: lastWords?.content?.text ? undefined : 'EMPTY_RESPONSE',
    text: chunks
      .map(({ sessionUpdate, content }) => (sessionUpdate === 'agent_message_chunk' ? content.text : ''))
      .join('')
      .replaceAll('<｜DSML｜function_calls', ''),
    ran: calls
      .map(callIn)
      .filter(Boolean)
      .map(({ name, input: { _meta, __tool_use_purpose, ...input } }) => [name, input]),
    credits: sum(summaries.map(({ value, usage }) => value ?? usage)),
    percent: compaction < 0 ? percent : 100,
  }
}

async function play({ about, initialize }, script, requestTimeoutMs = 20_000) {
  const world = await enter(about.engine === 'v2' ? 'Kiro V2' : 'Kiro V3', {
    config: { prewarm: false, kiro: { requestTimeoutMs } },
  })
  const recording = join(world.root, 'recording.json')
  writeFileSync(recording, JSON.stringify({ initialize, ...script, turns: script.turns?.map(withCalls) }))
  world.kiro.set({ recording })
  const called = (script.turns ?? []).flat().map(callIn).filter(Boolean)
  const tools = [...new Set(['bash', ...called.map(({ name }) => name)])].map((name) => tool(name))
  return { ...world, session: world.chat({ model: 'auto', tools }) }
}

async function creditsOf(host, session) {
  const { text } = await host.command('', session.options.sessionId)
  return Number(/([\d.]+) credits in this chat/.exec(text)?.[1] ?? 0)
}

/** Calls `check` with each thing that this recording can show. */
export function checkRecording(recording, check: (name: string, run: () => Promise<void>) => void) {
  const { about, opening, loads } = recording
  const listsModels = about.engine === 'v2' || JSON.stringify(opening ?? 'its own').match(/"id":"model"|its own/)
  const startsWell = listsModels && !opening?.some(({ error }) => error)
  const turns = startsWell ? recording.turns : []

  const isOurs = about.by !== undefined

  if (opening && isOurs) {
    check('starts as it was recorded', async () => {
      const { session } = await play(recording, { opening, turns: [DONE] })
      expect(await session.say('Play turn 0').step()).toMatchObject({ failure: undefined, text: 'Done.' })
    })
  }

  if (opening && !isOurs && startsWell && about.engine === 'v3') {
    check('starts in the recorded mode, if the list of our profile follows that of its tools', async () => {
      const { session } = await play(recording, {
        opening: offeringOurProfile(opening),
        afterSwitch: [NO_TOOLS],
        turns: [DONE],
      })
      expect(await session.say('Play turn 0').step()).toMatchObject({ failure: undefined, text: 'Done.' })
    })
  }

  if (opening && !isOurs) {
    check('sends no prompt to an agent that has its own tools, even under our profile’s name', async () => {
      for (const frames of [opening, underOurProfile(opening)]) {
        const { session, kiro, host } = await play(recording, { opening: frames }, 2000)
        expect([(await session.say('Go').step()).code, kiro.journal('prompt')]).toEqual([
          about.error ?? 'ISOLATION_FAILED',
          [],
        ])
        await host.unload()
      }
    })

    check(startsWell ? 'starts once they are gone' : 'names the login', async () => {
      const { session } = await play(
        recording,
        { opening: isolated(opening), turns: [DONE] },
        startsWell ? undefined : 3000,
      )
      const signedOut = { code: 'LOGIN_REQUIRED', failure: { message: expect.stringContaining("kiro-cli' login") } }
      expect(await session.say('Play turn 0').step()).toMatchObject(startsWell ? { text: 'Done.' } : signedOut)
    })
  }

  if (turns.length > 0) {
    check('gives DSH each turn’s text, calls, context and credits, or fails it', async () => {
      const script = isOurs ? { opening, turns } : { opening: opening && isolated(opening), turns: isolated(turns) }
      const { session, host, kiro } = await play(recording, script)
      for (const [index, turn] of turns.entries()) {
        const { code, text, ran, credits, percent } = outcomeOf(turn, about)
        const [since, spent] = [session.say(`Play turn ${index}`).messages.length, await creditsOf(host, session)]
        session.ran = []
        let last = await session.step()
        while (last.calls.length > 0) last = await session.result(last.calls[0], 'ok').step()
        expect([index, last.code]).toEqual([index, code])
        if (text === undefined) continue
        const replies = session.messages.slice(since).filter(({ role }) => role === 'assistant')
        expect(replies.flatMap(({ content }) => content.map((block) => block.text ?? '')).join('')).toBe(text)
        expect(session.ran.map((call) => [call.name, JSON.parse(call.arguments)])).toEqual(ran)
        await expect.poll(() => creditsOf(host, session)).toBeCloseTo(spent + credits, 2)
        if (percent) expect((last.usage.inputTokens + last.usage.outputTokens) / 10_000).toBeCloseTo(percent, 2)
      }
      expect(kiro.journal('asked').filter(({ answer }) => answer?.outcome?.optionId === 'cancel')).toEqual([])
    })
  }

  if (loads.length > 0) {
    check('passes on nothing that another session replays', async () => {
      const replayed = JSON.parse(
        JSON.stringify(loads.flat().filter(({ method }) => method)).replaceAll('$session', 'another'),
      )
      const { session, host } = await play(recording, { turns: [[...replayed, ...DONE]] })
      expect([(await session.say('Play turn 0').step()).text, await creditsOf(host, session)]).toEqual(['Done.', 0])
    })
  }

  if (loads.length > 0 && about.engine === 'v3') {
    for (const matches of [true, false]) {
      check(`trusts a load only if it replays what was sent (${matches}), and passes on none of it`, async () => {
        const replay = isolated(loads[0])
        if (matches) updateOf(replay[0]).content.text = '$prompt'
        const { session, host, boot, kiro } = await play(recording, {
          opening: isolated(opening),
          turns: [...isolated(turns), DONE],
          replay,
        })
        await session.say('Play turn 0').step()
        const spent = await creditsOf(host, session)
        await host.unload()
        const restarted = boot()
        session.adapter = restarted.adapter
        expect((await session.say(`Play turn ${turns.length}`).step()).text).toBe('Done.')
        expect(kiro.journal('prompt').at(-1).text.includes('Play turn 0')).toBe(!matches)
        expect(await creditsOf(restarted.host, session)).toBe(spent)
      })
    }
  }
}
