/** The plugin in a stand-in host, with real processes and sockets. Every test ends with a check that nothing is left. */
import { readFileSync } from 'node:fs'
import { expect, onTestFinished, vi } from 'vitest'
import { BACKENDS } from '../../src/backends/registry.ts'
import { createPlugin } from '../../src/host/plugin.ts'
import * as source from '../../src/index.ts'
import { leafOf } from '../../src/inspector/entry.ts'
import { acpBackend } from './acp-backend.ts'
import { Chat } from './chat.ts'
import { standInHost } from './host.ts'
import type { Switches } from './kiro-simulator/switches.ts'
import { type TargetName, mergeConfig, setStage } from './stage.ts'

/** The one line that registers a further backend. */
const WITH_ACP_BACKEND = createPlugin([...BACKENDS, acpBackend])

export interface WorldOptions {
  config?: object
  switches?: Switches
  services?: object
  /** Leaves OpenCode its catalog of hosted models. */
  catalog?: boolean
  plugin?: Pick<typeof source, 'apply' | 'Config'>
}

export async function enter(name: TargetName, options: WorldOptions = {}) {
  const { config = {}, switches, services, plugin = name === 'a real ACP agent' ? WITH_ACP_BACKEND : source } = options
  const stage = await setStage(name, { quickChecks: true, ...switches }, { emptyCatalog: !options.catalog })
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
    const chat = (asked = {}) => new Chat(adapter, { provider: stage.provider, model: stage.modelId, ...asked })
    return { host, adapter, chat }
  }

  onTestFinished(async () => {
    await Promise.all(hosts.map((host) => host.unload()))
    const left = { processes: stage.processes(), scratch: stage.scratch() }
    await stage.strike()
    vi.unstubAllEnvs()
    expect(left).toEqual({ processes: [], scratch: [] })
  })
  return {
    ...stage,
    ...boot(),
    boot,
    agents: () => stage.processes().filter(({ args }) => args.includes(name === 'OpenCode' ? 'serve' : 'acp')),
  }
}

export const until = (check: () => unknown, timeout = 15_000) =>
  vi.waitFor(async () => expect(await check()).toBeTruthy(), { timeout, interval: 10 })

export const occurrences = (text: string, part: string) => text.split(part).length - 1

async function entriesOf(host, chat: Chat) {
  const [, file] = /Saved (.*)/.exec((await host.command('trace', chat.options.sessionId)).text)
  return JSON.parse(readFileSync(file, 'utf8')).entries
}

/** Waits until a chat's session chart is in a state. */
export const untilState = (host, chat: Chat, state: RegExp) =>
  until(async () => state.test(leafOf((await entriesOf(host, chat)).findLast(({ actor }) => actor === 'session'))))

/** Waits until the flight recorder has so many of an event for a chat. */
export const untilRecorded = (host, chat: Chat, event: string, count = 1) =>
  until(async () => (await entriesOf(host, chat)).filter((entry) => entry.event === event).length >= count)
