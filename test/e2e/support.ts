import { cpSync, existsSync } from 'node:fs'
import { rename } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { realDsh } from '../support/dsh.ts'
import { CACHE } from '../support/paths.ts'
import { type TargetName, mergeConfig, setStage } from '../support/stage.ts'

export const bash = (command: string, more = {}): [string, object] => [
  'bash',
  { command, description: 'Run a command', ...more },
]

/** The first test of a run really adds the tarball, and the rest copy the profile that this made. */
async function addFromTemplate(dsh, profile) {
  const [folder, template] = [join(dsh.home, 'profiles', profile), join(CACHE, 'profiles', profile)]
  const copy = (from, to) => cpSync(from, to, { recursive: true, verbatimSymlinks: true })
  if (existsSync(template)) return copy(template, folder)
  await dsh.add(profile)
  copy(folder, `${template}-${process.pid}`)
  await rename(`${template}-${process.pid}`, template).catch(() => {}) // Another worker was first.
}

/** A real DSH with the packed plugin added to one profile, until the test ends. */
export async function inRealDsh(...args: Parameters<typeof setUpRealDsh>) {
  const stage = await setUpRealDsh(...args)
  onTestFinished(stage.close)
  return stage
}

export async function setUpRealDsh(
  name: TargetName,
  profile: 'web' | 'headless' | undefined,
  config = {},
  switches = {},
) {
  const stage = await setStage(name, { quickChecks: true, ...switches })
  const dsh = realDsh(stage)
  const servers = []
  async function close() {
    for (const server of servers) await server.stop()
    const left = { processes: stage.processes(), scratch: stage.scratch() }
    await stage.strike()
    expect(left).toEqual({ processes: [], scratch: [] })
  }
  if (profile) await addFromTemplate(dsh, profile)
  dsh.configure({ provider: stage.provider, model: stage.modelId }, mergeConfig(stage.config, config))
  async function web(port = undefined) {
    const server = await dsh.web(port)
    servers.push(server)
    return server
  }
  return { ...stage, dsh, web, close }
}
