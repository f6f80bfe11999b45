/** The Kiro CLI backend. */
import { isDeepStrictEqual } from 'node:util'
import type { Driver, Launch } from '../../actors/agent/driver.ts'
import { digest } from '../../conversation/digest.ts'
import { Fault, failureOf } from '../../conversation/failure.ts'
import { withFlatSchema } from '../../conversation/schemas.ts'
import { namesBeside } from '../../conversation/tools.ts'
import { type Text, say, sentences } from '../../messages/text.ts'
import { shellWord } from '../../system/commands.ts'
import { thisComputer } from '../../system/programs.ts'
import type { AgentBackend, Freshness, Reading, Services } from '../backend.ts'
import type { Balance } from '../balance.ts'
import { orderEfforts } from '../efforts.ts'
import type { Model } from '../model.ts'
import { balanceWithin } from './balance.ts'
import { type KiroCatalog, kiroCatalog } from './catalog.ts'
import type { Found } from './discovery.ts'
import type { LearnEfforts } from './engine.ts'
import { KiroCli } from './cli.ts'
import { FALLBACK_MODELS, toModel, withPrice } from './models.ts'
import { API_KEY, type KiroConfig, accountOf, option } from './options.ts'
import { KiroStart, type LastCheck } from './start.ts'

const BUILT_INS = `code glob goal grep introspect knowledge read shell subagent todo_list use_aws web_fetch web_search write
  fs_read fs_write execute_bash execute_cmd use_subagent aws delegate report report_issue session summary thinking todo
  tool_search dummy tool_load tool_call disclose_context load_resource kiro_powers`

const BALANCE_WAIT_MS = { running: 1500, starting: 5000 }

export function createBackend(services: Services): (config: KiroConfig) => AgentBackend {
  let current: KiroCatalog

  /** Kiro lists a model's efforts only inside a session, which may have started under earlier settings. */
  function learnEfforts(id: string, efforts: string[]): void {
    const { list } = current
    const models = list?.models.map((model) => (model.id === id ? { ...model, efforts: orderEfforts(efforts) } : model))
    if (list && models && !isDeepStrictEqual(models, list.models)) current.publish({ ...list, models })
  }

  return (config) => {
    current = kiroCatalog(config, services)
    return configure(config, services, current, learnEfforts)
  }
}

function configure(
  config: KiroConfig,
  services: Services,
  catalog: KiroCatalog,
  learnEfforts: LearnEfforts,
): AgentBackend {
  const { settings, options, keys, env } = config
  const cli = new KiroCli(config, services.scope, { isUnderChart: false })
  const isDefault = ['', 'kiro-cli'].includes(options.cliPath)
  const lastCheck: LastCheck = { installation: undefined, at: 0 }

  async function listed(freshness: Freshness, reading?: Reading): Promise<readonly Model[]> {
    await catalog.read(freshness, reading)
    return catalog.list?.models ?? FALLBACK_MODELS
  }

  /** A user who has named the program or given a key has set Kiro up, so its absence or a refusal is then a failure. */
  async function missingSetUp(): Promise<Text | undefined> {
    if (!isDefault || keys[API_KEY]) return undefined
    return cli.checkLogin().then(
      () => undefined,
      (error: unknown) =>
        /^(CLI_NOT_FOUND|LOGIN_REQUIRED)$/.test(failureOf(error).code) ? failureOf(error).message : undefined,
    )
  }

  const running = new Set<KiroStart>()
  const start = (launch: Launch): KiroStart =>
    new KiroStart({ config, launch, lastCheck, running, learnEfforts, record: services.record })

  /** Asks an agent that is running, or else starts Kiro for a moment. */
  async function balance(): Promise<Balance | undefined> {
    const agent = [...running].find(({ canGiveBalance }) => canGiveBalance)
    if (agent) return balanceWithin(BALANCE_WAIT_MS.running, agent.balance())
    if (services.scope.signal.aborted) return undefined
    const scope = services.scope.child()
    const tuning = { model: 'auto', effort: undefined }
    const starting = start({ scope, tuning, instructions: '', bridge: undefined, transcript: undefined, report() {} })
    return balanceWithin(BALANCE_WAIT_MS.starting, starting.startForBalance()).finally(() => void scope.close())
  }

  const driver: Driver = {
    toolRules: { accepts: namesBeside(BUILT_INS.split(/\s+/)), maxDescriptionBytes: 10_000, adapt: withFlatSchema },
    toolAdvice: 'Your only tools are those of the MCP server "dsh". Load one first only if it is marked as deferred.',
    // The limit is 5 MiB of base64.
    imageLimits: { bytes: 3_932_160, pixels: 8000 },
    maxPromptBytes: options.maxPromptBytes,
    start,
  }

  return {
    kind: 'agent',
    driver,
    setup: digest(settings.dataDir, options.cliPath, options.engine, ...accountOf(config)),
    retire: () => catalog.retire(),
    missingSetUp,
    balance,
    versions() {
      const { installation } = lastCheck
      return installation ? { cli: installation.version, engine: installation.engine } : {}
    },
    commands() {
      const { program } = cli
      return !program || thisComputer(env).find('kiro-cli').includes(program) ? {} : { 'kiro-cli': shellWord(program) }
    },
    async models(freshness) {
      if (freshness === 'now') return (await catalog.require(freshness)).models.map(withPrice)
      // If a program that the user named is missing, this throws, and the picker shows the cause.
      if (!isDefault) await cli.find()
      else if (!(await cli.isInstalled())) return []
      const models = await listed(freshness)
      if (catalog.failure?.code === 'CLI_NOT_FOUND') throw Fault.from(catalog.failure)
      return models.map(withPrice)
    },
    async model(id, lookup) {
      const found = (await listed('usual', lookup)).find((model) => model.id === id)
      return { ...withPrice(found ?? toModel({ model_id: id }, [])), listed: found !== undefined }
    },
    checks: () => [
      { name: 'program', run: () => cli.find().then(describeProgram) },
      { name: 'version', run: () => cli.version().then(({ version, engine }) => say`${version}, engine ${engine}`) },
      {
        name: 'login',
        run: async () =>
          (await cli.checkLogin()) ? say`signed in, but only in your own KIRO_HOME, which is used` : say`signed in`,
      },
    ],
  }
}

function describeProgram({ program, how, skipped }: Found): Text {
  const notes = skipped.map(
    (each) => say`${each} did not answer as Kiro CLI. If it is your wrapper, set ${option('cliPath')} to it.`,
  )
  return notes.length > 0 ? say`${program} (${how}). ${sentences(...notes)}` : say`${program} (${how})`
}
