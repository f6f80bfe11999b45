/** The plugin in a stand-in host, with real processes and sockets. Every test ends with a check that nothing is left. */
import { expect, onTestFinished, vi } from 'vitest'
import * as source from '../../src/index.ts'
import { Chat } from './chat.ts'
import { standInHost } from './host.ts'
import type { Switches } from './kiro-simulator/switches.ts'
import { type TargetName, mergeConfig, setStage } from './stage.ts'

export interface WorldOptions {
  config?: object
  switches?: Switches
  services?: object
  plugin?: Pick<typeof source, 'apply' | 'Config'>
}

export type World = Awaited<ReturnType<typeof enter>>

export async function enter(name: TargetName, { config = {}, switches, services, plugin = source }: WorldOptions = {}) {
  const stage = await setStage(name, switches)
  for (const [variable, value] of Object.entries(stage.env)) vi.stubEnv(variable, value)
  const hosts = []

  /** Loads the plugin, as DSH does at each start. */
  function boot(more = {}, prepare = (_host) => {}) {
    const host = standInHost(services)
    const raw = [config, more].reduce(mergeConfig, stage.config)
    hosts.push(host)
    prepare(host)
    plugin.apply(host.ctx as never, (plugin.Config['~standard'].validate(raw) as { value: unknown }).value)
    const adapter = host.adapters.get(stage.provider)
    const chat = (options = {}) => new Chat(adapter, { provider: stage.provider, model: stage.modelId, ...options })
    return { host, adapter, chat }
  }

  onTestFinished(async () => {
    await Promise.all(hosts.map((host) => host.unload()))
    const left = { processes: stage.processes(), scratch: stage.scratch() }
    await stage.strike()
    vi.unstubAllEnvs()
    expect(left).toEqual({ processes: [], scratch: [] })
  })
  return { ...stage, ...boot(), boot, agents: () => stage.processes().filter(({ args }) => args.includes('acp')) }
}

export const until = (check: () => unknown, timeout = 15_000) =>
  vi.waitFor(async () => expect(await check()).toBeTruthy(), { timeout, interval: 10 })

export const occurrences = (text: string, part: string) => text.split(part).length - 1
