/** One session in the shared OpenCode process, with its own folder, agent file and bridge. */
import { randomBytes } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { configOptions, endingOf, mcpServersOf } from '../../actors/agent/acp-messages.ts'
import type { AgentSession, Launch } from '../../actors/agent/driver.ts'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { Fault } from '../../conversation/failure.ts'
import type { Tuning } from '../../conversation/request.ts'
import { withTimeout } from '../../system/scope.ts'
import { Dialect, promptResult } from './dialect.ts'
import { Truncation, isolationFault } from './errors.ts'
import type { Server } from './server.ts'

/**
 * OpenCode shows the model a server's tools 100 ms after listing them, and does not say when. We wait between two
 * round trips through the process whose timer that is, so that load delays us as much as it does the timer.
 */
const TOOL_RELOAD_MS = 200

const DELETE_TIMEOUT_MS = 2000

export async function openSession(server: Server, launch: Launch): Promise<AgentSession> {
  const { scope, report, bridge } = launch
  const { acp, home } = server
  const dialect = new Dialect(launch)
  server.admit(scope, dialect)

  // MCP servers belong to a folder: in a shared one, the next session would replace ours.
  const name = `dsh-${randomBytes(4).toString('hex')}`
  const cwd = join(home.scratch, name)
  const agentFile = join(home.agents, `${name}.md`)
  scope.defer(() => Promise.all([cwd, agentFile].map((path) => rm(path, { recursive: true, force: true }))))
  mkdirSync(cwd)
  // A file, since in the config OpenCode would expand any {env:…} or {file:…} in the prompt.
  const permission = `permission:\n  "*": deny\n  "${BRIDGE_NAME}_*": allow\n  doom_loop: allow`
  writeFileSync(agentFile, `---\nmode: primary\n${permission}\n---\n${launch.instructions}`, { mode: 0o600 })

  await server.ready
  report({ type: 'agent.progressed' })
  const { sessionId } = await create(server, launch, cwd)
  dialect.sessionId = sessionId
  report({ type: 'agent.progressed' })

  /** The echo can be overwritten by late news of the change before, so a mismatch is tried again. */
  async function set(configId: string, value: string, attempts = 4): Promise<boolean> {
    const reply = await acp.request(
      'session/set_config_option',
      { sessionId, configId, value },
      z.object({ configOptions }),
    )
    const echoed = reply.configOptions.some(({ id, currentValue }) => id === configId && currentValue === value)
    return echoed || (attempts > 1 && set(configId, value, attempts - 1))
  }

  let selected: string | undefined
  async function retune({ model, effort }: Tuning): Promise<void> {
    if (model !== selected && !(await set('model', model))) {
      throw new Fault('MODEL_UNAVAILABLE', `OpenCode did not accept "${model}". Choose another.`)
    }
    selected = model
    if (effort !== undefined && !(await set('effort', effort))) {
      throw new Fault('UNSUPPORTED', `OpenCode did not accept the effort "${effort}". Choose another, or Default.`)
    }
  }

  await bridge?.listed
  if (!(await set('mode', name))) throw isolationFault('it did not load our agent file')
  if (bridge) await sleep(TOOL_RELOAD_MS, undefined, { signal: scope.signal })
  await retune(launch.tuning)

  return {
    capacity: { characters: Infinity, images: true },
    retune,
    cancel: () => acp.notify('session/cancel', { sessionId }),
    async prompt(prompt) {
      dialect.beginTurn()
      try {
        const result = await acp.request('session/prompt', { sessionId, prompt }, promptResult)
        dialect.endTurn(result)
        return endingOf(result.stopReason)
      } catch (error) {
        if (error instanceof Truncation) return 'truncated'
        throw error
      }
    },
  }
}

/** A session is deleted with its scope, even one that is still being made. */
function create(server: Server, launch: Launch, cwd: string): Promise<{ sessionId: string }> {
  const { acp } = server
  launch.scope.signal.throwIfAborted()
  const created = acp.request(
    'session/new',
    { cwd, mcpServers: mcpServersOf(launch) },
    z.object({ sessionId: z.string() }),
  )
  launch.scope.defer(async () => {
    const deleted = created.then(({ sessionId }) => {
      acp.notify('session/cancel', { sessionId })
      return acp.request('session/delete', { sessionId }, z.unknown())
    })
    const hung = new Fault('TIMEOUT', 'OpenCode did not delete a session in time.')
    await withTimeout(DELETE_TIMEOUT_MS, hung, deleted).catch((error: unknown) => error === hung && server.retire())
  })
  return created
}
