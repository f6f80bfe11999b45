/** Shuffles the frames of a start, and feeds them to the real engines. */
import { setImmediate } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { sessionSchema } from '../../../src/backends/kiro/engine.ts'
import { PROFILE } from '../../../src/backends/kiro/home.ts'
import { V2 } from '../../../src/backends/kiro/v2.ts'
import { V3 } from '../../../src/backends/kiro/v3.ts'

const DEFAULTS = ['read', 'write', 'shell', 'web']
const notice = (method, params) => ({ method, params: { sessionId: 's', ...params } })
const update = (body) => notice('session/update', { update: body })

const options = (mode, hasModel = true) => [
  { id: 'mode', currentValue: mode },
  ...(hasModel ? [{ id: 'model', currentValue: 'm', options: [{ value: 'm' }] }] : []),
]
const announce = (mode) => update({ sessionUpdate: 'config_option_update', configOptions: options(mode) })
const created = (mode, hasModel) => ({
  answers: 'session/new',
  result: { modes: { currentModeId: mode, availableModes: [{ id: PROFILE }] }, configOptions: options(mode, hasModel) },
})

const v3List = (builtIns, isConnected = false) =>
  notice('_kiro/tools/didChange', {
    tags: [
      ...builtIns.map((tag) => ({ source: 'builtin', tag })),
      ...(isConnected ? [{ source: 'mcp', tag: '@dsh/bash' }] : []),
    ],
  })
const v3Status = (status) => notice('_kiro/mcp/status', { servers: [{ name: 'dsh', status }] })
const v2List = (builtIns) =>
  notice('_kiro.dev/commands/available', { tools: builtIns.map((name) => ({ name, source: 'built-in' })) })

/** Each start is a set of strands. A strand keeps its order, and the strands interleave freely. */
const STARTS = {
  'V3, which changes mode when asked': ({ builtIns, defaultLists, confirmation, hasModel }) => [
    [created('vibe', hasModel)],
    [
      ...Array(defaultLists).fill(v3List(DEFAULTS)),
      { awaits: 'session/set_mode' },
      v3List(builtIns),
      v3List(builtIns, true),
    ],
    [announce('vibe'), { awaits: 'session/set_mode' }, ...confirmation],
    [v3Status('connecting'), v3Status('connected')],
  ],
  'V3, which is in our mode from the start': ({ builtIns, defaultLists, hasModel }) => [
    [announce('vibe'), created(PROFILE, hasModel), announce(PROFILE)],
    [...Array(defaultLists).fill(v3List(DEFAULTS)), v3List(builtIns), v3List(builtIns, true)],
    [v3Status('connecting'), v3Status('connected')],
  ],
  V2: ({ builtIns, defaultLists }) => [
    [created(PROFILE, false)],
    [...Array(defaultLists).fill(v2List(DEFAULTS)), v2List(builtIns), v2List(builtIns)],
    [notice('_kiro.dev/mcp/server_initialized', { serverName: 'dsh' })],
  ],
}

/** Returns whether a prompt could have been sent at any moment, and whether the agent was stopped. */
async function start(Engine, strands, choices) {
  const outcome = { wasReady: false, wasStopped: false }
  const report = ({ type }) => (outcome.wasStopped ||= type === 'agent.failed')
  const engine = new Engine({ report, bridge: { aliases: new Set(['bash']) } }, () => {})
  const asked = new Map()
  const scripted = new Set(strands.flat().map(({ answers }) => answers))
  const acp = {
    async request(method, _, schema) {
      if (!scripted.has(method)) return schema.parse({ configOptions: options(PROFILE) })
      return schema.parse(await new Promise((resolve) => asked.set(method, resolve)))
    },
  }
  async function stages() {
    await engine.verify(acp, await acp.request('session/new', {}, sessionSchema))
    await engine.authenticated()
    await engine.bridgeConnected
    await engine.tune(acp, 's', { model: 'm' })
    outcome.wasReady = !outcome.wasStopped
  }
  stages().catch(() => (outcome.wasStopped = true))

  for (let turn = 0; ; turn++) {
    await setImmediate()
    const free = strands.filter(([next]) => next && (next.method || asked.has(next.answers ?? next.awaits)))
    if (free.length === 0) return outcome
    const { method, params, answers, result } = free[choices[turn] % free.length].shift()
    if (method) engine.notified(method, params)
    else asked.get(answers)?.(result)
  }
}

const modeSet = { answers: 'session/set_mode', result: {} }
const confirmations = [announce(PROFILE), update({ sessionUpdate: 'current_mode_update', currentModeId: PROFILE })]

const variations = {
  defaultLists: fc.nat(2),
  hasModel: fc.boolean(),
  confirmation: fc.constantFrom(
    [modeSet],
    ...confirmations.flatMap((each) => [
      [modeSet, each],
      [each, modeSet],
    ]),
  ),
}

it.each(Object.entries(STARTS))(
  '%s: a healthy start always passes, and one with a built-in tool never does',
  (name, strandsOf) =>
    fc.assert(
      fc.asyncProperty(
        fc.record({ ...variations, builtIns: fc.constantFrom([], [], ['shell'], DEFAULTS) }),
        fc.array(fc.nat(59), { minLength: 20, maxLength: 20 }),
        async (variation, choices) => {
          const { wasReady, wasStopped } = await start(name === 'V2' ? V2 : V3, strandsOf(variation), choices)
          expect(variation.builtIns.length === 0 ? wasReady && !wasStopped : !wasReady).toBe(true)
        },
      ),
      { numRuns: 1000 },
    ),
)

it('does not take a list from the default mode as proof', async () => {
  const strands = [[v3List([]), created('vibe', true), modeSet, announce(PROFILE), v3Status('connected')]]
  expect((await start(V3, strands, Array(9).fill(0))).wasReady).toBe(false)
})
