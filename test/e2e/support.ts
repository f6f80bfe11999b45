import { expect, onTestFinished } from 'vitest'
import { realDsh } from '../support/dsh.ts'
import { type TargetName, mergeConfig, setStage } from '../support/stage.ts'

export const bash = (command: string, more = {}): [string, object] => [
  'bash',
  { command, description: 'Run a command', ...more },
]

/** A real DSH with the packed plugin added to one profile. */
export async function inRealDsh(name: TargetName, profile: 'web' | 'headless' | undefined, config = {}, switches = {}) {
  const stage = await setStage(name, switches)
  const dsh = realDsh(stage)
  const servers = []
  onTestFinished(async () => {
    for (const server of servers) await server.stop()
    const left = { processes: stage.processes(), scratch: stage.scratch() }
    await stage.strike()
    expect(left).toEqual({ processes: [], scratch: [] })
  })
  if (profile) await dsh.add(profile)
  dsh.configure({ provider: stage.provider, model: stage.modelId }, mergeConfig(stage.config, config))
  async function web() {
    const server = await dsh.web()
    servers.push(server)
    return server
  }
  return { ...stage, dsh, web }
}
