/** What `npm run replay` prints. */
import { GAP, type Trace } from '../../src/inspector/entry.ts'
import { replayTrace } from './charts.ts'
import { lineFor } from './line.ts'

export async function reportOn(trace: Trace) {
  if (trace.format === 1) {
    throw new Error(
      'This trace is of format 1, which does not have what a replay needs. It still opens in the inspector.',
    )
  }
  const replays = replayTrace(trace)
  const hasGap = trace.entries.some(({ event }) => event === GAP)
  if (!replays.some(({ machine }) => machine === 'session' || machine === 'request') && hasGap) {
    throw new Error('The recorder dropped the beginning of every step in this trace, so the chat cannot be replayed.')
  }
  if (replays.length === 0) throw new Error('No machine ran in this trace.')
  const versions = Object.entries(trace.versions ?? {}).map((each) => each.join(' '))
  const inputs = replays.reduce((sum, each) => sum + each.inputs, 0)
  const machines = [...new Set(replays.map(({ machine }) => machine))]
  const [first] = replays.flatMap(({ difference }) => difference ?? []).sort((a, b) => a.entry.number - b.entry.number)
  const lines = [
    `Recorded with ${versions.join(', ')}.`,
    `Played ${inputs} events through these charts: ${machines.join(', ')}.`,
    ...(hasGap ? ['The recorder had dropped the earliest events, so the replay began after them.'] : []),
    '',
    ...(first
      ? [
          `Today’s machines first behave differently at entry ${trace.entries.indexOf(first.entry) + 1}, at ${new Date(first.entry.at).toISOString()}.`,
          `  Recorded: ${first.recorded}`,
          `  Today:    ${first.today}`,
        ]
      : ['Today’s machines behave as recorded.']),
    '',
    ...(await describeLine(trace)),
  ]
  return { text: lines.join('\n'), isSame: !first }
}

async function describeLine(trace: Trace) {
  const found = await lineFor(trace)
  if (!found) return ['No step ran in this trace, so there is no line for a test.']
  const outcome = Object.entries(found.outcome).map(
    ([key, value]) => `${key}: ${JSON.stringify(value).replaceAll('"', "'")}`,
  )
  if (!found.endsAlike) return ['The model has no moves that end as this trace does, so there is no line for a test.']
  return [
    'Paste this line into test/model/sequences.test.ts. It expects the recorded result: edit that to the correct one.',
    `  ['name it', '${found.line}', { ${outcome.join(', ')} }],`,
    ...(found.isFaithful ? [] : ['The line ends as the trace does, but passes through some other states on the way.']),
  ]
}
