/** A scratch home with a scripted model and both backends pointed at it. */
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import type { Switches } from './kiro-simulator/switches.ts'
import { installKiro } from './kiro.ts'
import { startModel } from './model-server.ts'
import { OPENCODE, scratchFolder } from './paths.ts'

export const KIRO = { provider: 'kiro', model: 'claude-sonnet-5', other: 'claude-opus-5.5', section: 'kiro' }

export const TARGETS = {
  'Kiro V2': { ...KIRO, version: '2.35.0' },
  'Kiro V3': { ...KIRO, version: '3.5.0' },
  OpenCode: {
    provider: 'opencode-cli',
    model: 'local/one',
    other: 'local/two',
    section: 'opencode',
    version: undefined,
  },
  'a real ACP agent': {
    provider: 'acp-agent',
    model: 'local/one',
    other: 'local/two',
    section: 'acp',
    version: undefined,
  },
}

export type TargetName = keyof typeof TARGETS
export type Stage = Awaited<ReturnType<typeof setStage>>

export const ENGINES: TargetName[] = ['Kiro V2', 'Kiro V3']
/** The product's backends. */
export const EVERY_TARGET: TargetName[] = [...ENGINES, 'OpenCode']
/** Those that keep a history of their own, and call DSH's tools at the bridge. */
export const AGENTS: TargetName[] = [...ENGINES, 'a real ACP agent']

export async function setStage(name: TargetName, switches: Switches = {}, { emptyCatalog = false } = {}) {
  const root = scratchFolder()
  const [home, project, dataDir] = ['home', 'project', 'data'].map((folder) => join(root, folder))
  for (const folder of [home, project]) mkdirSync(folder)
  const target = TARGETS[name]
  const model = await startModel()
  const kiro = installKiro(join(root, 'kiro bin'), { modelUrl: model.url, version: target.version, ...switches })

  // OpenCode's own addresses are turned off or pointed at the scripted server.
  const offline = {
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_MODELS_URL: model.url,
    npm_config_registry: model.url,
    // Reading the catalog that is built into OpenCode is half of its start.
    ...(emptyCatalog && { OPENCODE_MODELS_PATH: join(import.meta.dirname, 'empty-catalog.json') }),
  }
  const entry = {
    reasoning: true,
    modalities: { input: ['text', 'image'], output: ['text'] },
    limit: { context: 1_000_000, output: 8000 },
    variants: { low: { reasoningEffort: 'low' }, high: { reasoningEffort: 'high' }, warm: { temperature: 1 } },
  }
  const models = {
    one: entry,
    two: entry,
    blind: { ...entry, modalities: { input: ['text'], output: ['text'] } },
    paid: { ...entry, cost: { input: 1, output: 2 } },
  }
  const local = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${model.url}/v1`, apiKey: 'provider-key-canary' },
    models,
  }
  const opencode = { opencodePath: OPENCODE, passEnv: Object.keys(offline), providers: { local } }

  return {
    ...target,
    modelId: target.model,
    root,
    home,
    project,
    dataDir,
    model,
    kiro,
    opencode,
    env: {
      HOME: home,
      XDG_DATA_HOME: join(root, 'default-data'),
      PATH: [dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
      ...offline,
    },
    config: {
      dataDir,
      kiro: { cliPath: kiro.program },
      opencode: name === 'OpenCode' ? opencode : {},
      ...(target.section === 'acp' && { acp: { program: OPENCODE, providers: { local }, env: offline } }),
    },
    /** Every living process that the plugin started here, found by the mark that it gives them. */
    processes: () => processesUnder(join(dataDir, 'scratch')),
    scratch: () => (existsSync(join(dataDir, 'scratch')) ? readdirSync(join(dataDir, 'scratch')) : []),
    async strike() {
      for (const { pid } of processesUnder(root)) kill(pid)
      await model.close()
      rmSync(root, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}

export function kill(pid: number) {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It has ended already.
  }
}

function processesUnder(folder: string) {
  const pids = existsSync('/proc') ? readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : []
  return pids.flatMap((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`LOCAL_AGENTS_SCRATCH=${folder}`)) return []
      return [{ pid: Number(pid), args: readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0') }]
    } catch {
      return []
    }
  })
}

export function mergeConfig(base, over) {
  const isSection = (value) => typeof value === 'object' && value && !Array.isArray(value)
  if (!isSection(base) || !isSection(over)) return over
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, mergeConfig(base[key], value)])),
  }
}
