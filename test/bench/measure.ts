/** Timing, and the table that the benchmark prints. */
import { join } from 'node:path'
import { Chat } from '../support/chat.ts'
import { standInHost } from '../support/host.ts'
import type { Switches } from '../support/kiro-simulator/switches.ts'
import { ROOT } from '../support/paths.ts'
import { type TargetName, mergeConfig, setStage } from '../support/stage.ts'

export const quantile = (samples: number[], q: number) =>
  samples.toSorted((a, b) => a - b)[Math.ceil(q * samples.length) - 1]
export const median = (samples: number[]) => quantile(samples, 0.5)

const digits = (value: number) => value.toFixed(Math.abs(value) < 1 ? 2 : Math.abs(value) < 100 ? 1 : 0)
export const spread = (samples: number[]) => `${digits(median(samples))} / ${digits(quantile(samples, 0.95))} ms`
export const times = (ratio: number) => `${ratio.toFixed(ratio < 2 ? 2 : 1)}×`

export function row(what: string, ours: string, baseline = '', result = '') {
  console.log(`| ${what} | ${ours} | ${baseline} | ${result} |`)
}

/** A row for two sets of times. */
export const compare = (what: string, ours: number[], theirs: number[], baseline: string) =>
  row(what, spread(ours), `${spread(theirs)}, ${baseline}`, times(median(ours) / median(theirs)))

/** The sides take turns. The first `warmUp` rounds are dropped. */
export async function inTurns<Value>(count: number, sides: (() => Promise<Value>)[], warmUp = 1) {
  const rounds = await repeat(count + warmUp, () => repeat(sides.length, (side) => sides[side]()))
  return sides.map((_, side) => rounds.slice(warmUp).map((round) => round[side]))
}

export async function timed(work: () => unknown) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

export async function repeat<Value>(count: number, once: (n: number) => Promise<Value>) {
  const values: Value[] = []
  for (let n = 0; n < count; n++) values.push(await once(n))
  return values
}

export type Bench = Awaited<ReturnType<typeof setUp>>

async function setUp(name: TargetName, switches: Switches) {
  const stage = await setStage(name, switches)
  const hosts = []
  Object.assign(process.env, stage.env)
  async function boot(config = {}, services = {}) {
    const host = standInHost(services)
    hosts.push(host)
    ;(await import(join(ROOT, 'dist/index.js'))).apply(host.ctx, mergeConfig(stage.config, config))
    const adapter = host.adapters.get(stage.provider)
    await adapter.listModels(stage.provider)
    const chat = (options = {}) => new Chat(adapter, { provider: stage.provider, model: stage.modelId, ...options })
    return { host, adapter, chat }
  }
  return { ...stage, boot, hosts }
}

/** The built plugin, with real processes and sockets. */
export async function onBench<Value>(name: TargetName, switches: Switches, use: (bench: Bench) => Promise<Value>) {
  const bench = await setUp(name, switches)
  try {
    return await use(bench)
  } finally {
    await Promise.all(bench.hosts.map((host) => host.unload()))
    await bench.strike()
  }
}

/** Takes a step, and gives the time to its first text. */
export async function firstToken(chat: Chat) {
  const { adapter } = chat
  let first
  chat.adapter = {
    async *stream(request) {
      for await (const chunk of adapter.stream(request)) {
        if (chunk.type === 'text-delta') first ??= performance.now()
        yield chunk
      }
    },
  }
  const start = performance.now()
  const { failure } = await chat.step()
  chat.adapter = adapter
  if (failure) throw new Error(failure.message)
  return first - start
}
