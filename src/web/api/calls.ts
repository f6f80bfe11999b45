/** Answers the settings page. It never calls DSH's own wire, which differs between releases. */
import type { ProviderSettings } from '../../backends/backend.ts'
import type { BackendDefinition } from '../../backends/definition.ts'
import { type Change, valueAt } from '../../config/change.ts'
import { type Reader, render } from '../../messages/reader.ts'
import { say } from '../../messages/text.ts'
import { type PageReply, type PageRequest, callSchema, languageSchema } from '../protocol.ts'
import { Fault, Mistake, describeError } from '../../conversation/failure.ts'
import type { LoadedPlugin } from '../../runtime/loaded-plugin.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { parseObject } from '../../system/json.ts'
import { costLine } from './cost.ts'
import { changeFor, conflictsOf, readView } from './fields.ts'
import { accountsOf, answerSignIn } from './sign-in.ts'
import { checkStatus } from './status.ts'
import type { Visit } from './visit.ts'

/** Never rejects: a failure is an answer too. */
export async function answerPage(plugin: LoadedPlugin, body: string): Promise<object> {
  const json = parseObject(body)
  const { language = 'en' } = languageSchema.safeParse(json).data ?? {}
  const reader: Reader = { language, place: 'page' }
  let runtime: Runtime | undefined
  try {
    const call = callSchema.safeParse(json).data
    if (!call) throw new Fault('UNSUPPORTED', say`This page is from another version of the plugin. Reload it.`)
    // Only a page that has the focus refreshes, so two browsers do not take turns to set the language.
    if (call.action === 'refresh') plugin.notePageLanguage(language)
    runtime = await plugin.runtime()
    return await answer({ plugin, runtime, reader }, call)
  } catch (error) {
    const words = error instanceof Mistake ? error.beside : describeError(error)
    const key = error instanceof Mistake ? error.key : undefined
    return { error: runtime?.show(words, reader) ?? render(words, reader), key }
  }
}

async function answer(visit: Visit, call: PageRequest): Promise<PageReply<PageRequest['action']>> {
  const { plugin, runtime, reader } = visit
  const { backends } = plugin
  const missing = (section: string): Fault => new Fault('UNSUPPORTED', say`There is no backend "${section}".`)
  function definitionOf(section: string): BackendDefinition {
    const definition = backends.find((each) => each.section === section)
    if (!definition) throw missing(section)
    return definition
  }
  async function setUpOf(section: string): Promise<ProviderSettings> {
    const { setUp } = (await runtime.provider(definitionOf(section))).backend
    if (!setUp) throw missing(section)
    return setUp
  }

  switch (call.action) {
    case 'read':
      return readView(visit)
    case 'refresh':
      await runtime.refreshPicker(call.onReturn ? 'usual' : 'kept')
      return {}
    case 'progress': {
      const providers = await Promise.all(backends.map((each) => runtime.provider(each)))
      return { percent: providers.flatMap(({ backend }) => backend.setUp?.downloaded() ?? [])[0] }
    }
    case 'offers':
      return { offers: await (await setUpOf(call.section)).offers() }
    case 'pulse':
      return { pulse: await (await setUpOf(call.section)).pulse() }
    case 'check':
      return checkStatus(visit, definitionOf(call.section), call.thorough)
    case 'test': {
      const { offers, problem } = await (await setUpOf(call.section)).test(call.provider)
      return { offers, problem: problem === undefined ? undefined : runtime.show(problem, reader) }
    }
    case 'put':
      await save(plugin, runtime, [(await setUpOf(call.section)).put(call.provider)])
      return readView(visit)
    case 'remove':
      await save(plugin, runtime, [(await setUpOf(call.section)).remove(call.name)])
      return readView(visit)
    case 'save': {
      const view = await readView(visit)
      const conflicts = conflictsOf(call.edits, view)
      if (conflicts.length > 0) return { view, conflicts }
      const change = changeFor(call.edits, view, backends)
      const allowed = backends.map(async (each) =>
        (await runtime.provider(each)).backend.setUp?.allow(call.ticks[each.section] ?? {}, change),
      )
      await save(plugin, runtime, [...(await Promise.all(allowed)).flatMap((each) => each ?? []), change])
      return { view: await readView(visit), conflicts }
    }
    case 'cost':
    case 'balance':
      return { text: runtime.show((await costLine(visit, call)) ?? '', reader) }
    case 'signOut':
      await accountsOf(await setUpOf(call.section)).signOut(call.provider)
      await save(plugin, runtime, [(await setUpOf(call.section)).afterSignOut(call.provider)])
      return {}
    default:
      return answerSignIn(visit, accountsOf(await setUpOf(call.section)), call)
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
