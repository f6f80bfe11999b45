/** The Kiro CLI backend. */
import { join } from 'node:path'
import type { Driver } from '../../actors/agent/driver.ts'
import { digest } from '../../conversation/digest.ts'
import { failureOf, messageOf } from '../../conversation/failure.ts'
import { namesBeside } from '../../conversation/tools.ts'
import { shellWord } from '../../system/commands.ts'
import { thisComputer } from '../../system/programs.ts'
import type { AgentBackend } from '../backend.ts'
import { Catalog, type Freshness, type Model, modelSchema } from '../catalog.ts'
import { orderEfforts } from '../efforts.ts'
import { type Installation, KiroCli } from './cli.ts'
import { FALLBACK_MODELS, toModel } from './models.ts'
import { API_KEY, type KiroEnvironment } from './options.ts'
import { openSession } from './session.ts'

const BUILT_INS = `code glob goal grep introspect knowledge read shell subagent todo_list use_aws web_fetch web_search write
  fs_read fs_write execute_bash execute_cmd use_subagent aws delegate report report_issue session summary thinking todo
  tool_search dummy tool_load tool_call disclose_context load_resource kiro_powers`

export function createBackend(environment: KiroEnvironment): AgentBackend {
  const cli = new KiroCli(environment)
  const { settings, options } = environment
  const ttlMs = (): number => options().modelCacheTtlSeconds * 1000
  // The key decides which account pays, and which models it has. A login has no key, and adds nothing to the digests.
  const account = (): string[] => [environment.key(API_KEY) ?? []].flat()
  const setup = (): string => digest(settings().dataDir, options().cliPath, options().engine, ...account())

  const catalog: Catalog<Model> = new Catalog({
    entry: modelSchema,
    file: () => join(settings().dataDir, 'cache', 'kiro-models.json'),
    setup: () => digest(options().cliPath, ...account()),
    ttlMs,
    fetch: async () => (await cli.listModels()).map((listed) => toModel(listed, catalog.known())),
    changed: environment.modelsChanged,
  })
  const listed = (freshness?: Freshness): Promise<Model[]> => catalog.get(freshness).catch(() => FALLBACK_MODELS)

  /** Only a good result is kept, so that a login takes effect at once. */
  let inspected: { setup: string; at: number; result: Promise<Installation> } | undefined
  function installation(): Promise<Installation> {
    if (inspected?.setup !== setup() || Date.now() - inspected.at > ttlMs()) {
      inspected = { setup: setup(), at: Date.now(), result: cli.inspect() }
    }
    return inspected.result
  }

  const isDefault = (): boolean => ['', 'kiro-cli'].includes(options().cliPath)

  /** A user who has named the program or given a key has set Kiro up, so its absence or a refusal is then a failure. */
  async function missingSetUp(): Promise<string | undefined> {
    if (!isDefault() || environment.key(API_KEY)) return undefined
    return installation().then(
      () => undefined,
      (error: unknown) => {
        inspected = undefined
        const isMissing = !cli.locate() || failureOf(error).code === 'LOGIN_REQUIRED'
        return isMissing ? messageOf(error) : undefined
      },
    )
  }

  const driver: Driver = {
    toolRules: { accepts: namesBeside(BUILT_INS.split(/\s+/)), maxDescriptionBytes: 10_000 },
    toolAdvice: 'Your only tools are those of the MCP server "dsh". Load one first only if it is marked as deferred.',
    // The limit is 5 MiB of base64.
    imageLimits: { bytes: 3_932_160, pixels: 8000 },
    get maxPromptBytes() {
      return options().maxPromptBytes
    },
    async open(launch) {
      const learnEfforts = (id: string, efforts: string[]): void =>
        catalog.amend((model) => (model.id === id ? { ...model, efforts: orderEfforts(efforts) } : model))
      try {
        const found = await installation()
        launch.report({ type: 'start.checked' })
        return await openSession({ environment, installation: found, launch, learnEfforts })
      } catch (error) {
        inspected = undefined
        throw error
      }
    },
  }

  return {
    kind: 'agent',
    driver,
    setup,
    missingSetUp,
    keyNames: () => [API_KEY],
    commands() {
      const program = cli.locate()
      const computer = thisComputer(environment.env)
      return !program || computer.find('kiro-cli').includes(program) ? {} : { 'kiro-cli': shellWord(program) }
    },
    async models(freshness) {
      if (freshness === 'now') return catalog.get(freshness)
      return isDefault() && !cli.locate() ? [] : listed(freshness)
    },
    async model(id) {
      const found = (await listed()).find((model) => model.id === id)
      return { ...(found ?? toModel({ model_id: id }, [])), listed: found !== undefined }
    },
    checks: () => [
      { name: 'program', run: async () => `${cli.find().program} (${cli.find().how})` },
      { name: 'version', run: () => cli.version().then(({ version, engine }) => `${version}, engine ${engine}`) },
      {
        name: 'login',
        run: async () =>
          (await cli.checkLogin()) ? 'signed in, but only in your own KIRO_HOME, which is used' : 'signed in',
      },
    ],
  }
}
