/**
 * A third backend, for the tests alone: `opencode acp` as a stateful agent. It puts Kiro's path (ACP, the bridge,
 * parking, expiry and rebuilds) against a real ACP agent, and it is all that a further backend has to write.
 */
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Schema from '@deepseek-ai/schemastery'
import { z } from 'zod'
import { connect } from '../../src/actors/agent/acp-connection.ts'
import { callUpdateIn, endingOf, mcpServersOf, outputIn, updateIn } from '../../src/actors/agent/acp-messages.ts'
import type { Launch } from '../../src/actors/agent/driver.ts'
import { defineBackend } from '../../src/backends/definition.ts'
import { commonOptions } from '../../src/config/schema.ts'
import { Fault, failureOf } from '../../src/conversation/failure.ts'
import { namesBeside } from '../../src/conversation/tools.ts'
import { say } from '../../src/messages/text.ts'
import { makeScratch } from '../../src/system/scratch.ts'

const model = (id) => ({
  id,
  name: id,
  description: '',
  contextWindow: 1e6,
  seesImages: true,
  efforts: ['low', 'high'],
})

function startCommand({ scope, instructions }: Launch, { settings, options }) {
  const scratch = makeScratch(scope, settings.dataDir)
  for (const folder of ['.git', 'work', 'opencode/agents']) mkdirSync(join(scratch, folder), { recursive: true })
  const permission = 'permission:\n  "*": deny\n  "dsh_*": allow\n  doom_loop: allow'
  writeFileSync(join(scratch, 'opencode/agents/dsh.md'), `---\nmode: primary\n${permission}\n---\n${instructions}`)
  const config = {
    provider: options.providers,
    plugins: ['-opencode.tool.skill', '-opencode.provider.*', '-opencode.websearch.*', '-opencode.vcs.*'],
    default_agent: 'dsh',
    agent: { title: { disable: true } },
    compaction: { auto: false },
    tool_output: { max_lines: 1e7, max_bytes: 1e9 },
  }
  const env = {
    ...options.env,
    // These processes are too short-lived to gain from an optimising compiler.
    BUN_JSC_useDFGJIT: '0',
    HOME: scratch,
    XDG_CONFIG_HOME: scratch,
    OPENCODE_DB: ':memory:',
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_FREE_MODELS: '1',
    OPENCODE_DISABLE_PROJECT_CONFIG: '1',
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
  }
  return { program: options.program, args: ['acp'], cwd: join(scratch, 'work'), scratch, env }
}

function reportUpdate({ report }: Launch, update) {
  const output = outputIn(update)
  if (output) report({ type: 'agent.spoke', output })
  else if (update.sessionUpdate === 'tool_call_update') report(callUpdateIn(update))
  else if (update.sessionUpdate === 'tool_call') report({ type: 'agent.announced', id: update.toolCallId })
}

function start(launch: Launch, configuration, tap) {
  let command, acp, sessionId
  const set = (configId, value) => acp.request('session/set_config_option', { sessionId, configId, value }, z.unknown())
  async function retune({ model: id, effort }) {
    await set('model', id)
    if (effort) await set('effort', effort)
  }
  async function prompt(blocks) {
    const answer = z.object({ stopReason: z.string() })
    return endingOf((await acp.request('session/prompt', { sessionId, prompt: blocks }, answer)).stopReason)
  }
  return {
    check: async () => ({ hasFallback: false }),
    async launch() {
      command = startCommand(launch, configuration)
      acp = connect(launch.scope, command, {
        notified: (_, params) => reportUpdate(launch, updateIn(params)),
        asked: () => undefined,
        lost: (error) => launch.report({ type: 'agent.failed', failure: failureOf(error) }),
        explainExit: ({ status }) => new Fault('TRANSPORT', say`The agent ended (${status}).`),
        explainError: ({ message }) => new Fault('SERVER', message),
        tap,
      })
      await acp.initialize({})
      return { loads: false }
    },
    async open() {
      const created = { cwd: command.cwd, mcpServers: mcpServersOf(launch) }
      sessionId = (await acp.request('session/new', created, z.object({ sessionId: z.string() }))).sessionId
    },
    verify: async () => undefined,
    async connect() {
      // OpenCode shows the model a server's tools 100 ms after listing them, and does not say when.
      await launch.bridge?.listed
      await set('mode', 'dsh')
      await sleep(200)
    },
    async tune() {
      await retune(launch.tuning)
      const cancel = () => acp.notify('session/cancel', { sessionId })
      return { capacity: { characters: Infinity, images: true }, retune, cancel, prompt }
    },
  }
}

const createBackend =
  ({ record }) =>
  (configuration) => ({
    kind: 'agent' as const,
    missingSetUp: async () => undefined,
    commands: () => ({}),
    versions: () => ({}),
    setup: '',
    models: async () => ['local/one', 'local/two'].map(model),
    model: async (id) => ({ ...model(id), listed: true }),
    checks: () => [{ name: 'program', run: async () => configuration.options.program }],
    driver: {
      toolRules: { accepts: namesBeside([]), maxDescriptionBytes: Infinity },
      toolAdvice: 'Tool names have the prefix dsh_ here.',
      imageLimits: { bytes: 20 * 2 ** 20, pixels: Infinity },
      maxPromptBytes: Infinity,
      start: (launch) => start(launch, configuration, record?.({})),
    },
  })

export const acpBackend = defineBackend({
  provider: 'acp-agent',
  name: 'ACP agent',
  section: 'acp',
  schema: Schema.object({ ...commonOptions, program: Schema.string(), providers: Schema.any(), env: Schema.any() }),
  programOption: 'program',
  keyNames: () => [],
  fields: [{ key: 'program', control: 'text', label: say`Agent program` }],
  load: async () => ({ createBackend }),
})
