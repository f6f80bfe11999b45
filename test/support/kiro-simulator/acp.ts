/** `kiro-cli acp`, in either engine's dialect. */
import { closeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { RpcError } from './models.ts'
import { playLoad, playOpening, playSwitch, playTurn, readRecording } from './recording.ts'
import { Session } from './session.ts'
import { type Switches, readSwitches, record } from './switches.ts'
import { Wire } from './wire.ts'

function usage() {
  const { usage: answer } = readSwitches()
  record('usage')
  if (answer === 'never') return new Promise(() => {})
  if (answer === 'refused') return { success: false, message: 'Failed to retrieve usage information' }
  const usageBreakdowns = [{ resourceType: 'CREDIT', used: 7.05, limit: 1000, hasLimit: true, percentage: 1 }]
  const plan = { planName: 'KIRO PRO', billingCycleReset: '2027-02-01', overagesEnabled: false }
  return { success: true, data: { ...plan, usageBreakdowns, bonusCredits: [], ...answer } }
}

export function serveAcp(v3, agentFlag, switches: Switches) {
  const sessions = new Map()
  const recording = readRecording(switches)
  const protocolVersion = switches.acpVersion ?? 1
  const loadSession = switches.load !== 'unsupported'
  const capabilities = { loadSession, promptCapabilities: { image: true }, mcpCapabilities: { http: true } }
  const agentInfo = { name: 'Kiro CLI Agent', version: switches.version }
  const authMethods = [{ id: 'x', name: 'x' }]
  let clientMeta

  function open(id = undefined) {
    const session = new Session(v3, wire, clientMeta, id)
    sessions.set(session.id, session)
    return session
  }

  const shared = {
    async initialize({ clientInfo, clientCapabilities }) {
      record('initialize', { clientInfo, clientCapabilities })
      clientMeta = clientCapabilities._meta?.kiro
      await sleep(switches.startMs?.initialize ?? 0)
      if (recording?.initialize) return recording.initialize
      if (switches.launcherAnswers) return { protocolVersion, agentCapabilities: {}, authMethods, agentInfo }
      if (!v3) return { protocolVersion, agentCapabilities: capabilities, authMethods: [], agentInfo }
      const _meta = { kiro: { extensionMethods: [] } }
      return { protocolVersion, agentCapabilities: { ...capabilities, _meta }, authMethods }
    },
    async 'session/new'(params) {
      if (switches.launcherAnswers) throw new RpcError({ code: -32000, message: 'Authentication required.' })
      if (params.mcpServers.some(({ headers }) => !Array.isArray(headers))) process.exit(0)
      if (recording?.opening) return playOpening(recording.opening, open(), params)
      if (v3) {
        const shell = await wire.ask('_kiro/terminal/shell_type', {})
        record('asked', { shell, token: await wire.ask('_kiro/auth/getAccessToken', {}) })
      } else wire.notify('_kiro.dev/subagent/list_update', { subagents: [], pendingStages: [] })
      await sleep(switches.startMs?.session ?? 0)
      return open().start(params, agentFlag)
    },
    'session/prompt': ({ prompt }, session) =>
      recording ? playTurn(recording, session, prompt) : session.prompt(prompt),
  }
  const methods = v3
    ? {
        ...shared,
        'session/load': (params) =>
          recording?.replay ? playLoad(recording, open(params.sessionId), params) : open(params.sessionId).load(params),
        'session/set_mode': ({ modeId }, session) => {
          playSwitch(recording, session)
          return session.setMode(modeId)
        },
        'session/set_config_option': ({ configId, value }, session) => session.setOption(configId, value),
        '_kiro/account/getUsage': usage,
        '_kiro/session/delete': (_, session) => session.delete(),
      }
    : {
        ...shared,
        'session/set_model': ({ modelId }, session) => session.setModel(modelId),
        '_kiro.dev/commands/execute': ({ command }, session) =>
          !command.args
            ? new Promise(() => {})
            : command.command === 'usage'
              ? usage()
              : session.setEffort(command.args.value),
        '_kiro.dev/session/terminate': () => ({}),
      }

  const wire = new Wire(v3, switches.noisy, async ({ id, method, params }) => {
    const session = sessions.get(params?.sessionId)
    if (method === switches.exitsOn) process.exit(0)
    if (method === switches.neverAnswers) return
    if (method === switches.deafensOn) {
      process.stdin.destroy()
      closeSync(0)
    }
    if (id === undefined) {
      if (method !== 'session/cancel') return
      record('cancel')
      if (switches.cancelMs) await sleep(switches.cancelMs)
      return session?.turn?.cancel()
    }
    try {
      if (!methods[method]) throw new RpcError({ code: v3 ? -32603 : -32601, message: 'Method not found' })
      wire.send({ id, result: await methods[method](params, session) })
    } catch (error) {
      if (!(error instanceof RpcError)) throw error
      wire.send({ id, error: error.body })
    }
  })

  if (v3) process.stderr.write('[INFO] starting\n(node:1) ExperimentalWarning: SQLite is an experimental feature\n')
  if (switches.stubborn) process.on('SIGTERM', () => {})
  if (switches.stubborn || switches.deafensOn) setTimeout(() => process.exit(0), 120_000)
  else process.stdin.on('end', () => process.exit(0))
}
