/** Answers the settings page. It never calls DSH's own wire, which differs between releases. */
import type { ProviderSettings } from '../../backends/backend.ts'
import type { BackendDefinition } from '../../backends/definition.ts'
import { type Change, valueAt } from '../../config/change.ts'
import { type PageReply, type PageRequest, callSchema } from '../protocol.ts'
import { describeError } from '../../conversation/failure.ts'
import type { LoadedPlugin } from '../../runtime/loaded-plugin.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { parseObject } from '../../system/json.ts'
import { changeFor, conflictsOf, readView } from './fields.ts'
import { checkStatus } from './status.ts'

/** Never rejects: a failure is an answer too. */
export async function answerPage(plugin: LoadedPlugin, body: string): Promise<object> {
  let runtime: Runtime | undefined
  try {
    const call = callSchema.safeParse(parseObject(body)).data
    if (!call) throw new Error('This page is from another version of the plugin. Reload it.')
    runtime = await plugin.runtime()
    return await answer(plugin, runtime, call)
  } catch (error) {
    return { error: runtime?.runnable(describeError(error)) ?? describeError(error) }
  }
}

async function answer(
  plugin: LoadedPlugin,
  runtime: Runtime,
  call: PageRequest,
): Promise<PageReply<PageRequest['action']>> {
  const { backends } = plugin
  function definitionOf(section: string): BackendDefinition {
    const definition = backends.find((each) => each.section === section)
    if (!definition) throw new Error(`There is no backend "${section}".`)
    return definition
  }
  async function setUpOf(section: string): Promise<ProviderSettings> {
    const { setUp } = (await runtime.provider(definitionOf(section))).backend
    if (!setUp) throw new Error(`There is no backend "${section}".`)
    return setUp
  }

  switch (call.action) {
    case 'read':
      return readView(runtime, backends)
    case 'refresh':
      await runtime.refreshPicker(call.onReturn ? 'usual' : 'kept')
      return {}
    case 'progress': {
      const providers = await Promise.all(backends.map((each) => runtime.provider(each)))
      return { percent: providers.flatMap(({ backend }) => backend.setUp?.downloaded() ?? [])[0] }
    }
    case 'check': {
      const definition = definitionOf(call.section)
      return checkStatus(runtime, definition, { ...call, conflict: plugin.conflicts.get(definition) })
    }
    case 'test': {
      const { offers, problem } = await (await setUpOf(call.section)).test(call.provider)
      return { offers, problem: problem && runtime.runnable(problem) }
    }
    case 'put':
      await save(plugin, runtime, [(await setUpOf(call.section)).put(call.provider)])
      return readView(runtime, backends)
    case 'remove':
      await save(plugin, runtime, [(await setUpOf(call.section)).remove(call.name)])
      return readView(runtime, backends)
    case 'save': {
      const view = await readView(runtime, backends)
      const conflicts = conflictsOf(call.edits, view)
      if (conflicts.length > 0) return { view, conflicts }
      const allowed = Object.entries(call.ticks).map(async ([section, ticks]) => (await setUpOf(section)).allow(ticks))
      await save(plugin, runtime, [...(await Promise.all(allowed)), changeFor(call.edits, view, backends)])
      return { view: await readView(runtime, backends), conflicts }
    }
  }
}

async function save(plugin: LoadedPlugin, runtime: Runtime, changes: Change[]): Promise<void> {
  const operations = changes.flatMap((change) => change.operations)
  // Writing into a section that reads "kiro: off" replaces that word, and would turn it on.
  const keptOff = [...new Set(operations.map(({ path: [section = ''] }) => section))]
    .filter((section) => valueAt(runtime.checked().valid, [section, 'enabled']) === false)
    .map((section) => ({ op: 'set' as const, path: [section, 'enabled'], value: false }))
  const keys = Object.fromEntries(changes.flatMap((change) => Object.entries(change.keys)))
  await plugin.save({ operations: [...keptOff, ...operations], keys })
  // What comes from a lower layer of DSH's config cannot be removed, only covered: a provider by `false`, a field by `null`.
  const left = operations.filter(
    ({ op, path }) => op === 'unset' && valueAt(runtime.checked().valid, path) !== undefined,
  )
  await plugin.save({
    operations: left.map(({ path }) => ({ op: 'set', path, value: path.length > 3 ? null : false })),
    keys: {},
  })
}
