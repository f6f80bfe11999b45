/** A whole `dsh --profile headless` run through OpenCode, beside one through DSH's own provider. */
import { readFileSync, readdirSync } from 'node:fs'
import { Scope } from '../../src/system/scope.ts'
import { Chat } from '../support/chat.ts'
import { realDsh } from '../support/dsh.ts'
import { openAiServer } from '../support/local-servers.ts'
import { addRound, bareOpenCode } from './gateway.ts'
import { compare, inTurns, median, onBench, repeat, row, timed, times } from './measure.ts'

/** Proportional set size, which counts the pages that processes share only once. */
function megabytesOf(pid) {
  try {
    const own = Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]) / 1024
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' ').filter(Boolean),
    )
    return children.reduce((sum, child) => sum + megabytesOf(child), own)
  } catch {
    return 0 // It has just ended.
  }
}

export function headless() {
  return onBench('OpenCode', {}, async (bench) => {
    const { model, config, opencode } = bench
    const dsh = realDsh(bench)
    await dsh.add('headless')
    model.front = openAiServer([{ id: 'one', context_length: 1e6 }]).front
    const own = {
      api: 'openai-completions',
      baseURL: `${model.url}/v1`,
      apiKeyEnv: 'KEY',
      models: [{ id: 'one', contextWindow: 1e6 }],
    }
    const ours = { ...config, opencode: { ...opencode, providers: { local: model.url } } }
    const SELECTIONS = [
      { provider: 'opencode-cli', model: 'local/one' },
      { provider: 'own', model: 'one' },
    ]
    async function task(selection, watch = (_pid) => {}) {
      dsh.configure(selection, ours, { 'llm-pi-ai': { providers: { own } } })
      const { child, done } = dsh.start(['--profile', 'headless', 'hi'], { KEY: 'key' })
      const timer = setInterval(() => watch(child.pid), 100)
      const { code, stderr } = await done
      clearInterval(timer)
      if (code !== 0) throw new Error(stderr)
      return model.asked.splice(0).at(-1).results
    }
    /** OpenCode with no bridge to it: its start, then a request before each of the results and one after them. */
    const bare = (results: string[]) =>
      new Scope(console.error).during(async (scope) => {
        const chat = new Chat(undefined, { model: 'one' }).say('hi')
        const start = performance.now()
        const hold = await bareOpenCode(scope, bench)
        const firstStep = await hold(chat)
        await firstStep()
        let ms = performance.now() - start
        for (const result of results) ms += await timed(await hold(addRound(chat, result)))
        model.asked.length = 0
        return ms
      })
    const [through, direct, floor] = await inTurns(7, [
      ...SELECTIONS.map((each) => () => timed(() => task(each))),
      () => bare([]),
    ])
    compare('A headless "hi" through OpenCode', through, direct, 'DSH’s own provider')
    row(
      'Its floor: DSH’s own provider, plus OpenCode’s start and first step',
      `${median(direct).toFixed(0)} + ${median(floor).toFixed(0)} ms`,
      `${median(direct).toFixed(0)} ms`,
      times(1 + median(floor) / median(direct)),
    )

    async function longTask(selection) {
      const read = { calls: [['bash', { command: 'seq 4000', description: 'Count' }]] as [string, object][] }
      model.will(...Array(60).fill(read))
      const samples = []
      const start = performance.now()
      const results = await task(selection, (pid) => samples.push(megabytesOf(pid)))
      return { ms: performance.now() - start, peak: Math.max(...samples), results }
    }
    const runs = await inTurns(
      3,
      SELECTIONS.map((each) => () => longTask(each)),
      0,
    )
    const [slow, quick] = runs.map((side) => side.map(({ ms }) => ms))
    compare('A headless task of 60 steps', slow, quick, 'DSH’s own provider')
    const added = slow.map((ms) => ms - median(quick))
    compare(
      'The time that this adds',
      added,
      await repeat(3, () => bare(runs[0][0].results)),
      'OpenCode itself, over those steps',
    )
    const [large, small] = runs.map((side) => median(side.map(({ peak }) => peak)))
    row(
      'That task’s peak memory',
      `${large.toFixed(0)} MB`,
      `${small.toFixed(0)} MB, DSH’s own provider`,
      times(large / small),
    )
  })
}
